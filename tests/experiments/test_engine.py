import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordinalkit as ok
from ordinalkit.data.splits import stratified_splits
from ordinalkit.experiments import Dataset, Experiment, Model, run
from tests.experiments.helpers import Moody, outcome, small, write_partitions
from tests.problems import graded

LEVELS = ["low", "medium", "high"]


def test_a_run_is_a_nested_cross_validation_by_scikit_learn():
    X, y = graded(80, noise=1)
    X[:, 0] *= 50
    grid = {"n_neighbors": [1, 6, 15]}
    model = Model(KNeighborsClassifier(), grid=grid)
    results = run(small([model], data=Dataset(X, y, folds=3), prepare=StandardScaler(), seed=2))
    assert sorted(np.concatenate([each.test.rows for each in results.runs])) == list(range(80))
    for each in results.runs:
        train = np.setdiff1d(np.arange(80), each.test.rows)
        search = GridSearchCV(
            make_pipeline(StandardScaler(), KNeighborsClassifier()),
            {"kneighborsclassifier__n_neighbors": grid["n_neighbors"]},
            scoring="neg_mean_absolute_error",
            cv=stratified_splits(y[train], 2, 2),
        ).fit(X[train], y[train])
        assert list(each.parameters.values()) == list(search.best_params_.values())
        assert np.array_equal(each.y_pred, search.predict(X[each.test.rows]))
        assert each.metrics["mae"] == pytest.approx(-search.score(X[each.test.rows], each.y_true))


def test_every_model_gets_the_same_outer_and_inner_splits(monkeypatch):
    seen, fit = {}, Moody.fit

    def spy(self, X, y):
        seen.setdefault(self.mood, set()).add(X.tobytes())
        return fit(self, X, y)

    monkeypatch.setattr(Moody, "fit", spy)
    run(small([Model(Moody(mood), name=mood, grid={"seconds": [0, 1e-9]}) for mood in "ab"]))
    assert len(seen["a"]) == 3 * (2 + 1)
    assert seen["a"] == seen["b"]


def test_a_run_keeps_what_the_fitted_model_gives():
    X, ranks = graded(60, noise=1)
    y, weights = np.array(LEVELS)[ranks], np.arange(60) % 3 + 1.0
    splits = [(np.arange(40), np.arange(40, 60))]
    data = Dataset(X, y, order=LEVELS, sample_weight=weights, splits=splits)
    (each,) = run(small([ok.POM()], data=data, prepare="none", score_training=True)).runs
    model = ok.POM(order=LEVELS).fit(X[:40], y[:40], weights[:40])
    assert each.y_pred.tolist() == model.predict(X[40:]).tolist()
    assert each.test.projections == pytest.approx(model.project(X[40:]))
    assert each.thresholds == pytest.approx(model.thresholds_)
    assert each.test.probabilities.cumsum(axis=1)[:, :2] == pytest.approx(
        model.predict_cumulative(X[40:])
    )
    for part, rows in zip((each.train, each.test), splits[0], strict=True):
        for name in ok.metrics.scorer_names():
            scorer = ok.metrics.scorer(name)
            expected = scorer.sign * scorer(model, X[rows], y[rows], weights[rows])
            assert part.metrics[name] == pytest.approx(expected)
    assert set(each.times) == {"search", "fit", "predict"}
    assert each.versions["ordinalkit"] == ok.__version__


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (LEVELS, LEVELS),
        ([3, 1, 2], [3, 1, 2]),
        ([1.0, 1.5, 2.0], [1.0, 1.5, 2.0]),
        ([-1, 0, 1], None),
    ],
)
def test_labels_change_nothing_even_for_a_classifier_that_takes_no_order(labels, order):
    X, ranks = graded(61)
    models = [
        Model("pom", grid={"alpha": [0.1, 9]}),
        Model(LogisticRegression(), grid={"C": [1e-3, 1]}),
    ]
    plain = run(small(models))
    named = run(small(models, data=Dataset(X, np.array(labels)[ranks], order=order, folds=3)))
    for first, second in zip(plain.runs, named.runs, strict=True):
        assert first.metrics == pytest.approx(second.metrics)
        assert second.y_pred.tolist() == [labels[rank] for rank in first.y_pred]


def test_undeclared_whole_numbers_lie_their_difference_apart():
    X, ranks = graded(60)
    y = np.array([1, 2, 9])[ranks]
    for each in run(small(["baseline"], data=Dataset(X, y, folds=2))).runs:
        assert each.metrics["mae"] == pytest.approx(np.abs(each.y_true - 2).mean())


def test_a_table_with_text_and_gaps_is_prepared_and_the_winner_refits():
    X, ranks = graded(60)
    table = pd.DataFrame(
        {"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}, index=range(60, 0, -1)
    )
    table.iloc[3, 0] = np.nan
    data = Dataset(table, pd.Categorical.from_codes(ranks, LEVELS, ordered=True), folds=2)
    experiment = small(data=data, prepare="auto")
    means = run(experiment).summary().set_index("model")["mean"]
    assert means["pom"] < means["baseline"]
    assert set(experiment.fit("pom").predict(table)) == set(LEVELS)
    with pytest.raises(ValueError, match="must all be numbers"):
        small(data=data)


def test_sparse_features_give_what_dense_ones_do():
    X, y = graded(60)
    dense, thin = (
        run(small(data=Dataset(form, y, folds=2), prepare="none")).table()["mae"].tolist()
        for form in (X, sparse.csr_matrix(X))
    )
    assert dense == thin


def test_groups_stay_together_and_repeats_differ():
    groups = np.arange(60) // 3
    data = Dataset(*graded(60), groups=groups, folds=3, repeats=2)
    tests = [each.test.rows for each in run(small(["baseline"], data=data)).runs]
    assert len({tuple(rows) for rows in tests}) == 6
    assert all(np.isin(groups, groups[rows]).sum() == len(rows) for rows in tests)


def test_partitions_are_the_splits(tmp_path):
    folder = write_partitions(tmp_path, count=3)
    results = run(small(["baseline"], data=Dataset.from_partitions(folder, first=2)))
    assert [(each.dataset, each.partition) for each in results.runs] == [("tiny", 0), ("tiny", 1)]
    assert np.array_equal(results.runs[1].y_true, np.loadtxt(folder / "matlab/test_tiny.1")[:, -1])
    assert results.runs[1].test.rows.tolist() == list(range(20))


def test_a_class_of_one_row_finishes_and_is_said_once():
    X, y = graded(61)
    y[0] = 3
    results = run(small(data=Dataset(X, y, folds=3)), warn=False)
    assert not results.failures
    assert sum("training rows lack (3)" in notice for notice in results.notices) == 1
    assert len(results.notices) <= 2  # the searches may say it of their own folds, once too


def test_warnings_are_gathered_and_said_once():
    with pytest.warns(UserWarning, match="Only") as caught:
        run(small([Moody("warn")]))
    assert [str(warning.message) for warning in caught] == ["Only 40 rows. (Moody on data: 3 runs)"]


def test_a_failing_cell_is_reported_and_the_rest_finish():
    models = [
        Model(Moody(), grid={"mood": ["raise", "fine"]}),
        Model("pom", grid={"alpha": [-1, 1]}),
    ]
    results = run(small(models), warn=False)
    assert [each.parameters for each in results.runs] == [{"mood": "fine"}] * 3 + [{"alpha": 1}] * 3
    assert sum("not today" in notice for notice in results.notices) == 1
    assert results.notices[0].startswith("pom: Some cells of the grid will fail")


def test_a_failing_run_is_recorded_and_the_rest_finish():
    results = run(small([Moody("raise"), "baseline"]), warn=False)
    assert results.table()["status"].tolist() == ["failed"] * 3 + ["ok"] * 3
    assert results.notices == ["Failed: RuntimeError: not today (Moody on data: 3 runs)"]
    assert results.summary()[["runs", "planned"]].to_numpy().tolist() == [[0, 3], [3, 3]]


def test_the_seed_decides_a_random_model():
    tree = DecisionTreeClassifier(splitter="random")
    first, again, other = (run(small([tree], seed=seed)) for seed in (0, 0, 1))
    assert outcome(first) == outcome(again)
    assert first.table()["rps"].tolist() != other.table()["rps"].tolist()
    assert tree.random_state is None


def test_progress_counts_the_runs():
    calls = []
    run(small(["baseline"]), progress=lambda *call: calls.append(call))
    assert [call[:2] for call in calls] == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert calls[0][2] is None
    assert calls[-1][2].partition == 2


def test_the_default_grid_leaves_out_what_is_fixed():
    assert set(Model("svorim").grid) == {"C", "gamma"}
    assert set(Model("svc1v1", settings={"C": 2}).grid) == {"gamma"}
    assert set(Model("svorim", settings={"kernel": "linear"}).grid) == {"C"}
    assert Model(ok.SVORIM(C=3)).grid == {}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda X, y: Dataset(X[1:], y), "a row for each"),
        (lambda X, y: Dataset(X, y * 0), "only one class"),
        (lambda X, y: Dataset(X, np.array(LEVELS)[y]), "order is unknown"),
        (lambda X, y: Dataset(X, y, folds=1), "folds must be"),
        (lambda X, y: Dataset(X, y, repeats=10**9), "limit"),
        (lambda X, y: Dataset(X, y, groups=[1, 2]), "groups"),
        (lambda X, y: Dataset(X, y, splits=[([0, 1], [1, 2])]), "trains on"),
        (lambda X, y: Dataset(X, y, splits=[([0, 1], [99])]), "from 0 to 29"),
        (lambda X, y: Model("pom", settings={"lnk": "logit"}), "Did you mean 'link'"),
        (lambda X, y: Model("pom", grid={"link": "logit"}), "a list of values"),
        (lambda X, y: Model(ok.POM), "an estimator"),
        (lambda X, y: Experiment([(X, y)], ["pom"]), "Dataset objects"),
        (lambda X, y: Experiment([Dataset(X, y)], []), "at least one model"),
        (lambda X, y: Experiment([Dataset(X, y)], ["pom", "pom"]), "Two models"),
        (lambda X, y: Experiment([Dataset(X, y)], ["svorim"], metric="rps"), "no probabilities"),
        (lambda X, y: Experiment([Dataset(X, y, sample_weight=y + 1)], [Moody()]), "ignored"),
        (lambda X, y: Experiment([Dataset(X, y)], [ok.POM(order=[2, 1, 0])]), "to the Dataset"),
        (lambda X, y: run(small(), jobs=0), "`jobs` must be"),
        (lambda X, y: small().fit("pomm"), "Did you mean 'pom'"),
    ],
)
def test_mistakes_are_refused_before_any_fit(build, message):
    with pytest.raises(ValueError, match=message):
        build(*graded(30))


def test_a_model_gets_the_blanks_and_columns_that_it_deals_with():
    X, y = graded(30)
    table = pd.DataFrame({"x": np.where(y == 2, np.nan, X[:, 0]), "kind": ["a", "b"] * 15})
    data = Dataset(table, y, folds=2)
    recipes = small(["pom", "forest", "auto"], data=data, prepare="auto")._recipes
    pom, forest, auto = (recipe.pipeline[0] for recipe in recipes.values())
    assert not np.isnan(pom.fit_transform(table)).any()
    assert np.isnan(forest.fit_transform(table)).any()
    assert auto.func is None
    small(["auto"], data=data, prepare="none")
    with pytest.raises(ValueError, match="must all be numbers"):
        small(["auto", "pom"], data=data, prepare="none")
