import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.ratings import survey


@pytest.fixture(scope="module")
def fit():
    plt.switch_backend("agg")
    yield ok.regress("y ~ region * wait", survey(200), scale="sex")
    plt.close("all")


def test_effects_draw_the_probabilities_with_their_bands(fit):
    axes = fit.plot_effects("wait", by="region", cumulative=True)
    assert [ax.get_title() for ax in axes] == [f"region = {r}" for r in ("east", "North", "South")]
    x, drawn = axes[1].lines[0].get_data()
    table = fit.probabilities({"region": "North", "wait": x}).query("level == 'low'")
    assert_allclose(drawn, table.estimate)
    assert len(axes[1].collections) == 4
    assert axes[1].collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        table.upper.max()
    )


def test_coefficients_are_drawn_beside_their_names(fit):
    ax = fit.plot_coefficients()
    assert ax.get_yticklabels()[-1].get_text() == "scale: sex=male"
    assert_allclose(ax.lines[1].get_xdata()[:-1], np.exp(fit.coefficients.estimate))
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize("column", [None, "wait", "region"])
def test_residuals_are_drawn_twice(fit, column):
    left, right = fit.plot_residuals(column)
    assert_allclose(left.collections[0].get_offsets()[:, 1], fit.residuals())
    assert_allclose(right.collections[0].get_offsets()[:, 1], np.sort(fit.residuals()))
