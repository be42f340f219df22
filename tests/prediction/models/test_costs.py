import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import ordinalkit as ok
from tests.problems import graded

LEVELS = ["mild", "moderate", "severe"]
X, RANKS = graded()
Y = np.array(LEVELS)[RANKS]
COSTS = np.array([[0, 1, 2], [6, 0, 1], [30, 9, 0]])
LABELLED = pd.DataFrame(COSTS, LEVELS, LEVELS).iloc[[2, 0, 1], [1, 2, 0]]
FORMS = [
    COSTS,
    COSTS.tolist(),
    LABELLED,
    LABELLED.to_dict("index"),
    pl.DataFrame(COSTS[::-1, ::-1], schema=LEVELS[::-1], orient="row"),
]
BASE = ok.OrderedPartitions(LogisticRegression(), order=LEVELS)


@pytest.mark.parametrize("costs", FORMS, ids=lambda costs: type(costs).__module__)
def test_every_form_gives_the_least_expected_cost_and_saves(costs, tmp_path):
    model = clone(BASE).set_params(decision=costs).fit(X, Y)
    expected = [
        min(LEVELS, key=lambda j: sum(p * LABELLED.loc[k, j] for k, p in zip(LEVELS, row)))  # noqa: B905
        for row in model.predict_proba(X)
    ]
    assert model.predict(X).tolist() == expected != clone(BASE).fit(X, Y).predict(X).tolist()
    ok.save(model, tmp_path / "model.skops")
    assert model.decision is costs
    assert clone(ok.load(tmp_path / "model.skops")).fit(X, Y).predict(X).tolist() == expected


@pytest.mark.parametrize(
    ("costs", "rule"), [(1 - np.eye(3), "mode"), (abs(np.arange(3)[:, None] - range(3)), "median")]
)
def test_the_named_rules_are_special_costs(costs, rule):
    model = clone(BASE).set_params(decision=costs).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X), model.set_params(decision=rule).predict(X))


def test_a_level_with_no_rows_is_never_predicted():
    free_middle = [[0, 0, 9], [1, 0, 1], [9, 0, 0]]
    model = clone(BASE).set_params(decision=free_middle).fit(X[RANKS != 1], Y[RANKS != 1])
    assert set(model.predict(X)) == {"mild", "severe"}


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (np.ones((2, 2)), "for 2 levels, but there are 3"),
        (np.ones((3, 2)), "square matrix"),
        (np.full((3, 3), np.nan), "finite"),
        ({"mild": 1, "severe": 2}, "square matrix"),
        (LABELLED.rename(index={"mild": "Mild"}), "no row for 'mild'"),
        (LABELLED.rename(columns={"mild": "severe"}), "repeat the level 'severe'"),
        (pd.DataFrame(COSTS), "labelled 0, 1, 2"),
    ],
)
def test_bad_costs_are_refused_by_the_fit(costs, message):
    with pytest.raises(ValueError, match=message):
        clone(BASE).set_params(decision=costs).fit(X, Y)


def test_the_metric_and_its_scorer():
    model = clone(BASE).fit(X, Y)
    predicted, weights = model.predict(X), np.arange(len(Y)) % 3
    each = [LABELLED.loc[true, guess] for true, guess in zip(Y, predicted, strict=True)]
    expected = pytest.approx(np.average(each, weights=weights))
    for costs in FORMS:
        found = ok.metrics.mean_cost(Y, predicted, costs=costs, order=LEVELS, sample_weight=weights)
        assert (
            found == expected == -ok.metrics.scorer("mean_cost", costs=costs)(model, X, Y, weights)
        )
    scorer = ok.metrics.scorer("mean_cost", costs=COSTS)
    assert np.all(cross_val_score(ok.POM(), X, RANKS, scoring=scorer, cv=2) < 0)
    assert scorer(ok.POM().fit(X, RANKS), X[:1], RANKS[:1]) <= 0


def test_numeric_levels_match_a_header_of_text():
    costs = pd.DataFrame([[0, 1], [5, 0]], index=[1, 2], columns=["1", "2"])
    assert ok.metrics.mean_cost([2, 2], [1, 2], costs=costs) == 2.5


def test_only_mean_cost_takes_costs():
    with pytest.raises(ValueError, match="needs `costs`"):
        ok.metrics.scorer("mean_cost")
    with pytest.raises(ValueError, match="Only the metric 'mean_cost'"):
        ok.metrics.scorer("mae", costs=COSTS)
    with pytest.raises(ValueError, match="Give the costs"):
        ok.OrdinalSearchCV(ok.POM(), scoring="mean_cost").fit(X, RANKS)
