"""What the forest and the boosted trees share."""

import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.every_model import make
from tests.problems import graded

X, y = graded(200)
both = pytest.mark.parametrize("name", ["forest", "boosting"])


@both
def test_a_blank_can_mean_something(name):
    blanked = np.where((y == 2)[:, None], np.nan, np.random.default_rng(0).normal(size=(200, 1)))
    assert make(name).fit(blanked, y).predict([[np.nan]]) == [2]


@both
@pytest.mark.parametrize(("unit", "offset"), [(2.0**-60, 0), (2.0**140, 0), (1, 2.0**40)])
def test_units_that_float32_lacks_change_nothing(name, unit, offset):
    whole = np.round(8 * X)
    raw = whole * unit + offset
    expected = make(name).fit(whole, y).predict_proba(whole)
    assert_allclose(make(name).fit(raw, y).predict_proba(raw), expected)


@pytest.mark.parametrize("name", ["forest", "boosting", "auto"])
def test_a_table_of_counts_gives_its_shares(name):
    counts = np.array([[292, 88, 20], [108, 184, 108], [20, 88, 292]])
    x, levels = np.divmod(np.arange(9), 3)
    settings = {"members": ["forest", "pom"]} if name == "auto" else {"n_estimators": 40}
    model = make(name, **settings).fit(x[:, None], levels, counts.ravel())
    assert_allclose(model.predict_proba([[0], [1], [2]]), counts / 400, atol=0.03)


@both
def test_a_file_holds_nothing_of_the_library_that_grew_the_trees(name, tmp_path):
    ok.save(make(name).fit(X, y), tmp_path / "model.skops")
    schema = zipfile.ZipFile(tmp_path / "model.skops").read("schema.json").decode()
    assert "trees_" in schema
    assert "sklearn.tree" not in schema
    assert "lightgbm" not in schema


DAMAGE = {
    "a feature past the last": lambda t: {"feature": t["feature"] + 3},
    "a negative feature": lambda t: {"feature": t["feature"] - 3},
    "a loop": lambda t: {"children": np.minimum(t["children"], 0)},
    "a child past the last": lambda t: {"children": np.abs(t["children"]) * 1000},
    "a root past the last": lambda t: {"roots": t["roots"] + len(t["feature"])},
    "no tree": lambda t: {"roots": t["roots"][:0]},
    "too few leaves": lambda t: {"values": t["values"][:-1]},
    "too many outputs": lambda t: {"values": np.tile(t["values"], 2)},
    "too few thresholds": lambda t: {"threshold": t["threshold"][:-1]},
    "another type": lambda t: {"children": t["children"].astype(float)},
    "no array": lambda t: {"blank_left": None},
}


@both
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_trees_are_refused_on_loading(name, damage):
    model = make(name).fit(X, y)
    model.trees_ |= DAMAGE[damage](model.trees_)
    with pytest.raises(ValueError, match="trees are inconsistent"):
        pickle.loads(pickle.dumps(model))


@both
def test_a_damaged_model_file_is_called_damaged(name, tmp_path, monkeypatch):
    model = make(name).fit(X, y)
    model.trees_["feature"][0] = 3
    with monkeypatch.context() as patch:
        patch.setattr("ordinalkit.solvers.trees.packed.check_trees", lambda *_: None)
        ok.save(model, tmp_path / "model.skops")
    with pytest.raises(ValueError, match=r"damaged.*trees are inconsistent"):
        ok.load(tmp_path / "model.skops")
