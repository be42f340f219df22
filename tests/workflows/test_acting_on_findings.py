"""`compare`, `fit` and `AutoOrdinal` act on what the audit finds."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import ordinalkit as ok
from benchmarks import drift
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.column_roles import load_problem
from ordinalkit.prediction.selection.catalogue import find
from ordinalkit.workflows import training_rows
from ordinalkit.workflows.fit import fit_table
from tests.cli.commands import invoke, refusal, succeed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUIET = {"n_jobs": 1, "notify": lambda note: None}


def independent(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["a", "b", "c"])
    return rows.assign(y=np.digitize(rows.a + rng.normal(size=n_rows), [-1, 0, 1]))


def visits(seed=0):
    rng = np.random.default_rng(seed)
    patient, dose = np.repeat(np.arange(60), 8), rng.normal(size=480).round(2)
    latent = 1.5 * rng.normal(size=60)[patient] + dose + 0.7 * rng.normal(size=480)
    return pd.DataFrame(
        {
            "patient": [f"PT{7000 + 13 * number}" for number in patient],
            "drug": patient % 2,
            "dose": dose,
            "y": np.digitize(latent, [-1.5, 0, 1.5]),
        }
    )


def stacked():
    rows, rng = independent(), np.random.default_rng(1)
    blank = np.arange(len(rows)) % 4 == 0
    copies = [rows.assign(b=rows.b.mask(blank))]
    copies += [rows.assign(b=rows.b.mask(blank, rng.normal(size=len(rows)))) for _ in range(4)]
    return pd.concat(
        [copy.assign(Imputation_=m) for m, copy in enumerate(copies)], ignore_index=True
    )


def leaking():
    rows = independent()
    return rows.assign(payout=100.0 * rows.y + rows.b)


def written(tmp_path, rows):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def errors(rows, **options):
    return fit_table(rows, "y", **QUIET, **options).summary().coefficients.std_error


def test_found_groups_are_the_clusters_of_pom_and_no_dummies():
    summary = fit_table(visits(), "y", **QUIET).summary()
    assert summary.coefficients.index.tolist() == ["drug", "dose"]
    assert "clustered by 'patient'" in repr(summary)
    declared = errors(visits(), group="patient")
    assert summary.coefficients.std_error.tolist() == pytest.approx(declared.tolist())
    assert errors(visits(), group="none").drug < 0.6 * declared.drug


def test_a_predictive_model_keeps_the_column_and_gives_both_errors():
    fitted = fit_table(visits(), "y", grid={"alpha": [0.3, 1]}, **QUIET)
    assert "patient" in fitted.model.feature_names_in_
    assert "for new groups, and" in repr(fitted)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"group": "none"}, {"model": "forest"}, {"settings": {"alpha": 1}}]
)
def test_a_file_lists_no_patient(tmp_path, options):
    fit_table(visits(), "y", out=tmp_path / "model", **QUIET, **options)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(b"PT70" in archive.read(name) for name in archive.namelist())


def test_doubling_the_rows_does_not_shrink_the_errors():
    doubled = pd.concat([independent()] * 2, ignore_index=True)
    assert errors(doubled).a == pytest.approx(errors(independent()).a, rel=0.15)


def test_stacked_imputations_are_pooled_by_rubins_rules():
    stack = stacked()
    each = [
        fit_table(rows.drop(columns="Imputation_"), "y", **QUIET).summary().coefficients
        for _, rows in stack[stack.Imputation_ > 0].groupby("Imputation_")
    ]
    estimates, within = [own.estimate for own in each], [own.std_error**2 for own in each]
    total = np.mean(within, axis=0) + (1 + 1 / 4) * np.var(estimates, axis=0, ddof=1)
    pooled = fit_table(stack, **QUIET).summary().coefficients
    assert pooled.estimate.tolist() == pytest.approx(np.mean(estimates, axis=0), rel=1e-4)
    assert pooled.std_error.tolist() == pytest.approx(np.sqrt(total), rel=1e-4)


def test_the_imputations_of_a_row_are_held_out_together():
    comparison = ok.compare(stacked(), models=["pom"], folds=3, **QUIET)
    splits = comparison.predictions.split
    assert len(splits) == 800
    assert splits.groupby(splits.index % 200).nunique().max() == 1
    assert "Imputation_" not in comparison.best_model.feature_names_in_


@pytest.mark.slow
def test_auto_does_not_memorise_a_stack():
    stack = stacked()
    auto = ok.AutoOrdinal(members=["extra-trees"]).fit(stack.drop(columns="y"), stack.y)
    assert list(auto.schema_) == ["a", "b", "c"]
    assert auto.leaderboard_.mae.min() > 0.6


@pytest.mark.slow
def test_drift_gives_what_naming_the_time_gives():
    rows, later = drift.drifting(np.random.default_rng(0), 600)

    def compared(**options):
        return ok.compare(rows, "y", models=["pom"], folds=3, **QUIET, **options)

    def intervals(**options):
        model = fit_table(rows, "y", **QUIET, **options).model
        return ok.predict_table(model, later, coverage=0.9, notify=QUIET["notify"]).table

    found = compared()
    assert found.predictions.equals(compared(time="date").predictions)
    assert any("drifts with 'date'" in line for line in found.verdict)
    assert compared(time="none").by_period is None
    assert intervals().equals(intervals(time="date"))
    assert not intervals().equals(intervals(time="none"))


@pytest.mark.slow
def test_auto_validates_forward_where_it_finds_drift():
    rows = drift.drifting(np.random.default_rng(0), 600)[0]

    def error(time=None, **options):
        auto = ok.AutoOrdinal(members=["forest"], **options)
        return auto.fit(rows.drop(columns="y"), rows.y, time=time).leaderboard_.mae.item()

    assert error() == error(rows.date) > error(overrule=["drift"])


def test_a_model_that_uses_a_leak_is_saved_only_once_that_is_answered(tmp_path):
    path = tmp_path / "model"
    with pytest.raises(OpenQuestions, match="'payout'"):
        fit_table(leaking(), "y", settings={"alpha": 1}, **QUIET).save(path)
    assert not path.exists()
    for answer, is_used in [
        ({"schema": {"payout": {"used": True}}}, True),
        ({"overrule": "payout"}, True),
        ({"schema": {"payout": {"used": False}}}, False),
        ({"drop": "payout"}, False),
    ]:
        fit_table(leaking(), "y", settings={"alpha": 1}, out=path, **QUIET, **answer)
        assert ("payout" in ok.load(path).feature_names_in_) == is_used


@pytest.mark.slow
def test_compare_writes_all_but_the_model_that_uses_a_leak(tmp_path):
    words = ["--target", "y", "--models", "pom", "--folds", 2, "--out", tmp_path / "out"]
    result = invoke("compare", written(tmp_path, leaking()), *words)
    assert result.exit_code == 1
    assert "The best model is pom" in result.stdout
    assert "--schema 'payout.used = false'" in result.stderr
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "leaderboard.csv",
        "report.html",
    }


@pytest.mark.slow
@pytest.mark.parametrize("keep_rows", [False, True])
def test_a_kernel_model_holds_training_rows_only_with_keep_rows(tmp_path, keep_rows):
    rows, path = independent(), tmp_path / "model"
    words = ["--model", "svorim", "--set", "C=1", "--set", "gamma=0.1", "--out", path]
    succeed("fit", written(tmp_path, rows), *words, *(["--keep-rows"] if keep_rows else []))
    saved = ok.load(path)
    distances = cdist(saved[0].transform(rows[["a", "b", "c"]]), saved[-1].support_vectors_)
    assert (distances.min() < 1e-6) == saved[0].keep_rows == keep_rows


@pytest.mark.slow
def test_a_model_that_inducing_points_spoil_is_not_saved(tmp_path, monkeypatch):
    def flat(kernel, points, X, function):
        return points, np.zeros(len(points))

    monkeypatch.setattr(training_rows, "fitted_expansion", flat)
    with pytest.raises(ValueError, match="keep_rows=True"):
        fit_table(independent(), model="svorim", out=tmp_path / "model", **QUIET)
    with pytest.raises(ValueError, match="keep_rows=True"):
        ok.compare(independent(), models="kdlor", folds=2, **QUIET).save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"leaderboard.csv", "report.html"}


@pytest.mark.parametrize("words", [("fit", "--model"), ("compare", "--models")])
def test_a_model_that_needs_its_rows_is_refused_before_the_table_is_read(tmp_path, words):
    assert "--keep-rows" in refusal(*words, "svmop", "absent.csv", "--out", tmp_path / "out")


@pytest.mark.parametrize("name", ["pom", "svorlin", "liblinear", "svr", "stacking", "opbe"])
def test_which_models_need_their_rows_is_known_before_the_fit(name):
    rows, model = independent(60), find(name).build()
    expected = training_rows.must_keep_rows(model)
    assert keeps_rows(model.fit(rows[["a", "b"]], rows.y)) == expected


def test_a_column_that_is_left_out_is_named_once():
    rows = independent().assign(row_id=np.arange(200))
    lines = repr(ok.compare(rows, "y", models=["pom"], folds=2, **QUIET)).splitlines()
    assert sum("row_id" in line for line in lines) == 1


def test_the_questions_about_the_target_and_the_features_come_together():
    rows = independent().assign(item=np.resize([1, 2, 3, 4, 5, 99], 200))
    rows.loc[:9, "y"] = 99
    with pytest.raises(OpenQuestions) as raised:
        load_problem(rows, target="y")
    assert {question.column for question in raised.value.questions} == {"y", "item"}
    assert "item" in load_problem(rows, target="y", ask=False).X


def test_a_group_that_the_user_models_is_not_clustered_too():
    summary = fit_table(visits(), "y", features=["patient", "dose"], **QUIET).summary()
    assert len(summary.coefficients) == 60
    assert "cluster" not in repr(summary)


def test_a_category_that_would_absorb_a_predictor_gives_the_clusters():
    rows = (
        visits().iloc[: 24 * 8].rename(columns={"patient": "ward"}).sample(frac=1, random_state=0)
    )
    assert errors(rows).to_dict() == pytest.approx(errors(rows, group="ward").to_dict())
