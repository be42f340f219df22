import io
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from ordinalkit.plots import fonts
from tests.data.surveys import ORDER, survey
from tests.problems import graded


@pytest.fixture(autouse=True)
def _close():
    yield
    plt.close("all")


def test_a_true_model_lies_on_the_diagonal_and_an_overconfident_one_does_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 1))
    y = np.array(ORDER)[np.digitize(2 * X[:, 0] + rng.logistic(size=len(X)), [-1, 1])]
    model, gaps = ok.POM(order=ORDER).fit(X, y), []
    for rows in X, 3 * X:
        _, *lines = ok.plots.calibration(model, rows, y).lines
        assert len(lines) == 2
        gaps.append(max(np.abs(np.diff(line.get_xydata())).max() for line in lines))
    assert gaps[0] < 0.03 < 0.15 < gaps[1]


def test_calibration_counts_weights_as_rows():
    X, y = graded(500, noise=1)
    model, weights = ok.POM().fit(X, y), np.arange(500) % 3 + 1
    weighted = ok.plots.calibration(model, X, y, sample_weight=weights)
    repeated = ok.plots.calibration(model, X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.lines[1].get_xydata(), repeated.lines[1].get_xydata())


def test_partial_dependence_agrees_with_scikit_learn():
    table = survey(90).dropna()
    X = table[["income", "region"]]
    model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1, order=ORDER))
    model.fit(X, table.satisfaction)
    area, bars = ok.plots.partial_dependence(model, X, ["income", "region"])
    in_rank_order = [model.classes_.tolist().index(level) for level in ORDER]
    expected = inspection.partial_dependence(model, X, ["region"], categorical_features=["region"])
    heights = np.reshape([bar.get_height() for bar in bars.patches], (3, 3))
    np.testing.assert_allclose(heights, expected["average"][in_rank_order])
    assert [label.get_text()[:4] for label in bars.get_xticklabels()] == ["East", "Nort", "Île "]
    income, lowest = max(area.collections[0].get_paths()[0].vertices, key=lambda point: point[1])
    assert lowest == pytest.approx(model.predict_proba(X.assign(income=income))[:, 1].mean())


def test_arrays_and_check_boxes():
    X, y = graded()
    assert ok.plots.partial_dependence(ok.POM(alpha=1).fit(X, y), X, 1).get_xlabel() == "x1"
    table = pd.DataFrame({"box": np.where(X[:, 0] > 0, "ticked", None)})
    model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1)).fit(table, y)
    ticks = ok.plots.partial_dependence(model, table, "box").get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["(blank)", "ticked"]


def test_refusals():
    X, y = graded()
    with pytest.raises(ValueError, match="CalibratedOrdinal"):
        ok.plots.calibration(ok.KDLOR().fit(X, y), X, y)
    table = pd.DataFrame(X, columns=["age", "dose", "wait"])
    with pytest.raises(ValueError, match="Did you mean 'dose'"):
        ok.plots.partial_dependence(ok.POM(alpha=1).fit(table, y), table, "dos")
    assert not plt.get_fignums()


@pytest.mark.parametrize("labels", ["低中高", "ⓁⓂⒽ", "\U0010fffa\U0010fffb\U00016fe1"])
def test_other_scripts_get_a_font_that_has_them_or_one_note(labels):
    X, y = graded()
    y = np.array(list(labels))[y]
    model = ok.POM(alpha=1, order=list(labels)).fit(X, y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ok.plots.confusion(model, X, y).figure.savefig(io.BytesIO())
    lacking = fonts._covering(frozenset(ord(c) for c in labels if c.isprintable()))[1]
    assert [str(w.message)[:17] for w in caught] == ["No installed font"] * bool(lacking)
