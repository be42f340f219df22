import shlex

import numpy as np
import pandas as pd
import pytest

from ordinalkit import datasets, metrics
from ordinalkit.cli.options import split
from ordinalkit.core.arguments import as_flag, spell
from ordinalkit.prediction.column_roles import load_problem
from tests.data.surveys import ORDER, survey, write


def problem_of(folder, table, **options):
    return load_problem(write(folder, pd.DataFrame(table)), **options)


def with_labels(folder, labels, **options):
    return problem_of(folder, {"x": np.sqrt(np.arange(len(labels))), "y": labels}, **options)


def test_unusable_columns_are_left_out_with_their_reasons(tmp_path):
    table = survey().assign(
        comment=[f"it was fine on day {i}" for i in range(60)],
        email=[f"person{i}@example.org" for i in range(60)],
        respondent=np.arange(60) * 7 + 100,
        birth_date=np.arange(60) * 91 + 25000,
        country="Spain",
        nothing=np.nan,
        store_id=np.resize([7, 30, 12], 60),
    )
    problem = problem_of(tmp_path, table, target="Satisfaction ", order=ORDER)
    kept = ["visit", "age", "income", "region", "pain", "comment", "birth_date", "store_id"]
    assert list(problem.X) == kept
    assert problem.X.store_id.cat.categories.tolist() == ["7", "12", "30"]
    assert "None" in problem.X.pain.cat.categories
    assert problem.left_out == {
        "id": "an identifier",
        "email": "an identifier",
        "respondent": "an identifier",
        "country": "the same in every row",
        "nothing": "empty",
    }
    assert "'nothing' (empty)" in " ".join(problem.notices)


def test_a_folder_is_not_a_table(tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        load_problem(tmp_path)


def test_options_choose_the_columns(tmp_path):
    table = survey().astype({"income": object})
    table.loc[3, "income"] = "a lot"
    dropped = problem_of(
        tmp_path, table, order=ORDER, drop=["INCOME", "visit"], categorical=["age"]
    )
    assert dropped.X.dtypes.astype(str).to_dict() == dict.fromkeys(
        ["age", "region", "pain"], "category"
    )
    assert list(problem_of(tmp_path, table, order=ORDER, features=["pain", "id"]).X) == [
        "pain",
        "id",
    ]


def test_rows_with_no_label_or_weight_are_dropped_and_counted(tmp_path):
    table = {
        "x": [1.5, 2, 3, 4, 5, 6],
        "w": [1, 2, None, 0, 3, 1],
        "g": ["a", "b", "b", "b", "A ", None],
        "y": ["low", "HIGH", "n/a", "low", "high", "low"],
    }
    problem = problem_of(tmp_path, table, order=ORDER, weight="w", group="g")
    assert problem.kept.tolist() == [0, 1, 4, 5]
    assert problem.y.tolist() == ["low", "high", "high", "low"]
    assert (problem.weights.tolist(), problem.groups.tolist()) == ([1, 2, 3, 1], [0, 1, 0, 2])
    said = " ".join(problem.notices)
    assert "Dropped 1 row with no label in 'y' (blank, or 'n/a')" in said
    assert "Dropped 1 row of weight 0" in said
    assert "No row has the level 'medium'" in said


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "Mild", "Severe"],
        ["1 to 4, roughly", "5 or so", '10\'s of "them"'],
        ["$x_1$", "<script>2", "=3+1"],
        ["-", "+", "++"],
        [1, 1.5, 2],
    ],
)
def test_the_offered_order_can_be_pasted(labels, tmp_path):
    with pytest.raises(ValueError, match="order=") as error:
        with_labels(tmp_path, labels[::-1] * 2)
    flag, line = shlex.split(spell(error.value, as_flag).splitlines()[-1])
    assert flag == "--order"
    assert with_labels(tmp_path, labels[::-1] * 2, order=split(line)).order == labels


def test_whole_numbers_keep_their_distances(tmp_path):
    problem = with_labels(tmp_path, [1, 2, 5, 5])
    assert problem.order == [1, 2, 3, 4, 5]
    assert metrics.mae(problem.y[1:3], [5, 2]) == metrics.mae(problem.labels[1:3], [5, 2]) == 3
    declared = with_labels(tmp_path, [1, 2, 5, 5], order=["1", "2", "5"])
    assert metrics.mae(declared.labels[1:3], [5, 2]) == 1


def test_orders_that_need_no_option(tmp_path):
    assert with_labels(tmp_path, ["high", "low", "low"]).order == ["low", "high"]
    arff = "@relation r\n@attribute x real\n@attribute y {z,a,m}\n@data\n1.5,a\n2,m\n3,z\n"
    assert load_problem(write(tmp_path, arff)).order == ["z", "a", "m"]


def test_a_declared_level_is_neither_missing_nor_merged(tmp_path):
    levels = ["NA", "a", "A"]
    assert with_labels(tmp_path, levels, order=levels).y.cat.codes.tolist() == [0, 1, 2]


def test_bins(tmp_path):
    values = np.arange(1, 13) / 2
    assert with_labels(tmp_path, values, bins=3).y.value_counts(sort=False).to_dict() == {
        "up to 2": 4,
        "2 to 4": 4,
        "over 4": 4,
    }
    assert (
        with_labels(tmp_path, values, bins=[1, 5.2]).y.cat.codes.tolist()
        == [0] * 2 + [1] * 8 + [2] * 2
    )
    assert with_labels(tmp_path, [0.5] + [9] * 9, bins=4).order == ["up to 0.5", "over 0.5"]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a"] * 4, {}, "only one level"),
        ([None] * 4, {}, "no labels"),
        (np.arange(5000), {}, "5,000 different values.*`bins`"),
        ([f"p{i}" for i in range(3000)], {}, "3,000 different values"),
        (np.arange(20), {}, "different in every row"),
        (np.arange(40) / 7, {}, "not whole numbers.*`bins`"),
        ([1, 2, "two", 1], {}, "Row 4 has 'two' in the column 'y'"),
        (["low", "hihg"], {"order": ORDER}, "Row 3 has 'hihg'.*not in the order"),
        ([1, 2], {"order": ["1", "2", "1"]}, "repeats 1"),
        ([1, 2], {"order": ["1 2"]}, "one comma between"),
        ([1, 2], {"target": "yy"}, "no column 'yy'. Did you mean 'y'"),
        ([1, 2], {"features": ["x", "y"]}, "both the target and in `features`"),
        ([1, 2], {"weight": "y"}, "both the target and the row weights"),
        ([1, 2], {"weight": ""}, "no column ''"),
        ([1, 2], {"drop": ["x"]}, "no column to predict"),
        ([1, 2], {"bins": [3, 1]}, "rising order"),
        ([1, 2], {"bins": 2, "order": [1, 2]}, "can't be used with `order`"),
        ([-1, 2, 1], {"target": "x", "bins": 2, "weight": "y"}, "Row 2 .* negative weight"),
    ],
)
def test_mistakes(labels, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        with_labels(tmp_path, labels, **options)


@pytest.mark.parametrize("name", datasets.BUILT_IN)
def test_a_built_in_dataset_arrives_whole(name):
    X, y = datasets.load(name)
    problem = load_problem(name)
    np.testing.assert_array_equal(problem.X, X)
    assert (problem.y.tolist(), problem.order) == (y.tolist(), y.cat.categories.tolist())


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    write(tmp_path, survey(), "survey.csv")
    with pytest.raises(FileNotFoundError, match=r"Did you mean 'survey.csv'"):
        load_problem(tmp_path / "servey.csv")
