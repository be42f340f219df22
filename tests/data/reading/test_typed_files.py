import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordinalkit as ok
from ordinalkit.core.arguments import as_flag, spell
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.formats import limits
from ordinalkit.prediction.column_roles import load_problem
from tests.cli.commands import succeed
from tests.data.surveys import ORDER, in_every_format, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}
LABELLED = pytest.mark.parametrize("kind", WRITERS)
RATING = {1: "Bad", 2: "So-so", 3: "Fine", 4: "Great", 9: "Don't know"}


def saved(folder, kind, columns, labels, **options):
    path = folder / f"survey.{kind}"
    WRITERS[kind](pd.DataFrame(columns), path, variable_value_labels=labels, **options)
    return path


def said(problem):
    return " ".join(spell(notice, as_flag) for notice in problem.notices)


@pytest.mark.slow
def test_every_format_poses_the_same_problem(tmp_path):
    files = in_every_format(tmp_path)
    expected = load_problem(files.pop("csv"), order=ORDER, missing=[-99])
    assert expected.X.age.isna().sum() == 2
    for kind, path in files.items():
        options = {"order": ORDER} if kind in ("xlsx", "xpt") else {}
        problem = load_problem(path, missing=None if "sav" in kind else [-99], **options)
        tolerance = {"rtol": 1e-15 * (kind == "xpt"), "atol": 0}
        pd.testing.assert_frame_equal(problem.X, expected.X, check_categorical=False, **tolerance)
        pd.testing.assert_series_equal(problem.y, expected.y)
        assert problem.left_out == expected.left_out, kind
        if kind in ("sav", "zsav", "dta", "xpt"):
            assert problem.labels_of_columns == {"age": "How old are you?"}


@LABELLED
def test_read_table_gives_value_labels_as_ordered_levels(kind, tmp_path):
    columns = {"rating": [4, 1, 3, 9], "age": [30, 99, 41, 52]}
    labels = {"rating": RATING, "age": {99: "Refused"}}
    path = saved(tmp_path, kind, columns, labels, column_labels={"age": "Age in years"})
    table = ok.read_table(path, missing=["refused", 9])
    levels = pd.CategoricalDtype(["Bad", "So-so", "Fine", "Great"], ordered=True)
    expected = {"rating": pd.Series(["Great", "Bad", "Fine", None], dtype=levels)}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected | {"age": [30, None, 41, 52]}))
    assert table.attrs == {"labels": {"age": "Age in years"}}


@LABELLED
def test_a_labelled_non_answer_is_missing(kind, tmp_path):
    columns = {"age": [30, 97, 41, 52, 60, 18], "y": [1, 2, 4, 9, 1, 3]}
    path = saved(tmp_path, kind, columns, {"y": RATING, "age": {97: "Refused"}})
    problem = load_problem(path)
    assert problem.order == ["Bad", "So-so", "Fine", "Great"]
    np.testing.assert_array_equal(problem.X.age, [30, np.nan, 41, 60, 18])
    assert "Took 'Refused' in 'age' for no answer, in 1 of the rows" in said(problem)
    assert load_problem(path, order=[1, 2, 3, 4, 9]).y.cat.codes.tolist() == [0, 1, 3, 4, 0, 2]
    for code in (9, "don't know"):
        assert load_problem(path, missing={"y": code}).order == ["Bad", "So-so", "Fine", "Great"]


@LABELLED
def test_an_order_may_name_codes_or_labels(kind, tmp_path):
    path = saved(tmp_path, kind, {"x": [1.5, 2, 3], "y": [1, 3, 2]}, {"y": RATING})
    for order in ([3, 2, 1], ["fine", "so-so", "bad"]):
        assert load_problem(path, order=order).y.cat.codes.tolist() == [2, 0, 1]


@LABELLED
def test_a_scale_with_labels_at_its_ends_is_numbers(kind, tmp_path):
    ends = {1: "Not at all", 5: "Very much", 8: "No answer"}
    values = [1, 2, 3, 4, 5, 8]
    path = saved(tmp_path, kind, {"x": values[::-1], "y": values}, {"x": ends, "y": ends})
    problem = load_problem(path)
    assert problem.order == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(problem.X.x, [np.nan, 5, 4, 3, 2])


def test_declared_missing_values_are_missing(tmp_path):
    columns = {"x": [1.5, -8, -9, 4], "s": ["b", "a", "x", "b"], "y": [1, 4, 2, 3]}
    ranges = {"x": [{"lo": -9, "hi": -1}], "s": ["x"], "y": [2]}
    labels = {"y": RATING, "s": {"a": "Town", "b": "Farm"}}
    problem = load_problem(saved(tmp_path, "sav", columns, labels, missing_ranges=ranges))
    assert problem.order == ["Bad", "Fine", "Great"]
    np.testing.assert_array_equal(problem.X.x, [1.5, np.nan, 4])
    assert problem.X.s.tolist() == ["Farm", "Town", "Farm"]
    assert "declares missing, in 'x', 's', 'y'" in said(problem)


def test_statas_lettered_missing_values_are_missing(tmp_path):
    columns = {"x": [1.5, 2, 3, 4], "y": [1, "a", 2, 3]}
    labels = {"y": RATING | {"a": "Refused"}}
    path = saved(tmp_path, "dta", columns, labels, missing_user_values={"y": ["a"]})
    assert load_problem(path).y.tolist() == ["Bad", "So-so", "Fine"]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_files_from_another_writer(version, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2, 3], "y": pd.Categorical(["low", "high", "low"], ORDER)})
    frame.to_stata(tmp_path / "data", version=version, write_index=False)
    assert load_problem(tmp_path / "data").order == ORDER


def test_a_parquet_files_row_numbers_are_no_column(tmp_path):
    pd.DataFrame({"x": [1.5, 2, 3]}, index=[7, 3, 9]).to_parquet(tmp_path / "t.parquet")
    assert list(ok.read_table(tmp_path / "t.parquet")) == ["x"]


def test_damaged_and_oversized_files_are_refused_by_name(tmp_path, monkeypatch):
    files = in_every_format(tmp_path)
    names = {"sav": "SPSS", "dta": "Stata", "parquet": "Parquet", "feather": "Feather"}
    for kind, name in names.items():
        content = files[kind].read_bytes()
        with pytest.raises(ValueError, match=f"{name} file.*Export it again"):
            open_table(write(tmp_path, content[: len(content) * 2 // 3], "cut"))
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    for kind in ("sav", "parquet"):
        with pytest.raises(ValueError, match="limit is 100 cells"):
            open_table(files[kind])


@pytest.mark.slow
def test_five_formats_give_one_regression_and_one_leaderboard(tmp_path):
    files, options = in_every_format(tmp_path), {"order": ORDER, "missing": [-99]}
    results = [
        (
            ok.regress("satisfaction ~ age + region + pain", files[kind], **options).coefficients,
            ok.compare(
                files[kind], models=["pom", "elmop"], folds=2, n_jobs=1, **options
            ).leaderboard.drop(columns="seconds"),
        )
        for kind in ("csv", "xlsx", "sav", "dta", "parquet")
    ]
    for result in results[1:]:
        for table, expected in zip(result, results[0], strict=True):
            pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.slow
@LABELLED
def test_a_model_predicts_from_the_file_that_it_was_fitted_on(kind, tmp_path):
    files, model, out = in_every_format(tmp_path), tmp_path / "m.skops", tmp_path / "out.csv"
    succeed("fit", files[kind], "--model", "pom", "--missing", "age=-99", "--out", model)
    predictions = []
    for source in (kind, "csv"):
        result = succeed("predict", model, files[source], "--out", out)
        assert "2 in 'age'" in result.stderr
        assert "on 60 of the 60 rows" in result.stdout
        predictions.append(pd.read_csv(out)[["region", "prediction", "projection"]])
    pd.testing.assert_frame_equal(*predictions)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "regress"])
def test_a_model_of_a_labelled_file_reads_the_same_codes_in_text(command, tmp_path):
    random = np.random.default_rng(0)
    columns = {"sex": random.integers(1, 3, 90), "age": random.integers(20, 70, 90)}
    columns["rating"] = columns["sex"] + random.integers(0, 3, 90)
    columns["age"][:5] = -99
    labels = {"sex": {1: "Male", 2: "Female"}, "rating": RATING}
    path = saved(tmp_path, "sav", columns, labels, missing_ranges={"age": [-99]})
    if command == "fit":
        ok.fit_table(path, "rating", model="pom").save(tmp_path / "model.skops")
    else:
        fit = ok.regress("rating ~ sex + age", path, baseline={"sex": 2})
        assert fit.coefficients.index.tolist() == ["sex=Male", "age"]
        fit.save(tmp_path)
        pd.testing.assert_frame_equal(
            fit.predict_proba(write(tmp_path, pd.DataFrame(columns))), fit.predict_proba(path)
        )
    labelled, coded = (
        ok.predict_table(tmp_path / "model.skops", source)
        for source in (path, write(tmp_path, pd.DataFrame(columns)))
    )
    pd.testing.assert_frame_equal(coded.table.iloc[:, 3:], labelled.table.iloc[:, 3:])
    assert coded.scores == labelled.scores != {}


SHARED = {1: "Cold", 2: "Between", 3: "Mild", 4: "Between", 5: "Hot", 8: "Refused", 9: "Refused"}


@LABELLED
def test_codes_that_share_a_label_stay_apart(kind, tmp_path):
    path = saved(tmp_path, kind, {"y": [5, 4, 3, 2, 1, 8, 9]}, {"y": SHARED})
    y = ok.read_table(path, missing=["Refused"]).y
    assert y.cat.categories.tolist() == ["Cold", "Between (2)", "Mild", "Between (4)", "Hot"]
    assert y.cat.codes.tolist() == [4, 3, 2, 1, 0, -1, -1]
    y = ok.read_table(path, missing=["Refused", "between"]).y
    assert y.cat.codes.tolist() == [2, -1, 1, -1, 0, -1, -1]


def test_a_model_that_merged_a_shared_label_still_finds_it(tmp_path):
    table = open_table(saved(tmp_path, "dta", {"y": [2, 4, 3]}, {"y": SHARED}))
    table.columns["y"].adopt_labels({str(code): label for code, label in SHARED.items()})
    assert table.categories("y").tolist() == ["Between", "Between", "Mild"]


@pytest.mark.parametrize("codes", [["-2", "-1", "1", "2", "10"], ["Q1", "Q2", "Q9", "Q10", "Q11"]])
def test_codes_that_are_text_are_ordered_by_their_numbers(codes, tmp_path):
    levels = ["Ice", "Cold", "Mild", "Warm", "Hot"]
    path = saved(tmp_path, "sav", {"y": codes[::-1]}, {"y": dict(zip(codes, levels, strict=True))})
    assert ok.read_table(path).y.cat.categories.tolist() == levels


def test_a_parquet_file_that_has_lost_the_order_needs_one(tmp_path):
    y = pd.Categorical(["oak", "elm", "ash", "oak"], ["elm", "oak", "ash"], ordered=True)
    frame, path = pd.DataFrame({"x": [1.5, 2, 3, 4], "y": y}), tmp_path / "trees.parquet"
    frame.to_parquet(path, row_group_size=2)
    assert load_problem(path).order == ["elm", "oak", "ash"]
    frame.to_parquet(path, use_dictionary=False)
    with pytest.raises(ValueError, match="order is unknown"):
        load_problem(path)


@pytest.mark.slow
@pytest.mark.parametrize("lowest", [-99, -np.inf])
@pytest.mark.parametrize("command", ["fit", "regress"])
def test_a_model_remembers_a_range_of_missing_values(command, lowest, tmp_path):
    random = np.random.default_rng(0)
    columns = {"age": random.integers(20, 70, 90), "y": random.integers(1, 4, 90)}
    ranges = {"age": [{"lo": lowest, "hi": -1}]}
    path, model = (
        saved(tmp_path, "sav", columns, {}, missing_ranges=ranges),
        tmp_path / "model.skops",
    )
    if command == "fit":
        ok.fit_table(path, "y", model="pom").save(model)
    else:
        ok.regress("y ~ age", path).save(tmp_path)
    blank = ok.predict_table(model, pd.DataFrame({"age": [None, 30, 40]})).table.iloc[:, 1:]
    coded = pd.DataFrame({"age": [-8, 30, 40]})
    for source in coded, write(tmp_path, coded), write(tmp_path, "age\n(8)\n30\n40\n", "odd.csv"):
        pd.testing.assert_frame_equal(ok.predict_table(model, source).table.iloc[:, 1:], blank)
