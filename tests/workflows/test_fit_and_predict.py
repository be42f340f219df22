import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from benchmarks.honesty_audit import visits
from tests.cli.commands import refusal, succeed
from tests.data.surveys import ORDER, survey, write
from tests.experiments.test_counts import COUNTS
from tests.problems import graded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ORDERED = ["--order", ",".join(ORDER)]


@pytest.fixture(scope="module")
def halves():
    X, y = graded(2600, n_classes=5, noise=0.6)
    table = pd.DataFrame(X).add_prefix("x").assign(y=2 * y + 1)
    return table[:600], table[600:]


@pytest.mark.slow
@pytest.mark.parametrize("maker", ["fit pom", "fit kdlor", "compare pom", "compare svorlin"])
def test_intervals_cover_new_rows(maker, halves, tmp_path):
    command, model = maker.split()
    train, test = (write(tmp_path, part, f"{i}.csv") for i, part in enumerate(halves))
    if command == "fit":
        succeed("fit", train, "--model", model, "--out", tmp_path / "model.skops")
    else:
        succeed("compare", train, "--models", model, "--out", tmp_path)
    result = succeed("predict", tmp_path / "model.skops", test, "--coverage", "0.9")
    rows = pd.read_csv(io.StringIO(result.stdout))
    covered = rows.y.between(rows.interval_lower, rows.interval_upper).mean()
    assert 0.87 < covered < 0.98
    assert rows.prediction.between(rows.interval_lower, rows.interval_upper).all()
    assert (rows.interval_upper - rows.interval_lower).mean() < 4.1
    assert f"{covered:.4f}" in result.stderr


def test_a_wrapper_reads_its_pipelines_categories_and_gives_its_own_intervals(tmp_path):
    table = survey(90)
    X, inner = (
        table[["age", "income", "region"]],
        make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1)),
    )
    model = ok.ConformalOrdinal(inner, order=ORDER).fit(X, table.satisfaction)
    ok.save(model, tmp_path / "model.skops")
    path = write(tmp_path, table.assign(region=table.region.str.upper()))
    found = ok.predict_table(tmp_path / "model.skops", path, coverage=0.8).table
    ends = found[["interval_lower", "interval_upper"]].to_numpy()
    assert ends.tolist() == model.predict_interval(X, coverage=0.8).tolist()


def test_intervals_need_calibration_and_a_share(halves, tmp_path):
    train = halves[0]
    ok.save(ok.POM().fit(train.drop(columns="y"), train.y), tmp_path / "bare.skops")
    words = ["predict", tmp_path / "bare.skops", write(tmp_path, train), "--coverage"]
    assert "calibrated on held-out rows" in refusal(*words, "0.9")
    assert "--coverage must lie between 0 and 1" in refusal(*words, "90")


def test_a_frame_keeps_its_index_and_its_columns(halves):
    train, test = halves
    model = ok.fit_table(train).model
    found = ok.predict_table(model, test, target="y")
    pd.testing.assert_frame_equal(found.table[test.columns], test)
    assert found.scores["mae"] == ok.metrics.mae(test.y, model.predict(test.drop(columns="y")))
    assert ok.project_table(test).index.equals(test.index)


def test_a_setting_reaches_every_member_that_has_it(halves):
    options = {"settings": {"kernel": "linear"}, "grid": {"C": [0.01, 0.1]}, "folds": 2}
    fitted = ok.fit_table(halves[0][:100], model="stacking", **options)
    members = fitted.model[-1].estimators_[:2]
    assert [(m.kernel, m.C) for m in members] == [("linear", fitted.parameters["C"])] * 2


def test_only_the_fit_on_all_rows_is_approximated():
    X, y = graded(5100)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    fitted = ok.fit_table(
        table, model="kdlor", settings={"gamma": 0.1}, grid={"u": [1, 9]}, folds=2
    )
    assert fitted.model[-1].n_components == 500
    assert fitted._search.estimator[-1].n_components is None


def test_costs_decide_the_saved_models_predictions(halves, tmp_path):
    costs = np.triu(np.ones((5, 5)), 1) + 30 * np.tril(np.ones((5, 5)), -1)
    np.savetxt(tmp_path / "costs.txt", costs, fmt="%d")
    path = write(tmp_path, halves[0])
    succeed("fit", path, "--costs", tmp_path / "costs.txt", "--out", tmp_path / "model.skops")
    model, X = ok.load(tmp_path / "model.skops"), halves[1].drop(columns="y")
    cheapest = model.classes_[np.argmin(model.predict_proba(X) @ costs, axis=1)]
    assert model.predict(X).tolist() == cheapest.tolist()


def test_a_model_file_remembers_the_missing_codes(tmp_path):
    table = survey(90).fillna({"age": -99, "region": "Refused"})
    path, model = write(tmp_path, table), tmp_path / "model.skops"
    succeed("fit", path, *ORDERED, "--missing", "Refused", "--missing", "age=-99", "--out", model)
    coded, blank = (ok.predict_table(model, rows).table for rows in (path, survey(90)))
    assert coded.projection.tolist() == blank.projection.tolist()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--weight w --features income", "take 'w' for sampling weights"),
        ("--weight big --features income", "take 'big' for sampling weights"),
        ("--features income,age", "leave out the rows with blanks: 1"),
        ("--group pain --features income", "groups for clusters"),
        ("--features income --out coef.csv", "a ZIP archive, whatever its name"),
    ],
)
def test_pom_says_how_its_errors_were_found(words, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = survey().assign(w=np.linspace(0.5, 2, 60), big=np.arange(60) % 7 + 40)
    target = ["--target", "satisfaction", *ORDERED]
    assert advice in succeed("fit", write(tmp_path, table), *target, *words.split()).output


def test_counts_of_complete_rows_need_no_such_note(tmp_path):
    assert "regress" not in succeed("fit", write(tmp_path, COUNTS), "--weight", "n").stderr


def test_a_monotone_constraint_finds_its_column_behind_categories(tmp_path):
    rows = survey(300)[["region", "income", "age", "satisfaction"]]
    options = [write(tmp_path, rows), *ORDERED, "--model", "boosting", "--set"]
    succeed("fit", *options, "monotone_constraints={'income': -1}", "--out", tmp_path / "m.skops")
    richer = rows.iloc[[0] * 20, :3].assign(income=np.linspace(900, 5000, 20))
    model, features = ok.model_and_features(ok.load(tmp_path / "m.skops"), richer)
    assert np.all(np.diff(model.project(features)) <= 0)  # against what the rows say
    assert "must name the columns" in refusal("fit", *options, "monotone_constraints={1: -1}")
    assert "Did you mean 'income'" in refusal("fit", *options, "monotone_constraints={'incom': 1}")


@pytest.mark.parametrize(
    "model", [ok.AutoOrdinal(members=["pom"]), make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1))]
)
def test_a_saved_model_takes_truth_values_dates_and_durations_from_a_table(model, tmp_path):
    rows = survey(90)
    y = pd.Categorical(rows.satisfaction, ORDER, ordered=True)
    X = pd.DataFrame(
        {
            "north": rows.region == "North",
            "visit": pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.income.round(), unit="D"),
            "stay": pd.to_timedelta(rows.age, unit="h"),
        }
    )
    ok.save(model.fit(X, y), tmp_path / "model.skops")
    expected = model.predict_proba(X)[:, list(model.classes_).index("low")]
    for source in (X, write(tmp_path, X)):
        found = ok.predict_table(tmp_path / "model.skops", source).table
        np.testing.assert_allclose(found.probability_low, expected)
    with pytest.raises(ValueError, match=r"'03/04/2020' in the column 'visit'.*day or the month"):
        ok.predict_table(tmp_path / "model.skops", X.assign(visit="03/04/2020"))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "compare"])
def test_predict_scores_the_costs_of_the_fit(command, tmp_path):
    rows, costs = survey(90), [[0, 1, 2], [10, 0, 1], [50, 10, 0]]
    if command == "fit":
        ok.fit_table(rows, order=ORDER, model="pom", costs=costs).save(tmp_path / "model.skops")
    else:
        ok.compare(rows, "satisfaction", order=ORDER, models=["pom"], costs=costs).save(tmp_path)
    found = ok.predict_table(tmp_path / "model.skops", rows)
    expected = ok.metrics.mean_cost(
        rows.satisfaction, found.table.prediction, costs=costs, order=ORDER
    )
    assert found.scores["mean_cost"] == pytest.approx(expected) != 0


def test_auto_with_a_second_pool_for_new_groups_is_saved_from_a_pipeline(tmp_path):
    rows = visits(np.random.default_rng(0), 30, 6)
    X = rows.drop(columns=["y", "group"]).assign(patient="p" + rows.group.astype(str))
    pipeline = make_pipeline(ok.AutoOrdinal(members=["pom"])).fit(X, rows.y)
    assert pipeline[-1]._for_new_groups is not None
    ok.save(pipeline, path := tmp_path / "model.skops")
    new = X.assign(patient=X.patient.where(X.index % 2 == 0, "somebody else"))
    np.testing.assert_array_equal(ok.load(path).predict_proba(new), pipeline.predict_proba(new))


@pytest.mark.parametrize("asked", [{"settings": {"alpha": 30}}, {"grid": {"alpha": [30, 31]}}])
def test_a_penalised_pom_is_the_model_that_compare_ranks(asked):
    rows = survey(150)
    rows.loc[::7, "income"] = np.nan
    X = rows.drop(columns="satisfaction")
    fitted = ok.fit_table(rows, "satisfaction", order=ORDER, **asked)
    ranked = ok.compare(rows, "satisfaction", order=ORDER, models=["pom"], n_jobs=1).best_model
    same = clone(ranked).set_params(model__alpha=fitted.model[-1].alpha)
    same.fit(X, rows.satisfaction)
    np.testing.assert_allclose(fitted.model.predict_proba(X), same.predict_proba(X), atol=1e-9)

    summary = fitted.summary()
    assert summary.n_rows == len(rows)
    np.testing.assert_allclose(summary.coefficients["estimate"], same[-1].coef_, atol=1e-9)

    baseline, other = fitted.model[0].categories_[
        list(fitted.model.feature_names_in_).index("region")
    ][:2]
    before, after = (fitted.model.predict_proba(X.assign(region=v)) for v in (baseline, other))
    change = dict(zip(fitted.model.classes_, (after - before).mean(axis=0), strict=True))
    effects = fitted.marginal_effects()["estimate"][f"region={other}"]
    assert effects.to_dict() == pytest.approx(change)
