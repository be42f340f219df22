"""What survey platforms and spreadsheets write, and the options for when detection is wrong."""

import datetime
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from ordinalkit import compare, read_table
from ordinalkit.data.problem import open_table
from ordinalkit.data.write import with_columns
from ordinalkit.prediction.column_roles import load_problem
from tests.data.surveys import as_text, workbook, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ANSWERS = [[["Bus", "Bike", "Car"][i % 3], ["No", "Yes"][i % 2], "AB"[i // 4]] for i in range(8)]


@pytest.mark.parametrize(("inside", "separator"), ["\t,", ",;", ";\t", "|,"])
def test_a_long_question_does_not_decide_the_separator(inside, separator, tmp_path):
    question = "Compare:\n" + f'plan{inside}"fee"{inside}term\n' * 300
    rows = [["Q1", "Q2", "Q3"], ["How?", question, "Where?"], *ANSWERS]
    table = read_table(write(tmp_path, as_text(rows, separator)))
    assert (list(table), table.to_numpy().tolist()) == (rows[0], ANSWERS)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Mode,Happy,Zone\nResponse,Response,Open-Ended Response", ["Mode", "Happy", "Zone"]),
        ("Mode,Rate,\nResponse,Price,Speed", ["Mode", "Rate - Price", "Rate - Speed"]),
        ("Trial of 2024,,\nmode,happy,Response", ["mode", "happy", "Response"]),
        ("Who,Who,Outcome\nmode,happy,Response", ["mode", "happy", "Response"]),
    ],
)
def test_a_second_row_of_names_is_not_data(top, names, tmp_path):
    with pytest.warns(UserWarning, match="rows 1, 2 together|row 1 .* above the table"):
        table = read_table(write(tmp_path, f"{top}\n{as_text(ANSWERS)}"))
    assert (list(table), table.to_numpy().tolist()) == (names, ANSWERS)


@pytest.mark.parametrize("title", [[], [["Our survey"]]])
@pytest.mark.parametrize("questions", [[], [["Mode", "Mode", "Zone"]], [["Mode", "Glad", "Zone"]]])
def test_questions_that_share_a_tag(title, questions, tmp_path):
    ids = [f'{{"ImportId":"QID{i}"}}' for i in range(3)]
    rows = [*title, ["Q7", "Q7", "Q8"], *questions, ids, *ANSWERS]
    table = read_table(write(tmp_path, as_text(rows)))
    assert (list(table), table.to_numpy().tolist()) == (["Q7 (1)", "Q7 (2)", "Q8"], ANSWERS)


def test_a_column_may_be_named_as_another_columns_level(tmp_path):
    rows = [["ab"[i % 2], i * 7 % 11, i % 3] for i in range(30)]
    path = write(tmp_path, as_text([["arm", "arm=b", "y"], *rows]))
    best = compare(path, models=["pom"], folds=2, n_jobs=1).best_model
    assert list(best.feature_names_in_) == ["arm", "arm=b"]


def test_cells_merged_down_a_column_of_an_opendocument_sheet(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'  # noqa: E501

    skip = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [cell("unit") + cell("x"), cell("P", 'table:number-rows-spanned="3"') + cell(1)]
    rows += ["<table:covered-table-cell/>" + cell(x) for x in (2, 3)]
    rows += ["<table:table-cell/>" + cell(4), cell("Q") + cell(5)]
    body = f'<table:table-row table:number-rows-repeated="2">{skip}</table:table-row>'
    body += "".join(f"<table:table-row>{skip}{row}</table:table-row>" for row in rows)
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
        for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(tmp_path / "t.ods").unit.fillna("").tolist() == ["P", "P", "P", "", "Q"]


def test_a_workbooks_durations_and_long_codes_read_as_in_a_text_file(tmp_path):
    hours, codes = [5, 23, 29, 130], [31415926535897000 + 1000 * (i % 2) for i in range(4)]
    names, doses = ["stay", "code", "dose", "y"], [2e16, 5e17, 2.5e17, 1e18]
    columns = [datetime.timedelta(hours=h) for h in hours], codes, doses, [1, 2, 1, 2]
    book = workbook(tmp_path, Data=[names, *zip(*columns, strict=True)])
    typed = zip([f"{h:02}:00:00" for h in hours], *columns[1:], strict=True)
    expected = read_table(write(tmp_path, as_text([names, *typed])))
    pd.testing.assert_frame_equal(read_table(book), expected)
    assert expected.code.tolist() == list(map(str, codes))
    assert (load_problem(book).X.stay / pd.Timedelta(hours=1)).tolist() == hours


def test_a_far_off_cell_does_not_make_a_sheet_large(tmp_path):
    notes = [["Read me"], *[[]] * 300, [*[None] * 40, "x"]]
    path = workbook(tmp_path, Notes=notes, Data=[["mode", "happy", "zone"], *ANSWERS])
    assert read_table(path).to_numpy().tolist() == ANSWERS


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (gzip.compress(b"x,y\n1,2\n"), "a compressed file"),
        (b"%PDF-1.7\n1 0 obj\n", "a PDF document"),
        (b"\x89PNG\r\n\x1a\n", "a picture"),
        (np.random.default_rng(0).bytes(3000), "a binary file"),
        (np.arange(200).tobytes(), "a binary file"),
    ],
    ids=range(5),
)
def test_another_binary_file_is_named_as_such(content, kind, tmp_path):
    with pytest.raises(ValueError, match=f"is {kind}") as error:
        read_table(write(tmp_path, content))
    assert "encoding" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b,y\n1;2,3\n", {"separator": "Comma"}, {"a;b": ["1;2"], "y": [3]}),
        ("x:y\n1:2\n", {"separator": ":"}, {"x": [1], "y": [2]}),
        ("x§y\n1§2\n", {"separator": "§"}, {"x": [1], "y": [2]}),
        ("a b\ty\n1\t2\n", {"separator": "tab"}, {"a b": [1], "y": [2]}),
        ("x,y\n\n1,2\n3,4\n", {"header": 3}, {"1": [3], "2": [4]}),
        ("2020,2021\n3,4\n", {"header": 1}, {"2020": [3], "2021": [4]}),
        ("a,b\nc,d\n", {"header": 0}, {"column1": ["a", "c"], "column2": ["b", "d"]}),
    ],
)
def test_the_separator_and_the_header_can_be_named(text, options, expected, tmp_path):
    assert read_table(write(tmp_path, text), **options).to_dict("list") == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": 2}, "Row 2 of table.csv is blank or past the end.*`header`"),
        ({"header": 9}, "Row 9 .* past the end"),
        ({"header": 3}, "no rows of data"),
        ({"header": -1}, "`header` must be"),
        ({"separator": "tabs"}, "`separator` must be one character"),
        ({"missing": {"z": 9}}, "no column 'z'.*`missing`"),
        ({"encoding": "ascii"}, "not a table in ascii text"),
    ],
)
def test_a_wrong_option_is_named(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_table(write(tmp_path, "x,y\n\n1,é\n"), **options)


def spread(levels, picks, kind):
    rows = [["ID", "Age", "Was it fun?", *[""] * (len(levels) - 1)], ["", kind, *levels]]
    for i, pick in enumerate(picks):
        rows.append([i, 20 + i * i, *(level if level in pick else "" for level in levels)])
    return as_text(rows)


@pytest.mark.parametrize("kind", ["Open-Ended Response", ""])
@pytest.mark.parametrize("levels", [["Dull", "Meh", "Fun"], ["Agree", "Neutral", "Disagree"]])
def test_a_target_spread_over_columns_is_named_by_its_question(levels, kind, tmp_path):
    picks = [[levels[i % 3]] for i in range(7)] + [[], ["N/A"]]
    path = write(tmp_path, spread([*levels, "N/A"], picks, kind))
    problem = load_problem(path, target="was it fun?", drop=["ID"])
    assert problem.y.tolist() == [pick[0] for pick in picks[:7]]
    assert problem.order == (levels if "Fun" in levels else levels[::-1])
    assert (problem.target, list(problem.X)) == ("Was it fun?", ["Age"])
    table = open_table(path)
    assert table.match(problem.target) == problem.target
    assert with_columns(table, {"prediction": range(9)}).shape == (9, 7)


def test_a_question_with_several_answers_is_no_target(tmp_path):
    path = write(tmp_path, spread(["A", "B"], [["A"], ["A", "B"], ["B"]], "Response"))
    with pytest.raises(ValueError, match="Row 4 has several answers to 'Was it fun"):
        load_problem(path, target="Was it fun?")


@pytest.mark.parametrize(
    ("header", "features"),
    [
        ("Response ID,Date submitted,Last page,Start language,Seed", ["x"]),
        ("id,submitdate,lastpage,startlanguage,seed", ["x"]),
        (
            "id. Response ID,refurl. URL,lastpage. Last page,startlanguage. Language,seed. Seed",
            ["x"],
        ),
        ("RecordedDate,UserLanguage,Progress,Duration (in seconds),Seed", ["Seed", "x"]),
        ("plot,rain,Progress,Status,Seed", ["plot", "rain", "Progress", "Status", "Seed", "x"]),
    ],
)
def test_a_survey_platforms_bookkeeping_is_no_feature(header, features, tmp_path):
    rows = [[i * i % 7 + 0.5] * 6 + [i % 3] for i in range(20)]
    path = write(tmp_path, as_text([[*header.split(","), "x", "y"], *rows]))
    assert list(load_problem(path).X) == features
    seed = header.split(",")[-1]
    assert list(load_problem(path, features=[seed]).X) == [seed]
