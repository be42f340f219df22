"""The bundle travels with its model, and never outlives the fit that it describes."""

import copy
import json
import pickle
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import ordinalkit as ok
from ordinalkit.persistence.bundle import unbundled
from ordinalkit.workflows.fit.result import TableFit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(seed, n_rows=120):
    random = np.random.default_rng(seed)
    x = random.normal(size=n_rows)
    return pd.DataFrame(
        {
            "x": x,
            "kind": random.choice(["a", "b"], n_rows),
            "ward": [f"ward{number}" for number in random.integers(20, size=n_rows)],
            "y": np.digitize(x + random.normal(size=n_rows), [-0.7, 0.7]),
        }
    )


ROWS, NEW = table(0), table(1)


def fitted(model="pom", **options):
    return ok.fit_table(ROWS, "y", model=model, drop="ward", n_jobs=1, **options)


def assert_same_predictions(model, path):
    found, expected = (ok.predict_table(each, NEW, coverage=0.9) for each in (model, path))
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert found.scores == expected.scores
    assert "coverage" in found.scores


@pytest.mark.parametrize("name", ["pom", "svorlin"])
def test_a_model_in_memory_predicts_as_its_file(name, tmp_path):
    fit, path = fitted(name), tmp_path / "model.skops"
    pickled = pickle.loads(pickle.dumps(fit.model))
    joblib.dump(fit.model, tmp_path / "dump")
    fit.save(path)
    ok.save(ok.load(path), again := tmp_path / "again.skops")
    dumped = joblib.load(tmp_path / "dump")
    for model in fit.model, pickled, dumped, copy.deepcopy(fit.model), ok.load(path), again:
        assert_same_predictions(model, path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pom", "forest", "boosting", "svmop"])
def test_the_best_model_of_a_comparison_predicts_as_its_file(name, tmp_path):
    words = np.array(["bad and slow", "fine but slow", "good and quick"])
    rows = ROWS.assign(remark=[f"it was {words[y]} on day {i}" for i, y in enumerate(ROWS.y)])
    best = ok.compare(rows, "y", models=[name], drop="ward", folds=2, n_jobs=1).best_model
    ok.save(best, path := tmp_path / "model.skops")
    expected = ok.predict_table(path, rows, coverage=0.9).table
    for model in best, best, pickle.loads(pickle.dumps(best)):  # predicting may fill caches
        pd.testing.assert_frame_equal(ok.predict_table(model, rows, coverage=0.9).table, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda model, X: clone(model).fit(X, NEW.y),
        lambda model, X: model.fit(X, NEW.y),
        lambda model, X: model[-1].fit(model[0].transform(X), NEW.y) and model,
        lambda model, X: model[0].fit(X) and model,
        lambda model, X: model.set_params(model__decision="mode"),
    ],
)
def test_a_changed_model_has_no_stale_bundle(change, tmp_path):
    model = change(fitted().model, NEW[["x", "kind"]])
    ok.save(model, path := tmp_path / "model.skops")
    for each in model, path:
        with pytest.raises(ValueError, match="calibrated on held-out rows"):
            ok.predict_table(each, NEW, coverage=0.9)


def test_intervals_are_calibrated_only_on_demand_and_once(monkeypatch):
    calls, calibrate = [], TableFit._calibrate
    monkeypatch.setattr(TableFit, "_calibrate", lambda fit: calls.append(1) or calibrate(fit))
    model = fitted().model.set_params(verbose=False)
    ok.predict_table(model, NEW)
    assert not calls
    for coverage in 0.8, 0.9:
        ok.predict_table(model, NEW, coverage=coverage)
    assert len(calls) == 1


def test_neither_a_pickle_nor_a_file_holds_rows_or_unused_columns(tmp_path):
    fit = fitted("svorlin", group="ward")
    fit.save(path := tmp_path / "model.skops")
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    for content in stored, pickle.dumps(fit.model):
        assert b"ward" not in content
        assert sum(value.tobytes() in content for value in ROWS.x.to_numpy()) <= 2  # its range


def test_the_recipe_fits_the_same_model_again(tmp_path):
    fit = fitted("svorlin", grid={"C": [0.1, 3.0]}, metric="qwk", folds=3)
    fit.save(path := tmp_path / "model.skops")
    bundle = unbundled(ok.load(path))[1]
    names = "model", "settings", "grid", "metric", "search", "folds", "random_state", "features"
    again = ok.fit_table(ROWS, bundle.target.name, **{k: getattr(bundle.recipe, k) for k in names})
    np.testing.assert_array_equal(again.model[-1].coef_, fit.model[-1].coef_)


def test_the_recipe_names_the_settings_that_json_would_change():
    bundle = unbundled(fitted(settings={"class_weight": {0: 2, 1: 1, 2: 1}, "alpha": 1}).model)[1]
    recipe = json.loads(json.dumps(bundle.to_plain()))["recipe"]
    assert (recipe["settings"], recipe["not_plain"]) == ({"alpha": 1}, ["class_weight"])
