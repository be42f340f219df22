import html
import re
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import ordinalkit as ok
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from ordinalkit.workflows.compare import ranking
from ordinalkit.workflows.compare.ranking import model_names
from ordinalkit.workflows.inputs import Notes
from tests.cli.commands import refusal, succeed
from tests.core.test_files import files_of_at_most
from tests.data.surveys import ORDER, survey, write
from tests.problems import graded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"models": ["pom", "svorlin"], "folds": 3}


def numbered(n_rows=150, **options):
    X, y = graded(n_rows, **options)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def scores(comparison):
    return comparison.leaderboard.drop(columns="seconds")


@pytest.fixture(scope="module")
def table():
    return survey(120).set_axis([f"r{i}" for i in range(120)])


@pytest.fixture(scope="module")
def comparison(table):
    return ok.compare(table, "satisfaction", order=ORDER, **QUICK)


@pytest.mark.slow
def test_the_command_and_the_call_agree(comparison, table, tmp_path):
    words = ["--order", ",".join(ORDER), "--models", "pom,svorlin", "--folds", "3"]
    succeed("compare", write(tmp_path, table), *words, "--out", tmp_path)
    written = pd.read_csv(tmp_path / "leaderboard.csv").fillna({"parameters": ""})
    pd.testing.assert_frame_equal(written.drop(columns="seconds"), scores(comparison))
    saved = ok.load(tmp_path / "model.skops")
    rows = table[saved.feature_names_in_]
    assert saved.predict(rows).tolist() == comparison.best_model.predict(rows).tolist()


@pytest.mark.slow
def test_other_libraries_frames_declare_their_order(comparison, table):
    ordered = table.assign(satisfaction=pd.Categorical(table.satisfaction, ORDER, ordered=True))
    polars = pl.from_pandas(table).with_columns(pl.col("satisfaction").cast(pl.Enum(ORDER)))
    for frame in ordered, polars, pa.Table.from_pandas(ordered, preserve_index=False):
        pd.testing.assert_frame_equal(scores(ok.compare(frame, **QUICK)), scores(comparison))


@pytest.mark.slow
def test_held_out_predictions_line_up_with_the_frame(table):
    table = table.assign(satisfaction=table.satisfaction.mask(table.index == "r3"))
    comparison = ok.compare(table, order=ORDER, **QUICK)
    found = comparison.predictions
    assert found.index.tolist() == table.index.drop("r3").tolist()
    assert found["true"].tolist() == table.satisfaction.dropna().tolist()
    assert found.prediction.equals(found[comparison.best_name])
    for model, mae in comparison.leaderboard[["model", "mae"]].to_numpy():
        by_split = [ok.metrics.mae(part["true"], part[model]) for _, part in found.groupby("split")]
        assert np.mean(by_split) == pytest.approx(mae)


@pytest.mark.slow
def test_it_reads_well_and_keeps_text_as_text():
    comparison = ok.compare(numbered().rename(columns={"y": "<i>\x1b[2J"}), **QUICK)
    assert "The best model is" in repr(comparison)
    assert "\x1b" not in repr(comparison)
    assert "<td" in comparison._repr_html_()
    assert "<i>" not in comparison._repr_html_()
    assert "`target`" in comparison.notes[0]


@pytest.mark.slow
def test_the_number_of_processes_changes_nothing(comparison, table):
    in_two = ok.compare(table, "satisfaction", order=ORDER, n_jobs=2, **QUICK)
    pd.testing.assert_frame_equal(scores(in_two), scores(comparison))


@pytest.mark.slow
def test_a_tie_is_the_paired_t_test_and_names_the_simplest():
    comparison = ok.compare(numbered(90, noise=0.8), models=["kdlor", "pom"], folds=3)
    found = comparison.predictions
    errors = found.drop(columns="split").sub(found["true"], axis=0).abs()
    for name in {"kdlor", "pom", "baseline"} - {comparison.best_name}:
        low, high = stats.ttest_rel(errors[name], errors.prediction).confidence_interval()
        assert comparison._board.margins[name] == pytest.approx((high - low) / 2)
    assert comparison.tied == [({"kdlor", "pom"} - {comparison.best_name}).pop()]
    assert "too close to tell apart on these rows. The simplest of them is pom." in repr(comparison)


@pytest.mark.slow
def test_copies_of_a_group_are_no_more_evidence():
    table = numbered(60, noise=0.8).assign(who=np.arange(60) * 7 % 60)
    once, often = (
        ok.compare(pd.concat([table] * n), "y", group="who", models="pom", folds=3) for n in (1, 9)
    )
    ratio = often._board.margins["baseline"] / once._board.margins["baseline"]
    assert ratio == pytest.approx(1, abs=0.25)


def test_a_clear_lead_is_told_in_plain_words():
    comparison = ok.compare("saddle", models=["pom", "kdlor"], folds=2)
    best, *_ = board = comparison.leaderboard.set_index("model").mae
    assert comparison.tied == []
    assert f"error is {100 * (1 - best / board['baseline']):.0f}% lower" in repr(comparison)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["mae", "accuracy", "amae", "off_by_one", "gm"])
def test_probabilities_decide_by_the_rule_that_suits_the_metric(metric):
    """With no signal, the best constant differs from metric to metric."""
    y = np.repeat([0, 1, 2, 3, 4], [140, 20, 70, 80, 90])
    comparison = ok.compare(pd.DataFrame({"x": np.resize([0.5, 2.5], 400), "y": y}), models="pom",
                            metric=metric)  # fmt: skip
    judge, levels = ok.metrics.scorer(metric), np.arange(5)
    constants = [_Constant(level) for level in levels]
    best = judge.sign * max(judge(constant, y, y) for constant in constants)
    assert comparison.leaderboard[metric].tolist() == pytest.approx([best, best], abs=0.01)


class _Constant:
    def __init__(self, level):
        self.level = level

    def predict(self, X):
        return np.full(len(X), self.level)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "0,1,1\n2,0,1\n20,9.5,0\n",
        "true,low,medium,high\nlow,0,1,1\nmedium,2,0,1\nhigh,20,9.5,0\n",
        ";HIGH;Low;medium\nhigh;0;20;9,5\nlow;1;0;1\nMedium;1;2;0\n",
        "low,medium,high\n0,1,1\n2,0,1\n20,9.5,0\n",
    ],
)
def test_costs_rank_and_decide(text, tmp_path):
    table = numbered(noise=1)
    table["y"] = np.array(ORDER)[table.y]
    costs = np.array([[0, 1, 1], [2, 0, 1], [20, 9.5, 0]])
    options = {"order": ORDER, "models": "pom", "folds": 3}
    found = ok.compare(table, costs=write(tmp_path, text), **options).predictions
    usual = ok.compare(table, **options).predictions
    paid = [ok.metrics.mean_cost(f["true"], f.prediction, costs=costs) for f in (found, usual)]
    board = ok.compare(table, costs=costs, **options).leaderboard
    assert board.set_index("model").mean_cost["pom"] == pytest.approx(paid[0])
    assert paid[0] < 0.7 * paid[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n1,0\n", "needs a row of costs for each true level"),
        ("0,1,2\n1,0,x\n2,1,0\n", "'x' where a cost belongs"),
        ("t,0,1,7\n0,0,1,2\n1,1,0,1\n2,2,1,0\n", "named by the levels"),
    ],
)
def test_wrong_costs_are_refused(text, message, tmp_path):
    costs = write(tmp_path, text, "costs.csv")
    assert message in refusal("compare", write(tmp_path, numbered()), "--costs", costs)


def test_errors_name_arguments_in_python_and_flags_on_the_command_line():
    with pytest.raises(ValueError, match="`folds` must be from 2"):
        ok.compare("linear", folds=1)
    assert refusal("compare", "linear", "--folds", "1").startswith("--folds must be from 2")
    assert "as --costs" in refusal("compare", "linear", "--metric", "mean_cost")
    with pytest.raises(ValueError, match="takes names"):
        ok.compare("linear", models=[ok.POM()])


def test_choosing_models():
    assert set(model_names(["ALL"], "mae", Notes())) == set(CATALOGUE)
    assert model_names(["SVORIM, pom", "pom"], "mae", Notes()) == ["svorim", "pom", "baseline"]
    assert model_names(None, "rps", Notes()) == ["pom", "forest", "boosting", "auto", "baseline"]


@pytest.mark.slow
def test_the_reports_odds_ratios_are_those_of_the_complete_rows(table, tmp_path):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    table = table.assign(satisfaction=np.roll(table.satisfaction, 1))  # no separation
    ok.compare(table, order=ORDER, features=["income", "age"], **QUICK).save(tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    rows = table.dropna(subset="age")
    y = pd.Series(pd.Categorical(rows.satisfaction, ORDER, ordered=True), rows.index)
    fit = OrderedModel(y, rows[["income", "age"]] / [1000, 10], distr="logit").fit(
        method="bfgs", disp=0
    )
    for name, change in ("income", "1,000"), ("age", "10"):
        cells = rf"<td>{name}</td><td>{change} more<.*?>([\d.]+)<.*?>([\d.]+) to ([\d.]+)<"
        expected = np.exp([fit.params[name], *fit.conf_int().loc[name]])
        assert [*map(float, re.search(cells, page).groups())] == pytest.approx(expected, abs=0.006)
    assert "ok.compare(data, order=['low', 'medium', 'high']" in page


@pytest.mark.slow
def test_a_failed_write_leaves_all_the_earlier_files(comparison, tmp_path):
    ok.compare(numbered(), **QUICK).save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with files_of_at_most(40_000), pytest.raises(OSError, match=r"report\.html"):
        comparison.save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert len(before) == 3


@pytest.mark.slow
def test_a_column_named_like_a_category_of_another(tmp_path):
    table = numbered().assign(site=np.resize(["p", "q"], 150)).rename(columns={"x1": "site=q"})
    assert ok.compare(table, "y", **QUICK).save(tmp_path)[2].exists()
    assert "site=q (2)" in ok.fit_table(table, "y").summary().coefficients.index


@pytest.mark.slow
def test_autos_members_are_fitted_once_and_score_as_they_do_alone(monkeypatch):
    table, options = numbered(60, noise=0.7), {"folds": 2, "random_state": 3, "n_jobs": 1}
    alone = ok.compare(table, models=["forest", "boosting"], **options)
    monkeypatch.setattr(ok.OrdinalForest, "fit", None)
    pooled = ok.compare(table, models=["forest", "boosting", "auto"], **options)
    names = ["forest", "boosting"]
    pd.testing.assert_frame_equal(pooled.predictions[names], alone.predictions[names])
    assert "fitted and timed within auto" in repr(pooled)


@pytest.mark.slow
def test_the_default_goes_on_without_lightgbm(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.setattr(ranking, "DEFAULT_MODELS", ("boosting", "auto"))
    path = write(tmp_path, numbered(40))
    result = succeed("compare", path, "--folds", "2", "--jobs", "1", "--out", tmp_path)
    assert "boosting is left out. Boosting needs LightGBM" in result.stderr
    assert "The best model is auto" in result.stdout
    assert (
        "interval_lower"
        in succeed("predict", tmp_path / "model.skops", path, "--coverage", "0.9").stdout
    )
    assert "needs LightGBM" in refusal("fit", path, "--model", "boosting")


def test_the_baseline_alone_is_not_called_a_failure():
    table = pd.DataFrame(
        {"x": np.arange(60) % 7, "z": np.sin(np.arange(60)), "y": np.arange(60) % 3}
    )
    comparison = ok.compare(table, "y", models=["baseline"], n_jobs=1)
    assert "No model but the baseline was run" in str(comparison)
    with pytest.raises(ValueError, match="No model but the baseline was run"):
        _ = comparison.best_model
