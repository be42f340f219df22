import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import cohen_kappa_score, f1_score

from ordinalkit.core.scale import Scale
from ordinalkit.experiments import Dataset, Metric, Model, load_results, preview, report, run
from ordinalkit.experiments.store import OWN_METRICS
from tests.experiments.helpers import small
from tests.problems import graded

ORDER = ["low", "mid", "high"]
COSTS = np.array([[0, 1, 2], [10, 0, 1], [50, 10, 0]])
WEIGHTS = np.linspace(0.5, 2, 61)


def survey(**options):
    X, y = graded(61, noise=1.0)
    return Dataset(X, np.array(ORDER)[y], order=ORDER, folds=2, **options)


def too_low(y_true, y_pred, order, sample_weight=None):
    below = [order.index(p) < order.index(t) for t, p in zip(y_true, y_pred, strict=True)]
    return np.average(below, weights=sample_weight)


def stubborn():
    """Return a model from outside ordinalkit whose search chooses the one rank that it predicts."""
    return [Model(DummyClassifier(strategy="constant", constant=0), grid={"constant": [0, 1, 2]})]


@pytest.mark.parametrize(
    ("options", "rank"),
    [
        ({}, 1),
        ({"metric": "mean_cost", "costs": COSTS}, 2),
        ({"metric": "mean_cost", "costs": COSTS.T}, 0),
        ({"metric": Metric(too_low, greater_is_better=False)}, 2),
        ({"metric": Metric(too_low, greater_is_better=True)}, 0),
    ],
)
def test_a_search_optimises_it(options, rank):
    results = run(small(stubborn(), data=survey(sample_weight=WEIGHTS), **options), warn=False)
    assert [each.parameters for each in results.runs] == [{"constant": rank}] * 2


def test_a_search_gives_it_the_weights():
    X, y = graded(61)
    data = Dataset(X, y, folds=2, sample_weight=np.where(y == 0, 100.5, 1))

    def wrong(y_true, y_pred, sample_weight):
        return np.average(y_true != y_pred, weights=sample_weight) + (y_pred[0] == 0) / 2

    results = run(small(stubborn(), data=data, metric=Metric(wrong, greater_is_better=False)))
    assert [each.parameters for each in results.runs] == [{"constant": 0}] * 2


def test_adding_one_needs_no_fit_and_its_values_are_stored_and_reported(tmp_path):
    options = {"data": survey(sample_weight=WEIGHTS), "score_training": True}
    run(small(**options), out=tmp_path)
    later = small(**options, costs=COSTS, metrics=Metric(too_low, greater_is_better=False))
    assert preview(later, out=tmp_path).n_stored == 4
    run(later, out=tmp_path)
    table, runs = pd.read_csv(tmp_path / "results.csv"), load_results(tmp_path).runs
    for each, row in zip(runs, table.itertuples(), strict=True):
        cost, train_cost = (
            np.average(COSTS[part.true, part.predicted], weights=WEIGHTS[part.rows])
            for part in (each.test, each.train)
        )
        low = too_low(each.y_true, each.y_pred, ORDER, WEIGHTS[each.test.rows])
        assert (each.metrics["mean_cost"], each.metrics["too_low"]) == pytest.approx((cost, low))
        assert (row.train_mean_cost, row.too_low) == pytest.approx((train_cost, low))
    assert report(tmp_path).ranks["metric"].unique().tolist() == ["mae", "too_low", "mean_cost"]
    assert {json.loads(path.read_text())["format"] for path in tmp_path.rglob("*.json")} == {2}

    (tmp_path / OWN_METRICS).write_text("{")
    with pytest.raises(ValueError, match=f"{OWN_METRICS} is damaged"):
        load_results(tmp_path)
    run(small(**options), out=tmp_path)
    assert not (tmp_path / OWN_METRICS).exists()
    with pytest.raises(ValueError, match="have no costs"):
        report(tmp_path, metric="mean_cost")


def test_a_change_to_what_was_optimised_redoes_only_the_searches(tmp_path):
    settled = Model("baseline", settings={"decision": "median"})
    models = [Model("pom", grid={"alpha": [0.1, 10.0]}), settled]

    def stored(**options):
        return preview(small(models, **options), out=tmp_path).n_stored

    def metric(factor, name="gap"):
        return Metric(
            lambda t, p: factor * np.abs(t - p).mean(), greater_is_better=False, name=name
        )

    run(small(models, metric=metric(1)), out=tmp_path)
    assert [stored(metric=metric(1, "renamed")), stored(metric=metric(2)), stored()] == [6, 3, 3]
    run(small(models, metric="mean_cost", costs=COSTS), out=tmp_path)
    assert [stored(metric="mean_cost", costs=c) for c in (COSTS.tolist(), COSTS.T)] == [6, 3]


def test_a_stored_run_keeps_no_value_of_earlier_costs(tmp_path):
    first, second, third = (
        run(small(["baseline"], costs=costs), out=tmp_path).runs[0].metrics.get("mean_cost")
        for costs in (COSTS, 2 * COSTS, None)
    )
    assert (second, third) == (pytest.approx(2 * first), None)


def test_a_metric_that_fails_on_a_run_leaves_a_gap_and_says_why():
    def picky(y_true, y_pred):
        return np.nan if len(set(y_pred)) == 1 else 0.0

    results = run(small(metrics=[Metric(picky, greater_is_better=True)]), warn=False)
    assert results.summary("picky")["runs"].tolist() == [3, 0]
    assert "The metric picky is nan" in results.notices[0]
    assert not results.failures


def test_mistakes_show_before_the_first_fit():
    backwards = Metric(lambda t, p: np.mean(t == p), greater_is_better=False, name="hits")
    assert "Check its `greater_is_better`" in preview(small(metric=backwards)).notices[0]
    with pytest.raises(ValueError, match="needs the parameter `sample_weight`"):
        small(data=survey(sample_weight=WEIGHTS), metric=backwards)
    with pytest.raises(ValueError, match="Two metrics are called 'hits'"):
        small(metric=backwards, metrics=[Metric(too_low, greater_is_better=True, name="Hits")])
    with pytest.raises(ValueError, match=r"as Metric\(function"):
        small(metric=too_low)
    for name in ("../up", "model", "fit_time", "MAE"):
        with pytest.raises(ValueError, match="`name`"):
            Metric(too_low, greater_is_better=True, name=name)


def test_folders_that_mean_different_things_by_one_name_are_not_mixed_in_silence():
    parts = [run(small(["baseline"], costs=costs)) for costs in (COSTS, COSTS.T)]
    assert "mean_cost has other costs" in report(parts).results.notices[0]
    metrics = [Metric(too_low, greater_is_better=sign) for sign in (True, False)]
    with pytest.raises(ValueError, match="disagree"):
        report([run(small(["baseline"], metrics=[metric]), warn=False) for metric in metrics])


def test_a_file_gives_its_functions_and_costs_in_any_form(tmp_path):
    X, y = graded(40)
    pd.DataFrame({"x": X[:, 0], "y": np.array(ORDER)[y]}).to_csv(tmp_path / "t.csv", index=False)
    costs = pd.DataFrame(COSTS, ORDER, ORDER)
    costs.iloc[::-1, [1, 0, 2]].to_csv(tmp_path / "costs.csv")
    (tmp_path / "mine.py").write_text("def misses(t, p): return sum(t != p)")
    rows = ", ".join(
        f"{t} = {{ {', '.join(f'{p} = {3 * c}' for p, c in row.items())} }}"
        for t, row in costs.iterrows()
    )
    own = {"file": "", "rows": f"costs = {(2 * COSTS).tolist()}", "named": f"costs = {{ {rows} }}"}
    (tmp_path / "x.toml").write_text(
        """models = [{ model = "pom", grid = { alpha = [1, 10] } }]
        costs = "costs.csv"
        inner_folds = 2
        splits.folds = 2
        metric = { function = "mine.misses", greater_is_better = false }
        [[metrics]]
        function = "sklearn.metrics.f1_score"
        greater_is_better = true
        name = "F1"
        settings = { average = "macro" }
        """
        + "".join(
            f'[[datasets]]\nsource = "t.csv"\nname = "{name}"\norder = {ORDER}\n{line}\n'
            for name, line in own.items()
        )
    )
    run(tmp_path / "x.toml", out=tmp_path / "out", warn=False)
    made = report(tmp_path / "out", out=tmp_path / "out/report")
    assert len(made.results.runs) == 6
    for each in made.results.runs:
        factor = list(own).index(each.dataset) + 1
        assert each.metrics["misses"] == np.sum(each.y_true != each.y_pred)
        assert each.metrics["F1"] == f1_score(each.y_true, each.y_pred, average="macro")
        cost = COSTS[each.test.true, each.test.predicted].mean()
        assert each.metrics["mean_cost"] == pytest.approx(factor * cost)
    assert "Test F1: mean ± standard deviation over 2 runs. Higher is better" in str(made)


def test_scikit_learns_metrics_get_text_labels_in_rank_order():
    kappa = Metric(partial(cohen_kappa_score, weights="quadratic"), greater_is_better=True)
    scale, true, predicted = Scale.of(order=ORDER), [0, 0, 1, 2, 2, 1], [0, 1, 1, 2, 1, 0]
    expected = cohen_kappa_score(true, predicted, weights="quadratic")
    assert kappa._value(scale, true, predicted, None) == pytest.approx(expected)
