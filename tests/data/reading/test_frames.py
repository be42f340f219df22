import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ordinalkit.data.problem import open_table
from ordinalkit.data.schema import Schema
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.prediction.column_roles import assign_roles, load_problem
from tests.data.surveys import ORDER, survey, write


def as_kind(frame, kind):
    if kind != "polars":
        return frame if kind == "pandas" else pa.Table.from_pandas(frame)
    pl = pytest.importorskip("polars")
    ordered = [name for name in frame if getattr(frame[name].dtype, "ordered", False)]
    enums = {name: pl.Enum(list(frame[name].cat.categories)) for name in ordered}
    return pl.from_pandas(frame).cast(dict.fromkeys(ordered, pl.String)).cast(enums)


KINDS = pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])


@KINDS
def test_a_frame_poses_the_problem_that_its_file_does(kind, tmp_path):
    expected = load_problem(write(tmp_path, survey()), order=ORDER)
    frame = survey().astype(
        {"satisfaction": pd.CategoricalDtype(ORDER, True), "age": "Int64", "visit": "datetime64[s]"}
    )
    problem = load_problem(as_kind(frame, kind))
    pd.testing.assert_frame_equal(problem.X, expected.X, check_exact=True)
    pd.testing.assert_series_equal(problem.y, expected.y)
    assert (problem.name, problem.left_out) == ("the table", expected.left_out)


@KINDS
def test_types_decide_how_a_column_is_read(kind):
    frame = pd.DataFrame(
        {
            "dose": pd.Categorical(["b", "c", None, "b"] * 2, ["c", "a", "b"], ordered=True),
            "gene": pd.Categorical(["aa", "AA", "Aa", "AB"] * 2, ["aa", "AA", "Aa", "AB"]),
            "ward": pd.Categorical(["3", "1", "3", "1"] * 2, ["3", "1"]),
            "smokes": pd.array([True, None, False, True] * 2, "boolean"),
            "code": pd.array([10**17 + 1, 10**17 + 2, None, 10**17 + 1] * 2, "Int64"),
            "cured": [True, False] * 4,
        }
    )
    problem = load_problem(as_kind(frame, kind))
    assert {name: (list(v.cat.categories), v.cat.ordered) for name, v in problem.X.items()} == {
        "dose": (["c", "a", "b"], True),
        "gene": (["aa", "AA", "Aa", "AB"], False),
        "ward": (["3", "1"], False),
        "smokes": (["False", "True"], False),
        "code": (["100000000000000001", "100000000000000002"], False),
    }
    assert problem.y.tolist() == frame.cured.tolist()


def test_an_unordered_categorical_gives_its_levels_but_no_scale():
    frame = survey().astype({"satisfaction": "category", "pain": "category"})
    assert list(load_problem(frame, order=ORDER).X.pain.cat.categories) == [
        "Mild",
        "None",
        "Severe",
    ]
    with pytest.raises(ValueError, match="order is unknown"):
        load_problem(frame)


def test_names_that_are_not_text_and_columns_that_nobody_asks_for():
    frame = pd.DataFrame({0: [1, 2, 1, 2], 1: [0.5, 1, 2, 3], 2: [[], [1], {}, None]})
    table = open_table(frame)
    problem = assign_roles(table, target=0, features=[1])
    assert (problem.target, list(problem.X)) == ("0", ["1"])
    assert "series" not in vars(table.columns["2"])
    assert "text" not in vars(table.columns["1"])
    assert list(load_problem(frame, target=0).X) == ["1", "2"]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (np.eye(3), TypeError, "data frame; got ndarray"),
        (pd.DataFrame({"x": []}), ValueError, "0 rows"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), ValueError, "several columns named 'x'"),
        (pd.DataFrame({"x": [1, np.inf, 2], "y": [1, 2, 1]}), ValueError, "Row 2 has 'inf'"),
    ],
)
def test_what_is_not_a_usable_frame(source, error, message):
    with pytest.raises(error, match=message):
        load_problem(source)


@pytest.mark.parametrize("saved", [False, True])
def test_missing_codes_are_remembered(saved, tmp_path):
    frame = pd.DataFrame(
        {"x": [1.5, -99, 9, 4], "z": ["1", "don’t know", "9", "3"], "y": [1, 2, 9, 1]}
    )
    source = write(tmp_path, frame) if saved else frame
    problem = load_problem(source, missing={None: [-99, "Don't know"], "Y": 9})
    np.testing.assert_array_equal(problem.X, [[1.5, 1], [np.nan, np.nan], [4, 3]])
    later = open_table(source)
    schema = Schema.from_plain(json.loads(json.dumps(Schema.carried_by(problem.X).to_plain())))
    np.testing.assert_array_equal(read_by_schema(later, schema).x, [1.5, np.nan, 9, 4])
