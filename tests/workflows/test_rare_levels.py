from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ordinalkit as ok
from ordinalkit.cli import app
from ordinalkit.core.arguments import as_flag, spell
from ordinalkit.persistence.bundle import Intervals, attach, unbundled
from ordinalkit.prediction.models.meta.nominal import MedianBaseline
from ordinalkit.workflows.fit import fit_table

LEVELS = ["none", "minor", "severe"]
QUIET = {"notify": lambda note: None}
COSTS = [[0, 1, 2], [3, 0, 1], [30, 20, 0]]


def graded(n, seed, shares=(0.85, 0.97)):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    latent = table["a"] + 0.5 * table["b"] + rng.logistic(size=n)
    ranks = np.searchsorted(np.quantile(latent, shares), latent)
    return table.assign(grade=pd.Categorical.from_codes(ranks, LEVELS, ordered=True))


def predict(model, rows, **options):
    return ok.predict_table(model, rows, target="grade", **options, **QUIET)


@pytest.fixture(scope="module")
def comparison():
    rows = graded(3000, 0).set_axis(np.arange(3000)[::-1] + 10)
    return ok.compare(rows, models=["pom"], folds=3, n_jobs=1, **QUIET)


@pytest.fixture(scope="module")
def fresh():
    return graded(20_000, 1)


def test_the_verdict_names_the_level_and_the_remedy_beside_the_baseline(comparison):
    found, remedy = (spell(line, as_flag) for line in comparison.verdict[-2:])
    assert "predicts 'severe'" in found
    assert "0 of the 90 held-out cases of 'severe', against 0 for the baseline" in found
    assert "against 10% for the baseline" in remedy
    assert remedy.endswith("--flag severe --budget 0.1.")


def test_columns_that_tell_nothing_promise_no_flag():
    rows = graded(1500, 0).assign(a=graded(1500, 5)["a"], b=graded(1500, 6)["b"])
    verdict = " ".join(ok.compare(rows, models=["pom"], folds=3, n_jobs=1, **QUIET).verdict)
    assert "do not clearly find them" in verdict
    assert "flag=" not in verdict


def test_probabilities_follow_the_predictions(comparison, tmp_path):
    probabilities, predictions = comparison.probabilities, comparison.predictions
    assert probabilities.index.equals(predictions.index)
    assert list(probabilities) == LEVELS
    medians = (probabilities.cumsum(axis="columns") < 0.5).sum(axis="columns")
    assert (medians == predictions["prediction"].cat.codes).all()
    comparison.save_predictions(tmp_path / "held.csv")
    written = pd.read_csv(tmp_path / "held.csv")
    assert written["row"].tolist() == list(range(1, 3001))
    assert written["true"].tolist() == graded(3000, 0)["grade"].tolist()
    assert written["probability_severe"].tolist() == pytest.approx(probabilities["severe"].tolist())


def test_a_winner_without_probabilities_says_so():
    found = ok.compare(graded(600, 0), models=["svorlin"], folds=2, n_jobs=1, **QUIET)
    assert "no probabilities" in found.verdict[-1]
    assert found.cuts["roc_auc"].isna().all()
    with pytest.raises(ValueError, match="gives no probabilities"):
        found.operating_points("severe")
    with pytest.raises(ValueError, match="needs probabilities"):
        predict(found.best_model, graded(50, 1), flag="severe", budget=0.1)


@pytest.mark.slow
def test_the_commands(fresh, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graded(2000, 0).to_csv("train.csv", index=False)
    fresh.to_csv("new.csv", index=False)

    def run(line):
        return CliRunner().invoke(app, line.split())

    compare = "compare train.csv --order none,minor,severe --models pom --jobs 1 --out o"
    assert "overwrite" in run(f"{compare} --predictions train.csv").output
    assert "another name" in run(f"{compare} --predictions o/leaderboard.csv").output
    assert run(f"{compare} --predictions held.csv").exit_code == 0
    assert len(pd.read_csv("held.csv")) == 2000
    page = (tmp_path / "o" / "report.html").read_text()
    assert "of the time, against 85% for the baseline" in page
    assert "ranked probability score" in page
    command = page.partition("<pre>ordinalkit ")[2].partition("</pre>")[0]
    assert "flag_recall" in run(command).output
    assert pd.read_csv("flagged.csv")["flag"].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.slow
def test_flags_keep_their_recall_and_budget_on_fresh_rows(fresh):
    models = [fit_table(graded(2000, seed), n_jobs=1, **QUIET).model for seed in range(2, 22)]
    recalls = [predict(m, fresh, flag="severe", recall=0.8).scores["flag_recall"] for m in models]
    shares = [predict(m, fresh, flag="severe", budget=0.1).scores["flag_share"] for m in models]
    assert np.mean(recalls) == pytest.approx(0.8, abs=0.03)
    assert np.mean(shares) == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize(
    "model", [ok.ConformalOrdinal(random_state=0), ok.AutoOrdinal(members=["pom"], n_jobs=1)]
)
def test_a_model_with_its_own_calibration_flags_from_a_file(model, fresh, tmp_path):
    rows = graded(2000, 0)
    ok.save(model.fit(rows[["a", "b"]], rows["grade"]), tmp_path / "model.skops")
    table = predict(tmp_path / "model.skops", fresh, flag="minor", budget=0.2).table
    assert table["flag"].mean() == pytest.approx(0.2, abs=0.03)
    scores = 1 - table["probability_none"]
    assert scores[table["flag"]].min() > scores[~table["flag"]].max()


def test_a_stored_curve_is_short_and_holds_no_rows_score(comparison):
    points = unbundled(comparison.best_model)[1].intervals.calibration.flags[-1]["points"]
    assert len(points) < 260
    assert not np.isin(points[:, 0], comparison.operating_points("severe")["threshold"]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flag": "severe"}, "needs one of"),
        ({"flag": "severe", "recall": 0.8, "budget": 0.1}, "needs one of"),
        ({"recall": 0.8}, "Name its level"),
        ({"flag": "severe", "budget": 10}, "between 0 and 1"),
        ({"flag": "fatal", "budget": 0.1}, "no level 'fatal'"),
        ({"flag": "none", "budget": 0.1}, "Every row"),
        ({"flag": "severe", "recall": 0.999}, "too few cases"),
        ({"flag": "severe", "budget": 0.001}, "too few held-out rows"),
    ],
)
def test_a_flag_that_cannot_be_set_is_refused(comparison, fresh, options, message):
    with pytest.raises(ValueError, match=message):
        predict(comparison.best_model, fresh[:50], **options)


def test_few_cases_set_no_recall_and_an_older_model_no_flag(fresh):
    model = fit_table(graded(200, 0), n_jobs=1, **QUIET).model
    with pytest.raises(ValueError, match=r"too few cases.*had 6"):
        predict(model, fresh[:50], flag="severe", recall=0.8)
    assert "too few cases" in predict(model, fresh[:50], flag="severe", budget=0.2).notes[-1]
    bundle = unbundled(model)[1]
    older = Intervals(bundle.intervals.levels, replace(bundle.intervals.calibration, flags=None))
    attach(model, replace(bundle, calibrate=lambda: older))
    with pytest.raises(ValueError, match="fitted again"):
        predict(model, fresh[:50], flag="severe", budget=0.2)


def test_costs_change_the_decision_the_scores_and_the_intervals(comparison, fresh):
    found = predict(comparison.best_model, fresh, costs=COSTS, coverage=0.8)
    expected = np.argmin(found.table.filter(like="probability_").to_numpy() @ COSTS, axis=1)
    lower, predicted, upper = (
        found.table[name].map(LEVELS.index)
        for name in ("interval_lower", "prediction", "interval_upper")
    )
    assert predicted.tolist() == expected.tolist()
    assert (predicted == 2).mean() > 0.05
    assert predicted.between(lower, upper).all()
    assert found.scores["coverage"] >= 0.8
    costs = np.array(COSTS)[fresh["grade"].cat.codes, expected]
    assert found.scores["mean_cost"] == pytest.approx(costs.mean())


@pytest.mark.parametrize("seed", range(4))
def test_the_baseline_for_a_kappa_is_the_median(seed):
    rows = graded(400, seed)
    model = MedianBaseline(decision="qwk").fit(rows[["a"]], rows["grade"], time=np.arange(400))
    assert set(model.predict(rows[["a"]])) == {"none"}


def test_half_stars_get_their_unit():
    rows = graded(300, 0, (0.3, 0.6))
    rows["grade"] = rows["grade"].cat.rename_categories([0.5, 1.0, 1.5])
    found = ok.compare(rows, models=["pom"], folds=2, n_jobs=1, **QUIET)
    assert "in levels of 0.5" in repr(found)
    assert f"units it is {found.leaderboard['mae'][0] / 2:.3f} against" in repr(found)
    assert "one level is 0.5" in predict(found.best_model, rows).notes[-1]


@pytest.mark.slow
def test_the_page_counts_rows_and_names_no_entity(tmp_path):
    rows = graded(1200, 0, (0.3, 0.6))
    rows.insert(0, "shop", [f"shop-{k % 100}" for k in range(1200)])
    rows.insert(0, "user", [f"user-{k % 30}" for k in range(1200)])
    schema = {"user": {"kind": "entity"}, "shop": {"kind": "category"}}
    ok.compare(rows, models=["pom"], schema=schema, folds=2, n_jobs=1, **QUIET).save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert '<th>true level</th><th class="number">rows</th>' in page
    assert " against shop-" not in page
    assert "user-" not in page
