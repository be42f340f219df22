"""Columns are judged by their values and by what is declared, and open questions come together."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ordinalkit as ok
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.features.kinds.multiple_response import option_matrix
from ordinalkit.features.kinds.numbering import ask_if_labels, behaves_as_labels
from ordinalkit.features.schema_inference import infer_schema

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 300
RNG = np.random.default_rng(0)
Z = RNG.normal(size=N)
Y = np.digitize(Z + RNG.normal(size=N), [-1, 0, 1])
AGES = RNG.integers(18, 80, N)
OPTIONS = ["Bike", "Bus", "Car", "On foot", "Train"]
TICKS = RNG.random((N, len(OPTIONS))) < 0.4
TICKS[~TICKS.any(axis=1), 0] = True
WORDS = ["Great", "Poor", "Battery", "Works", "Well", "Never", "Again", "Price", "The", "For", "Is"]
PEOPLE = [f"Given{i} Family{j}" for i, j in RNG.integers(0, 200, (N, 2))]


def drawn(values):
    return RNG.choice(np.array(values, dtype=object), N)


def ticked(separator):
    return [separator.join(np.compress(row, OPTIONS)) for row in TICKS]


def with_cells(values, cells):
    return [*cells, *map(str, values[len(cells) :])]


def judged(columns, schema=None, ask=True, **options):
    table = Table(pd.DataFrame(columns), ReadOptions(schema=schema))
    return table, *infer_schema(table, list(table.columns), ask=ask, **options)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("grade", drawn(["K", *"12345678"]), "category"),
        ("children", drawn(["0", "1", "2", "3+"]), "ordered category"),
        ("staff", drawn(["1", "2-10", "11-100"]), "ordered category"),
        ("family", drawn([*map(str, range(100, 150)), "136A", "140B"]), "entity"),
        ("userId", RNG.integers(1, 90, N), "entity"),
        ("userId", pd.Categorical(RNG.integers(1, 90, N)), "entity"),
        ("id", pd.Categorical(np.arange(N)), "entity"),
        ("category_id", RNG.integers(1, 16, N), "category"),
        ("rater", RNG.integers(801, 853, N), "entity"),
        ("school", RNG.binomial(18, 0.6, N), "number"),
        ("YearsAtCompany", RNG.integers(0, 35, N), "number"),
        ("people_in_household", RNG.integers(1, 14, N), "number"),
        ("address", drawn([f"{i} High Street" for i in range(60)]), "entity"),
        ("load_kg", 100 + 5 * np.arange(N), "number"),
        ("lines_of_code", RNG.choice(np.arange(10, 3000), N, replace=False), "number"),
        ("price index", 100 + RNG.permutation(N), "number"),
        ("wealth", 1 + RNG.permutation(N), "number"),
        ("entry", 1 + np.arange(N), "identifier"),
        ("Sample No", 7 + RNG.permutation(2 * N)[:N], "identifier"),
        ("review", [" ".join(RNG.choice(WORDS, RNG.integers(3, 7))) for _ in Z], "text"),
        ("who", PEOPLE, "identifier"),
        ("travel", ticked(";"), "multiple response"),
        ("travel", ticked("|"), "multiple response"),
        ("travel", ticked(", "), "multiple response"),
        ("q", [",".join(map(str, np.flatnonzero(row) + 1)) for row in TICKS], "multiple response"),
        ("place", drawn(["Paris, France", "Lyon, France", "Rome, Italy", "Italy"]), "category"),
        ("item", drawn(["red, big", "red, wide", "blue, big", "blue, wide"]), "category"),
    ],
)
def test_the_kind_follows_the_values_and_says_why(name, cells, kind):
    table, schema, _ = judged({"z": Z, name: cells})
    assert schema[name].kind == kind
    assert (schema[name].left_out is None) == (kind != "identifier")
    assert table.evidence[name]


def test_numbers_that_may_equally_count_the_rows_are_a_question():
    columns = {"load_kg": 150 + np.arange(N), "z": Z}
    with pytest.raises(OpenQuestions, match="may be a quantity") as asked:
        judged(columns)
    for answer in asked.value.questions[0].answers:
        schema = judged(columns, {"load_kg": answer.settings})[1]
        assert schema["load_kg"].kind == answer.settings["kind"]


def test_one_message_has_every_stray_cell_and_its_answers_work():
    columns = {
        "age": with_cells(AGES, ["31 years", "about 40", "old enough"]),
        "share": with_cells(AGES, ["12%"]),
        "unused": with_cells(AGES, ["tall"]),
    }
    schema = {"unused": {"used": False}}
    table, _, values = judged(columns, schema, ask=False)
    assert [question.column for question in table.questions] == ["age", "share"]
    assert values["age"].isna().sum() == 3
    for read in (table.ask_questions, lambda: ok.read_table(pd.DataFrame(columns), schema=schema)):
        with pytest.raises(OpenQuestions, match=r"(?s)31 years.*about 40.*old enough.*unit"):
            read()
    answers = {question.column: question.answers[0].settings for question in table.questions}
    assert_array_equal(judged(columns, schema | answers)[2]["age"][:4], [31, 40, np.nan, AGES[3]])


def test_an_ambiguous_decimal_mark_is_a_question(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n1.250;x\n2.500;y\n3.750;x\n")
    infer_schema(table := Table(path), ["a"], ask=False)
    assert "could be 1.25 or 1250" in str(table.questions[0])


def test_declarations_stand_and_arguments_override_them():
    columns = {"id": np.arange(N), "z": Z, "code": Y, "size": drawn(["b", "c", "a"])}
    columns["lists"] = ticked("/")
    declared = {
        "id": {"used": True},
        "z": {"used": False},
        "code": {"kind": "category", "levels": [2]},
        "size": {"levels": ["c", "a", "b"]},
        "lists": {"separator": "/"},
    }
    schema = judged(columns, declared)[1]
    assert list(schema.left_out) == ["z"]
    assert schema["code"].levels == ["2", "0", "1", "3"]
    assert (schema["size"].kind, schema["size"].levels) == ("ordered category", ["c", "a", "b"])
    assert schema["lists"].levels == OPTIONS
    schema = judged(columns, declared, kinds={"code": "number"}, wanted=["z"])[1]
    assert (schema["code"].kind, schema.left_out) == ("number", {})

    frame = ok.read_table(pd.DataFrame(columns), schema=declared)
    assert "z" not in frame
    assert frame["size"].dtype == pd.CategoricalDtype(["c", "a", "b"], ordered=True)
    assert frame["code"].tolist() == list(map(str, Y))
    with pytest.raises(OpenQuestions, match="'b', which its levels do not list"):
        judged(columns, {"size": {"levels": ["c", "a"]}})


def test_each_option_is_a_feature():
    X = pd.DataFrame({"travel": ticked("; ")})
    _, schema, values = judged(X)
    assert_array_equal(option_matrix(values["travel"], schema["travel"].levels, ";"), TICKS)
    prepare = pickle.loads(pickle.dumps(ok.PrepareColumns().fit(X)))
    assert_array_equal(prepare.transform(X), TICKS)
    new = prepare.transform(pd.DataFrame({"travel": ["train;bike;Boat"]}))
    assert new.columns[new.iloc[0] == 1].tolist() == ["travel=Bike", "travel=Train"]


@pytest.mark.parametrize("n_patients", [20, 120])
@pytest.mark.parametrize(("y", "baseline"), [(Y, False), (Y, True), (None, False)])
def test_an_entity_is_learnt_but_never_listed(n_patients, y, baseline):
    codes = np.arange(N) % n_patients
    X = pd.DataFrame({"patient": [f"PX{code:03}" for code in codes]})
    stored = pickle.dumps(ok.PrepareColumns(baseline=baseline).fit(X, y))
    assert b"PX0" not in stored
    features = pickle.loads(stored).transform(X).to_numpy()
    assert_array_equal(features[:n_patients], features[n_patients : 2 * n_patients])
    assert len(np.unique(features, axis=0)) > 5


@pytest.mark.parametrize("n_filled", [1, 3, 7])
def test_the_remarks_of_a_few_rows_are_not_stored(n_filled):
    remarks = [f"ring Mrs Secret{i} about the bill" for i in range(n_filled)]
    X = pd.DataFrame({"z": Z, "remarks": remarks + [None] * (N - n_filled)})
    stored = pickle.dumps(ok.PrepareColumns().fit(X, Y)).lower()
    assert b"secret0" not in stored


def test_an_ordered_level_of_one_row_keeps_its_place_and_is_not_stored():
    levels = ["early", "middle", "late", "terminal"]
    stage = pd.Categorical.from_codes([3, *(Y[1:] % 3)], levels, ordered=True)
    X = pd.DataFrame({"stage": stage})
    stored = pickle.dumps(ok.PrepareColumns(selective=True, standardize=False).fit(X))
    assert b"terminal" not in stored
    assert_array_equal(pickle.loads(stored).transform(X)["stage"], stage.codes)


def test_numbers_behave_as_labels_only_if_neighbours_differ():
    rng = np.random.default_rng(1)
    codes, noise = rng.integers(0, 52, 1500), rng.logistic(size=1500)

    def ranks(effects):
        return np.digitize(effects + noise, [-1, 0, 1])

    values, of_raters = 801.0 + codes, ranks(rng.normal(size=52)[codes])
    for smooth in 0 * codes, codes / 10 - 2, 2 * np.sin(codes / 3), 3.0 * (codes > 30):
        assert not behaves_as_labels(values, ranks(smooth))
    assert not behaves_as_labels(values, of_raters, groups=codes)
    for schema, n_questions in (None, 1), ({"r": {"kind": "number"}}, 0):
        table = Table(pd.DataFrame({"r": values}), ReadOptions(schema=schema))
        ask_if_labels(table, "r", values, of_raters)
        assert len(table.questions) == n_questions


COLUMNS = [
    Z,
    AGES,
    np.arange(N) // 5,
    100 + 5 * np.arange(N),
    drawn(["K", *"123"]),
    drawn([f"S{i}" for i in range(40)]),
    drawn(["North", "South", "East"]),
    ticked(";"),
]
NAMES = ["a", "YearsAtCompany", "age_child", "lines_of_code", "price index", "email", "Größe"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(range(len(COLUMNS))), st.sampled_from(NAMES), st.integers(0, 99))
def test_neither_a_name_nor_the_order_of_rows_changes_the_features(place, name, seed):
    cells, order = np.asarray(COLUMNS[place]), np.random.default_rng(seed).permutation(N)
    expected = ok.PrepareColumns().fit_transform(pd.DataFrame({"v": cells}))
    found = ok.PrepareColumns().fit_transform(pd.DataFrame({name: cells[order]}))
    assert expected.shape[1] > 0
    assert_allclose(found, expected.to_numpy()[order], atol=1e-12)


def test_a_carriage_return_ends_a_line_only_between_whole_rows(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(b"a,b,c\n1,one\rtwo,2\n3,x,4\r5,y,6\n")
    assert ok.read_table(path)["b"].tolist() == ["one two", "x", "y"]


def test_repeating_cells_that_only_look_like_times_are_categories():
    assert judged({"lines": drawn(["1:5", "6:10", "11:15", "16:20"])})[1].left_out == {}


@pytest.mark.slow
def test_a_comparison_reports_each_option_and_no_rare_value(tmp_path):
    remarks = ["Zebedee is unwell", "call Quentin back", "Xavier complained"] + [None] * (N - 3)
    table = pd.DataFrame({"z": Z, "travel": ticked(";"), "remarks": remarks, "y": Y})
    table["view"] = ["Strongly agree", *drawn(["Disagree", "Neutral", "Agree"])[1:]]
    ok.compare(table, target="y", models="pom", folds=3, n_jobs=1).save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Bike ticked" in page
    assert "Zebedee" not in page
    assert "Strongly agree" not in page
