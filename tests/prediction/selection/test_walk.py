import numpy as np
import pytest
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from ordinalkit.prediction.selection.parameters import search_grid
from ordinalkit.prediction.selection.search.coordinate_search import coordinate_search
from tests.problems import graded

DECADES = [10.0**power for power in range(-3, 4)]
CELLS = list(ParameterGrid({"C": DECADES, "gamma": DECADES}))
START = {"C": 1, "gamma": 0.08}


def walked(score, cells=CELLS, start=START, n_rows=5000):
    """Return the cells in the order that they were scored, and the best."""
    means, seen = np.full(len(cells), np.nan), []
    for step in coordinate_search(cells, means, start, n_rows):
        means[step] = [score(**{k: _power(v) for k, v in cells[i].items()}) for i in step]
        seen += step
    assert len(set(seen)) == len(seen)
    return [cells[i] for i in seen], cells[np.nanargmax(means)]


def _power(value):
    return value if isinstance(value, str) else round(np.log10(value))


@pytest.mark.parametrize("peak", CELLS[::4], ids=str)
def test_it_climbs_to_a_single_peak_from_the_nearest_cell(peak):
    top = _power(peak["C"]), _power(peak["gamma"])
    seen, best = walked(lambda C, gamma: -np.hypot(C - top[0], gamma - top[1]))
    assert seen[0] == {"C": 1, "gamma": 0.1}
    assert best == peak
    assert len(seen) < 25


def test_it_follows_the_ridge_where_c_rises_as_gamma_falls():
    _, best = walked(lambda C, gamma: 0.01 * C - abs(C + gamma + 1))
    assert best == {"C": 100, "gamma": 0.001}


def test_it_crosses_a_dip_where_the_scores_are_noisy():
    def score(C, gamma):
        return {0: 0, 1: -0.01, 2: 0.03, 3: 0.05}.get(C, -1) - abs(gamma + 1)

    assert [walked(score, n_rows=n)[1]["C"] for n in (500, 5000)] == [1000, 1]


def test_a_flat_surface_ends_it_soon():
    assert len(walked(lambda C, gamma: 0.0)[0]) <= 13


def test_failures_around_the_start_make_it_cover_the_grid():
    seen, best = walked(lambda C, gamma: gamma if C == 3 else np.nan)
    assert (len(seen), best) == (49, {"C": 1000, "gamma": 1000})


def test_words_are_all_tried_and_tied_parameters_move_together():
    grid = search_grid({"a,b": DECADES, "kernel": ["rbf", "poly", "sigmoid"]})
    _, best = walked(lambda a, b, kernel: a + (kernel == "sigmoid"), list(ParameterGrid(grid)))
    assert best == {"a": 1000, "b": 1000, "kernel": "sigmoid"}


def test_a_grid_of_unlike_parts_is_covered():
    cells = list(ParameterGrid([{"C": DECADES}, {"C": DECADES, "gamma": [1, 10]}]))
    assert len(walked(lambda C, gamma=0: -C, cells)[0]) == len(cells)


@pytest.mark.slow
@pytest.mark.parametrize("model", [ok.SVORIM(), ok.KDLOR(), ok.PCDOC()], ids=str)
def test_a_search_scores_its_cells_as_the_grid_does_with_any_number_of_threads(model):
    X, y = graded(800, noise=1)
    pipeline = make_pipeline(StandardScaler(), model)
    one, two = (ok.OrdinalSearchCV(pipeline, strategy="walk", cv=2, n_jobs=n) for n in (1, 2))
    results = one.fit(X, y).cv_results_
    assert 5 <= len(results["params"]) < 45
    assert one.best_params_ == results["params"][one.best_index_]
    np.testing.assert_array_equal(
        two.fit(X, y).cv_results_["mean_test_score"], results["mean_test_score"]
    )
    cells = [{name: [value] for name, value in cell.items()} for cell in results["params"]]
    covered = ok.OrdinalSearchCV(pipeline, cells, cv=2, refit=False).fit(X, y).cv_results_
    for fold in "split0_test_score", "split1_test_score":
        scored = ~np.isnan(results[fold])
        np.testing.assert_allclose(covered[fold][scored], results[fold][scored], atol=0.006)
    assert one.best_score_ == max(results["mean_test_score"])
    assert one.best_score_ > max(covered["mean_test_score"]) - 0.004


def test_a_cell_that_falls_far_behind_skips_the_other_folds():
    grid = {"C": DECADES, "gamma": DECADES}
    search = ok.OrdinalSearchCV(ok.SVORIM(), grid, strategy="walk").fit(*load_saddle_twice())
    results = search.cv_results_
    folds = np.array([results[f"split{k}_test_score"] for k in range(5)])
    left = np.isnan(folds).any(axis=0)
    assert left.any()
    assert not left[search.best_index_]
    assert np.all(results["mean_test_score"][left] < search.best_score_)
    np.testing.assert_allclose(results["mean_test_score"][~left], folds.mean(axis=0)[~left])


def load_saddle_twice():
    X, y = ok.datasets.load("saddle")
    return np.vstack([X, X + 0.01]), np.tile(y.cat.codes, 2)


def test_a_cheap_grid_is_covered():
    search = ok.OrdinalSearchCV(ok.SVORIM(), strategy="walk", cv=2).fit(*graded())
    assert len(search.cv_results_["params"]) == 49
