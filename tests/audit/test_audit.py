import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks import honesty_audit as cases
from ordinalkit.audit.duplicates import find_duplicates
from ordinalkit.data.audit_findings import Duplicates, Groups, Leakage
from ordinalkit.prediction.column_roles import load_problem
from tests.reference import shared

QUICK = ["forest", "pom"]


def audit_of(rows, **options):
    return load_problem(rows, target="y", **options).audit


def compared(rows, **options):
    return ok.compare(rows, "y", models=QUICK, folds=3, n_jobs=1, notify=lambda _: 0, **options)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("share", [0.1, 1])
def test_copies_stay_together(seed, share):
    rows = cases.measurements(np.random.default_rng(seed), 300)
    origin = np.r_[np.arange(300), np.arange(int(300 * share))]
    audit = audit_of(rows.iloc[origin])
    assert audit.findings == [Duplicates(int(300 * share))]
    assert (pd.Series(audit.groups).groupby(origin).nunique() == 1).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_table_of_few_patterns_has_no_copies(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(rng.integers(2, 7), size=(rng.integers(100, 2000), rng.integers(1, 7)))
    latent = X.sum(axis=1) + rng.choice([0, 1]) * rng.normal(size=len(X))
    assert find_duplicates(X, np.digitize(latent, np.quantile(latent, [0.3, 0.7]))) is None


def test_a_table_of_few_patterns_that_was_stacked_has():
    rng = np.random.default_rng(0)
    X, ranks = rng.integers(5, size=(400, 4)), rng.integers(3, size=400)
    copies = find_duplicates(np.tile(X, (2, 1)), np.tile(ranks, 2))
    assert np.bincount(copies).tolist() == [2] * 400


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_columns_are_no_findings(seed):
    rng = np.random.default_rng(seed)
    rows = cases.measurements(rng, 600)
    region = rng.integers(12, size=600)
    rows = rows.assign(
        age=rng.integers(18, 80, 600),
        region=[f"r{each}" for each in region],
        income=np.sort(rng.integers(10_000, 90_000, 600)),
    )
    latent = rows.a + rows.age / 20 - 2.5 + rng.normal(size=12)[region] + rng.normal(size=600)
    problem = load_problem(rows.assign(y=cases.graded(latent)), target="y")
    assert (problem.audit.findings, problem.left_out) == ([], {})


@pytest.mark.slow
@pytest.mark.parametrize("make", [cases.stacked, cases.numbered, cases.patients])
def test_the_claimed_error_is_that_of_fresh_rows(make):
    runs = pd.DataFrame([cases.one_run(make, seed, QUICK) for seed in range(2)]).mean()
    assert runs["Claimed MAE"] == pytest.approx(runs["On fresh rows"], rel=0.15)
    assert runs["90% intervals cover"] > 0.86


@pytest.mark.slow
def test_the_verdict_gives_the_errors_of_new_and_known_groups():
    rows, _ = cases.patients(np.random.default_rng(0))
    found = compared(rows)
    error = found.leaderboard.set_index("model").mae[found.best_name]
    assert "'patient_id', in 80 groups" in found.verdict[-1]
    assert f"{error:.3f} for new groups, and {found.known_groups_score:.3f}" in found.verdict[-1]
    for options in {"group": "none"}, {"overrule": "groups"}:
        assert not audit_of(
            rows, **{k: [v] if k == "overrule" else v for k, v in options.items()}
        ).groups
    assert compared(rows, group="none").leaderboard.mae[0] < 0.6 * error


def test_groups_are_found_by_their_values_alone():
    rows, _ = cases.new_companies(np.random.default_rng(0))
    (finding,) = audit_of(rows).findings
    assert isinstance(finding, Groups)
    assert (finding.column, finding.n_groups) == ("issuer", 120)


@pytest.mark.slow
def test_autos_intervals_hold_for_new_and_known_groups(tmp_path):
    rng = np.random.default_rng(0)
    rows, known = cases.known_companies(rng)
    new = cases.visits(rng, 2000, 1, first=120).assign(issuer="other")
    with warnings.catch_warnings(action="ignore"):
        auto = ok.AutoOrdinal(members=QUICK).fit(rows.drop(columns="y"), rows.y)
        both = pd.concat([known, new]).sample(frac=1, random_state=0)
        low, high = auto.predict_interval(both).T
        ok.save(auto, tmp_path / "auto.skops")
        assert_allclose(
            ok.load(tmp_path / "auto.skops").predict_proba(both), auto.predict_proba(both)
        )
    are_new, covered = both.issuer == "other", (low <= both.y) & (both.y <= high)
    assert covered.groupby(are_new).mean().min() > 0.87
    assert (high - low)[~are_new].mean() < 0.7 * (high - low)[are_new].mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["id", "ticket_no", "order_ref", "entry"])
@pytest.mark.parametrize("as_array", [False, True])
def test_a_sorted_tables_numbering_is_left_out_in_python_too(name, as_array):
    rows, _ = cases.numbered(np.random.default_rng(0))
    X = rows.drop(columns="y").rename(columns={"entry": name})
    with pytest.warns(UserWarning, match="Left out"):
        auto = ok.AutoOrdinal(members=["pom"]).fit(X.to_numpy() if as_array else X, rows.y)
    assert auto.leaderboard_.mae.min() > 0.7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("made", "tells"),
    [
        (lambda y: y.map(dict(zip(range(1, 6), "qwert", strict=True))), "y"),
        (lambda y: y >= 3, "whether y is at least 3"),
        (lambda y: pd.Series(np.sin(np.arange(len(y)))).where(y == 1), "whether y is at least 2"),
    ],
)
def test_a_column_made_from_the_target_opens_the_verdict(made, tells):
    rows = cases.measurements(np.random.default_rng(0), 300)
    rows.insert(0, "derived", made(rows.y))
    assert audit_of(rows).findings == [Leakage("derived", tells)]
    assert not audit_of(rows, overrule=["derived"]).findings
    found = ok.compare(rows, "y", models=["pom"], folds=3, notify=lambda _: 0)
    honest = ok.compare(rows, "y", models=["pom"], folds=3, drop="derived").leaderboard.mae[0]
    assert found.verdict[0].startswith(
        f"Possible target leakage: the column 'derived' alone reveals {tells}."
    )
    assert f"and {honest:.3f} without" in found.verdict[0]
    assert "derived" in found.best_model.feature_names_in_


def test_a_finding_that_does_not_exist_cannot_be_overruled():
    rows = cases.measurements(np.random.default_rng(0), 60)
    with pytest.raises(ValueError, match="copys"):
        ok.compare(rows, "y", overrule="copys")
    with pytest.raises(ValueError, match="copies"):
        ok.AutoOrdinal(overrule=["copys"]).fit(rows.drop(columns="y"), rows.y)


@pytest.mark.slow
def test_the_commands_auto_is_that_of_python():
    path = shared("data/mixed/company-ratings-train.csv")
    frame = pd.read_csv(path)
    target, settings = frame.columns[-1], {"members": QUICK}
    with warnings.catch_warnings(action="ignore"):
        fitted = ok.fit_table(path, model="auto", settings=settings).model
        auto = ok.AutoOrdinal(**settings).fit(frame.drop(columns=target), frame[target])
        rows = pd.read_csv(shared("data/mixed/company-ratings-test.csv"))
        assert_allclose(fitted.predict_proba(rows), auto.predict_proba(rows), atol=1e-9)


@pytest.mark.slow
def test_auto_recalls_rows_that_recur_and_is_no_worse_for_it_on_new_ones():
    rng = np.random.default_rng(0)
    rows, fresh = cases.measurements(rng, 300), cases.measurements(rng, 2000)
    with pytest.warns(UserWarning, match="100 rows are duplicates"):
        auto = ok.AutoOrdinal().fit(*_parted(pd.concat([rows, rows[:100]])))
    plain = ok.AutoOrdinal().fit(*_parted(rows))
    assert auto.score(*_parted(rows)) > 0.9
    errors = [ok.metrics.mae(fresh.y, model.predict(_parted(fresh)[0])) for model in (auto, plain)]
    assert errors[0] < errors[1] + 0.03


def _parted(rows):
    return rows.drop(columns="y"), rows.y


def test_the_combinations_of_a_multiple_response_are_no_groups():
    rng = np.random.default_rng(0)
    ticks = rng.random((900, 8)) < 0.3
    cells = [";".join(f"option {'abcdefgh'[k]}" for k in np.flatnonzero(row)) for row in ticks]
    y = np.digitize(3 * ticks[:, 0] + rng.normal(size=900), [0.5, 2])
    found = ok.inspect(pd.DataFrame({"ticked": cells, "x": rng.normal(size=900), "y": y}))
    assert (found.columns.loc["ticked", "kind"], found.findings) == ("multiple response", [])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("by_command", [True, False])
def test_numbers_that_group_the_rows_are_an_entity_and_are_not_stored(by_command, tmp_path):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(50), 8)
    X = pd.DataFrame({"c": rng.integers(10**6, 10**7, 50)[patient], "x": rng.normal(size=400)})
    y = np.digitize(3 * rng.normal(size=50)[patient] + X.x + rng.logistic(size=400), [-1, 1])
    if by_command:
        settings = {"members": ["pom"]}
        model = ok.fit_table(X.assign(y=y), model="auto", settings=settings).model
    else:
        model = ok.AutoOrdinal(members=["pom"]).fit(X, y)
    ok.save(model, tmp_path / "model.skops")
    loaded = ok.load(tmp_path / "model.skops")
    column = (loaded[-1] if by_command else loaded).schema_["c"]
    assert (column.kind, column.levels, column.range) == ("entity", [], None)
    known, new = (np.abs(loaded.predict(rows) - y).mean() for rows in (X, X.assign(c=X.c + 1)))
    assert known < new - 0.2
