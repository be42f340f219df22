"""Dicts give what a frame of them gives."""

import copy
import datetime
import gc
import pickle
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

import ordinalkit as ok
from tests.serving_tables import SCHEMA, new_rows, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ODD_CELLS = {
    "age": ["41", "41.5", " 41 ", "89 or older", -99, "-99", "Don't know", "", 10_000, True],
    "income": ["1,5", "$1,250.50", np.float32(0.1), float(np.float32(0.1)), np.int64(3), pd.NA],
    "site": ["north ", "SOUTH", "Nord", "Withheld", "Don't know", "east", "", "n/a", 7, None],
    "mood": ["agree", "Strongly agree", "Refused"],
    "member": [None, "YES", "no", 0, False, "maybe"],
    "user": ["person 3", "PERSON  3", "Nobody", 3, "NA"],
    "seen": [
        "2021-03-04",
        "2021-03-04T05:06:07",
        "2021-03-04T23:30:00+05:30",
        "4 March 2021",
        datetime.date(2021, 3, 4),
        datetime.datetime(2021, 3, 4, 5, 6),
        pd.Timestamp("2021-03-04 22:00", tz="America/New_York"),
        pd.NaT,
    ],
    "uses": ["bike;BUS", "Tram", "Bus; Tram", "-", None],
}


@pytest.fixture(scope="module")
def auto():
    members = ["pom", "gaussian-process", "extra-trees"]
    return ok.AutoOrdinal(members=members, cv=3, schema=SCHEMA).fit(*table())


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    X, y = table()
    path = tmp_path_factory.mktemp("models") / "model.skops"
    ok.fit_table(X.assign(y=y), model="pom", settings={"alpha": 1.0}, schema=SCHEMA).save(path)
    return ok.load(path)


@pytest.fixture(params=["auto", "loaded"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def row():
    return table()[0].dropna().iloc[0].to_dict()


def with_notes(method, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return method(X), [str(each.message) for each in caught]


@pytest.mark.slow
def test_a_list_and_each_of_its_rows_give_what_the_frame_gives(model):
    X = new_rows()
    records = X.to_dict("records")
    for method in (model.predict, model.predict_interval):
        assert_array_equal(method(records), method(X))
        assert_array_equal(np.concatenate([method(each) for each in records]), method(X))
    assert_allclose(model.predict_proba(records * 5), np.tile(model.predict_proba(X), (5, 1)))
    options = {"coverage": 0.6}
    assert_array_equal(model.predict_interval(records, **options), model.predict_interval(X, 0.6))


@pytest.mark.slow
@pytest.mark.parametrize("column", ODD_CELLS)
def test_an_unusual_cell_gives_the_probabilities_and_the_notes_of_a_frame(model, row, column):
    for cell in ODD_CELLS[column] * 2:  # the second time, it is remembered
        record = row | {column: cell}
        expected, notes = with_notes(model.predict_proba, pd.DataFrame([record]))
        found, own_notes = with_notes(model.predict_proba, record)
        assert_allclose(found, expected, atol=1e-12, err_msg=repr(cell))
        assert own_notes == notes


@pytest.mark.slow
def test_no_frame_is_made_on_the_way(model, row, monkeypatch):
    model.predict(row)
    monkeypatch.setattr(pd.DataFrame, "__init__", None)
    odd = {"site": "Nord", "plan": "unheard of", "age": "89 or older", "member": "No"}
    assert model.predict([row, row | odd]).shape == (2,)


def test_an_absent_key_is_a_blank_with_a_note(loaded, row):
    expected = loaded.predict_proba(row | {"age": None, "site": None})
    del row["age"], row["site"]
    with pytest.warns(UserWarning, match="lacks the keys .*age.*site.* counts as a blank"):
        assert_array_equal(loaded.predict_proba(row), expected)


def test_keys_are_matched_as_columns_are_and_others_are_ignored(loaded, row):
    respelt = {name.upper(): cell for name, cell in row.items()} | {"note": [1, 2]}
    found, notes = with_notes(loaded.predict_proba, respelt)
    assert_array_equal(found, loaded.predict_proba(row))
    assert not notes


def test_bad_rows_are_refused(loaded, row):
    with pytest.raises(ValueError, match=r"Row 2 has none of the model's columns.*'colour'"):
        loaded.predict([row, {"colour": "red"}])
    with pytest.raises(ValueError, match="It is empty"):
        loaded.predict({})
    with pytest.raises(ValueError, match="Row 2 is a list"):
        loaded.predict([row, [1, 2]])
    with pytest.raises(ValueError, match="a dict is one row"):
        loaded.predict(table()[0].to_dict("list"))
    with pytest.raises(ValueError, match="'old' in the column 'age', which is not a number"):
        loaded.predict(row | {"age": "old"})


def test_a_loaded_pipeline_has_the_intervals_of_its_file(loaded):
    X = new_rows()
    expected = ok.predict_table(loaded, X, coverage=0.8).table[["interval_lower", "interval_upper"]]
    assert_array_equal(loaded.predict_interval(X.to_dict("records"), 0.8), expected)
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict_interval(X, 0.8), expected)
    assert type(clone(loaded)) is Pipeline


@pytest.mark.slow
def test_threads_get_the_answers_of_one_thread(auto):
    records = new_rows().to_dict("records") * 4
    expected, fresh = auto.predict_proba(records), copy.copy(auto)  # whose graph they race to make
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda r: (fresh.predict_proba(r), fresh.predict(r)), records))
    assert_allclose(np.vstack([each[0] for each in found]), expected, atol=1e-12)
    assert_array_equal(np.concatenate([each[1] for each in found]), auto.predict(records))


def test_a_new_fit_or_parameter_gets_a_new_graph_and_no_graph_keeps_a_model_alive(loaded):
    model, (X, y) = copy.deepcopy(loaded), table(seed=2)
    records = X.to_dict("records")
    before = model.predict(records)
    model.set_params(model__decision=[[0, 1, 1], [1, 0, 1], [50, 50, 0]])
    assert_array_equal(model.predict(records), model.predict(X))
    assert np.any(model.predict(records) != before)
    assert_allclose(model.fit(X, y).predict_proba(records), model.predict_proba(X))
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_models_without_a_graph_take_dicts_through_a_frame(row):
    X, y = table(150)
    words = np.array(["good food and quick service", "the room was cold", "nothing to add here"])
    X["remark"] = [f"{words[k]} on visit {i}" for i, k in enumerate(y.cat.codes)]
    prepare = ok.PrepareColumns(kinds={"remark": "text"})
    with_text = make_pipeline(prepare, ok.POM(alpha=1.0)).fit(X, y)
    with pytest.warns(UserWarning, match="lacks the keys 'remark'"):
        found = with_text.predict_proba(row)
    assert_allclose(found, with_text.predict_proba(pd.DataFrame([row | {"remark": None}])))
    bare = ok.POM().fit(X[["income"]], y)
    assert_allclose(bare.predict_proba(row), bare.predict_proba(pd.DataFrame([row])[["income"]]))


def test_the_models_of_fit_and_regress_make_no_frame(row, monkeypatch):
    X, y = table(150)
    data = X.assign(y=y)
    fitted = ok.fit_table(data, model="pom", settings={"alpha": 1.0}).model
    regression = ok.regress("y ~ rcs(age, 3) + site", data).model
    expected = [each.predict_interval(pd.DataFrame([row])) for each in (fitted, regression)]
    with pytest.raises(ValueError, match="have a blank"):
        regression.predict({"site": "west"})
    fitted.predict_interval(row)
    monkeypatch.setattr(pd.DataFrame, "__init__", None)
    assert_array_equal([each.predict_interval(row) for each in (fitted, regression)], expected)
