from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ordinalkit as ok
from ordinalkit import plots
from ordinalkit.plots import style
from ordinalkit.plots.grid import draw_search
from ordinalkit.plots.latent import draw_projection
from tests.problems import graded

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a collapsed layout, for one

AWKWARD = ["$x_1$", "<script>", "_hidden", "=1+1", r"$\nonsense$"]
LONG = [f"Neither agree nor disagree with the statement as it was put ({i})" for i in range(10)]
BY_CLASS = {
    "histogram": plots.projection,
    "strip": lambda model, X, y, **ax: plots.projection(model, X, y, kind="strip", **ax),
    "probabilities": lambda model, X, y, **ax: plots.probabilities(model, X, **ax),
    "confusion": plots.confusion,
    "members": plots.members,
    "pcd": lambda model, X, y, **ax: plots.pcd(X, y, model=model, **ax),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def fitted_stack(levels):
    X, ranks = graded(150, 2, len(levels), noise=0.6)
    y = np.array(levels, dtype=object)[ranks]
    stack = ok.ProjectionStacking([ok.POM(), ok.POM(link="probit")], cv=None, order=levels)
    return make_pipeline(StandardScaler(), stack).fit(X, y), X, y


def vertical_lines(ax):
    return [line.get_xdata()[0] for line in ax.lines if np.ptp(line.get_xdata()) == 0]


@pytest.mark.slow
@pytest.mark.parametrize("name", BY_CLASS)
def test_labels_stay_text_in_rank_order(name):
    ax = style.new_axes()
    assert BY_CLASS[name](*fitted_stack(AWKWARD), ax=ax) is ax
    assert not plt.get_fignums()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        texts = list(ElementTree.fromstring(style.svg(ax.figure)).itertext())
    assert [text for text in texts if text in AWKWARD][:5] == AWKWARD


@pytest.mark.slow
@pytest.mark.parametrize("name", BY_CLASS)
@pytest.mark.parametrize("levels", [["no", "yes"], LONG, list(range(50))], ids=["2", "long", "50"])
def test_everything_fits_in_the_figure(name, levels):
    ax = np.ravel(BY_CLASS[name](*fitted_stack(levels)))[0]
    ax.figure.draw_without_rendering()
    content, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches.padded(0.05)
    assert page.contains(*content.p0)
    assert page.contains(*content.p1)
    assert ax.get_window_extent().width > 2.5 * ax.figure.dpi


def test_long_labels_are_shortened_but_stay_distinct():
    names = style.level_names([f"{'word ' * 30}{i} {'x' * 500}" for i in range(8)])
    assert len(set(names)) == 8
    assert all(name.count("\n") < 2 and len(name) < 64 for name in names)
    assert style.plain("a\x1b[0m\tb") == "a [0m b"


def test_the_palette_grows_lighter():
    assert np.all(np.diff(style.palette(10)[:, :3] @ [0.299, 0.587, 0.114]) > 0)


def test_the_histogram_holds_every_weight_and_the_thresholds():
    X, y = graded(noise=0.6)
    model = ok.POM().fit(X, y)
    ax = plots.projection(model, X, y, sample_weight=y + 1)
    assert [sum(bar.get_height() for bar in bars) for bars in ax.containers] == [30, 60, 90]
    np.testing.assert_allclose(vertical_lines(ax), model.thresholds_)


def test_a_class_that_the_model_never_saw_gets_an_empty_interval():
    X, y = graded(n_classes=4, noise=0.6)
    model = ok.POM().fit(X[y != 1], y[y != 1])
    ax = plots.projection(model, X, y, kind="strip")
    bars = ax.containers[0]
    assert [bar.get_width() == 0 for bar in bars] == [False, True, False, False]
    np.testing.assert_allclose([bar.get_x() for bar in bars[2:]], model.thresholds_)
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 0], model.project(X))


@pytest.mark.parametrize("kind", ["histogram", "strip"])
@pytest.mark.parametrize("thresholds", [None, [-np.inf, 2.0]])
def test_a_constant_projection_from_arrays(kind, thresholds):
    ax = draw_projection(style.new_axes(), [2, 2], ["b", "c"], thresholds, list("abc"), kind=kind)
    assert ax.get_xlim() == (1.5, 2.5)
    assert style.png(ax.figure).startswith(b"\x89PNG")


@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_the_curves_are_the_models_probabilities(link):
    X, y = graded(n_features=1, noise=0.8)
    model = ok.POM(link=link, order=[-1, 0, 0.5, 1, 2, 3]).fit(X, y)
    cumulative, by_class = plots.probabilities(model)
    rows = by_class.lines[0].get_xdata()[:, None] / model.coef_
    curves = np.column_stack([line.get_ydata() for line in cumulative.lines[:5]])
    np.testing.assert_allclose(curves, model.predict_cumulative(rows), atol=1e-12)
    curves = np.column_stack([line.get_ydata() for line in by_class.lines[:6]])
    np.testing.assert_allclose(curves[:, [1, 3, 4]], model.predict_proba(rows), atol=1e-12)


def test_links_side_by_side_or_together():
    model = ok.POM(link="probit").fit(*graded(noise=1))
    titles = [ax.get_title() for ax in plots.links(model)]
    assert titles == ["logit", "probit (this model)", "cloglog", "loglog", "cauchit"]
    at_zero = [line.get_ydata()[150] for line in plots.links(ax=style.new_axes()).lines]
    np.testing.assert_allclose(at_zero, [0.5, 0.5, 1 - np.exp(-1), np.exp(-1), 0.5])


def test_confusion_counts_true_classes_down():
    X, y = graded(noise=1)
    model = SVC().fit(X, y)
    expected = confusion_matrix(y, model.predict(X))
    ax = plots.confusion(model, X, y)
    assert {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts} == dict(
        np.ndenumerate(expected)
    )
    assert ax.yaxis_inverted()
    first = plots.confusion(model, X, y, normalize=True).texts[0]
    assert first.get_text() == f"{expected[0, 0] / 30:.0%}"


def test_members_are_chosen_by_number_or_name():
    model, X, y = fitted_stack([1, 2, 3])
    ax = plots.members(model, X, y, pair=("pom-2", 0))
    drawn = np.sort(ax.collections[0].get_offsets(), axis=0)
    np.testing.assert_allclose(drawn, np.sort(model.transform(X)[:, ::-1], axis=0))
    assert ax.get_xlabel() == "Projection of pom-2"
    with pytest.raises(ValueError, match="from 0 to 1 or by name: 'pom-1', 'pom-2'"):
        plots.members(model, X, y, pair=(0, 2))


def test_pcd_joins_each_row_to_its_neighbours():
    X, y = graded(30, 2)
    result = ok.pcd_projection(X, y)
    by_class, plane = plots.pcd(pd.DataFrame(X, columns=["$a$", "b"]), y)
    np.testing.assert_allclose(by_class.collections[0].get_offsets()[:, 0], result.z)
    lengths = [np.linalg.norm(a - b) for a, b in plane.collections[0].get_segments()]
    np.testing.assert_allclose(lengths, result.distances[result.neighbors >= 0])
    assert plane.get_xlabel() == r"\$a\$"


@pytest.fixture(scope="module")
def two_metrics():
    grid = {"svorim__C": [0.01, 1, 100], "svorim__gamma": [0.1, 10]}
    pipeline = make_pipeline(StandardScaler(), ok.SVORIM())
    return ok.OrdinalSearchCV(pipeline, grid, scoring=["amae", "accuracy"], cv=2).fit(*graded())


def test_a_search_has_a_panel_for_each_metric(two_metrics):
    errors, accuracies = plots.search(two_metrics)
    results = pd.DataFrame(two_metrics.cv_results_)
    for ax, name, sign in ((errors, "amae", -1), (accuracies, "accuracy", 1)):
        table = results.pivot_table(f"mean_test_{name}", "param_svorim__gamma", "param_svorim__C")
        np.testing.assert_allclose(ax.collections[0].get_array(), sign * table)
        assert (ax.get_xlabel(), ax.get_xscale(), ax.get_yscale()) == ("C", "log", "log")
    assert errors.patches[0].get_bbox().contains(*two_metrics.best_params_.values())
    assert f"Best AMAE: {-two_metrics.best_score_:.3f}" in errors.get_title()


def test_a_search_as_contours_or_along_one_parameter(two_metrics):
    ax = plots.search(two_metrics, kind="contour", ax=style.new_axes())
    assert ax.lines[0].get_xydata().tolist() == [list(two_metrics.best_params_.values())]
    line = plots.search(two_metrics, parameters="gamma", metrics="accuracy").lines[0]
    results = pd.DataFrame(two_metrics.cv_results_)
    best = results.groupby("param_svorim__gamma")["mean_test_accuracy"].max()
    np.testing.assert_allclose(line.get_ydata(), best)


def test_scikit_learns_searches():
    X, y = graded(noise=1)
    grid = {"link": ["logit", "probit"], "alpha": [0, 1]}
    search = GridSearchCV(ok.POM(), grid, scoring="neg_log_loss", cv=2)
    ax = plots.search(make_pipeline(StandardScaler(), search).fit(X, y))
    assert f"Best log_loss: {-search.best_score_:.3f}" in ax.get_title()
    spread = dict.fromkeys(["C", "gamma"], np.logspace(-2, 2, 1000))
    scattered = RandomizedSearchCV(SVC(), spread, n_iter=14, cv=2, random_state=0).fit(X, y)
    assert len(plots.search(scattered).collections[0].get_offsets()) == 14


def test_failed_cells_and_mixed_values():
    params = [{"gamma": g, "kind": k} for g in ("scale", 10, 0.5) for k in ("$a$", None)]
    ax = draw_search(style.new_axes(), params, [-1, -2, np.nan, -4, 0, -6], "mae", -1)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.5", "10", "scale"]
    assert [text.get_text() for text in ax.texts] == ["0.00", "6.00", "–", "4.00", "1.00", "2.00"]
    assert ax.get_title() == r"Best MAE: 0.000 at gamma = 0.5, kind = \$a\$"
    with pytest.raises(ValueError, match="varied no parameter"):
        draw_search(style.new_axes(), [{}], [np.nan], "mae", -1)


def test_mistakes_are_explained_before_a_figure_opens(two_metrics):
    X, y = graded(noise=1)
    pom = ok.POM().fit(X, y)
    for draw, message in [
        (lambda: plots.projection(SVC().fit(X, y), X, y), "SVC has no projection"),
        (lambda: plots.projection(pom, X, y, kind="pie"), "kind must be"),
        (lambda: plots.probabilities(two_metrics), "Wrap it in CalibratedOrdinal"),
        (lambda: plots.probabilities(ok.POM(nonproportional=[0]).fit(X, y)), "nonproportional"),
        (lambda: plots.members(pom, X, y), "POM has no members"),
        (lambda: plots.pcd(X, y, kind="neighbors"), "X has 3"),
        (lambda: plots.search(pom), "Give a fitted search"),
        (lambda: plots.search(two_metrics, metrics="mae"), "Did you mean 'amae'"),
        (lambda: plots.search(two_metrics, parameters="u"), "'u' must name one parameter"),
        (lambda: plots.links(ax=[style.new_axes()] * 2), "has 5 panel"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        plots.projection(ok.POM(), X, y)
    assert not plt.get_fignums()


def test_a_search_for_the_least_cost_shows_costs():
    scoring = ok.metrics.scorer("mean_cost", costs=1 - np.eye(3))
    search = ok.OrdinalSearchCV(ok.POM(), {"alpha": [0, 1]}, scoring=scoring).fit(*graded(noise=1))
    assert f"Best mean cost: {-search.best_score_:.3f}" in plots.search(search).get_title()
