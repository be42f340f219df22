import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics

from ordinalkit.core.scale import Scale
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.metrics import scorer
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.workflows.compare.cuts import cut_table, operating_points
from ordinalkit.workflows.compare.segments import worse_segments

FIGURES = ["share", "roc_auc", "average_precision", "recall", "precision"]


def held_out(n, seed, *, group_size=1, weighted=False, decimals=12):
    """Three levels, of which the top has about 5%. A group shares most of its score and noise."""
    rng = np.random.default_rng(seed)
    groups = np.arange(n) // group_size
    score, noise = 0.8 * rng.normal(size=(2, n))[:, groups] + 0.6 * rng.normal(size=(2, n))
    true = np.searchsorted([0.8, 2.3], score + noise)
    above = 1 / (1 + np.exp(1.7 * (np.array([0.8, 2.3]) - score.round(decimals)[:, None])))
    probabilities = -np.diff(above, axis=1, prepend=1, append=0)
    weights = rng.lognormal(0, 0.6, n) if weighted else np.ones(n)
    predicted, groups = np.sum(above > 0.3, axis=1), groups if group_size > 1 else None
    scale = Scale.of(order=["low", "mid", "top"])
    return HeldOut(scale, np.zeros(n, int), true, weights, groups, predicted, probabilities)


@pytest.mark.parametrize("decimals", [12, 0])
def test_the_figures_are_those_of_scikit_learn(decimals):
    rows = held_out(800, 0, weighted=True, decimals=decimals)
    weighted = {"sample_weight": rows.weights}
    for rank, level in [(1, "mid"), (2, "top")]:
        case, score = rows.true >= rank, rows.probabilities[:, rank:].sum(axis=1)
        expected = [
            np.average(case, weights=rows.weights),
            metrics.roc_auc_score(case, score, **weighted),
            metrics.average_precision_score(case, score, **weighted),
            metrics.recall_score(case, rows.predicted >= rank, **weighted),
            metrics.precision_score(case, rows.predicted >= rank, **weighted),
        ]
        assert cut_table(rows).loc[level, FIGURES].tolist() == pytest.approx(expected)
        precision, recall, thresholds = metrics.precision_recall_curve(case, score, **weighted)
        points = operating_points(rows, level)[::-1]
        expected = np.column_stack([thresholds, recall[:-1], precision[:-1]])
        assert points[["threshold", "recall", "precision"]].to_numpy() == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"weighted": True}, {"group_size": 8}])
def test_the_intervals_cover(design):
    truth = cut_table(held_out(400_000, 0)).loc["top"]
    runs = pd.DataFrame(cut_table(held_out(1600, s, **design)).loc["top"] for s in range(1, 301))
    for name in FIGURES:
        covered = (runs[f"{name}_lower"] <= truth[name]) & (truth[name] <= runs[f"{name}_upper"])
        assert 0.91 <= covered.mean() <= 0.99, name


def test_no_case_found_still_has_an_interval_and_no_prediction_no_precision():
    rows = held_out(900, 0)
    rows.predicted[:] = 0
    top = cut_table(rows).loc["top"]
    assert top["recall"] == top["recall_lower"] == 0
    assert 2 / top["cases"] < top["recall_upper"] < 5 / top["cases"]
    assert np.isnan(top["precision"])


def columns(n, seed, group_size=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6))).add_prefix("x")
    X["site"] = pd.Categorical(rng.choice(list("abcdefghijkl"), n))
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n), unit="D")
    X["hours"] = pd.to_timedelta(rng.integers(90, size=n), unit="h")
    X["note"] = pd.Series(["word " * k for k in rng.integers(40, size=n)], dtype=object)
    return X.iloc[np.arange(n) // group_size].reset_index(drop=True)


def segments(X, rows):
    return worse_segments(X, rows, None, scorer("mae")).table


def spoil(rows, where):
    rows.predicted[where] = np.where(rows.true[where] == 0, 2, 0)


def test_planted_segments_are_found_and_no_entity_or_rare_value_is_named():
    X, rows = columns(3000, 1), held_out(3000, 2)
    X["user"] = pd.Categorical(np.arange(3000) % 30)
    X["site"] = X["site"].cat.add_categories("rare")
    X.loc[:1, "site"] = "rare"
    spoil(rows, X["site"].isin(["c", "rare"]) | (X["x1"] > 1.3) | (X["user"] == 7))
    schema = Schema(ColumnSchema(n, "entity" if n == "user" else "number") for n in X)
    found = segments(schema.frame(dict(X), len(X)), rows).set_index("column")
    assert found["segment"].to_dict() == {"site": "c", "x1": "from 1.2"}  # the highest tenth
    errors = np.abs(rows.true - rows.predicted)
    assert found.loc["site", "error"] == pytest.approx(errors[X["site"] == "c"].mean())


def test_a_segments_test_is_that_of_a_regression_with_clustered_errors():
    rows = held_out(3000, 0, group_size=6, weighted=True)
    inside = np.arange(3000) < 900
    inside[::7] = True  # so that some groups lie on both sides
    spoil(rows, inside & (rows.groups % 5 == 0))
    errors = np.abs(rows.true - rows.predicted)
    fit = sm.WLS(errors, sm.add_constant(inside * 1.0), rows.weights).fit(
        cov_type="cluster", cov_kwds={"groups": rows.groups, "use_correction": False}
    )
    totals = np.bincount(rows.groups, rows.weights * inside)
    p_value = stats.t.sf(fit.tvalues[1], totals.sum() ** 2 / (totals @ totals) - 1)
    found = segments(pd.DataFrame({"inside": inside * 1.0}), rows)
    assert found["p_value"].tolist() == pytest.approx([2 * p_value], rel=1e-6, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"weighted": True}, {"group_size": 5}])
def test_segments_raise_few_false_alarms(design):
    size = design.get("group_size", 1)
    alarms = [
        len(segments(columns(1500, 1000 + seed, size), held_out(1500, seed, **design))) > 0
        for seed in range(100)
    ]
    assert np.mean(alarms) <= 0.05
