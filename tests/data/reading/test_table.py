import csv
import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordinalkit import read_table
from ordinalkit.data.reading import formats
from ordinalkit.data.reading.bad_rows import BadRows
from ordinalkit.data.reading.cells import is_date
from ordinalkit.data.reading.formats.limits import MAX_COLUMNS
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import number
from ordinalkit.data.write import write_csv
from tests.data.surveys import as_text, cells, survey, workbook, write
from tests.reference import shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SURVEY = survey(30)
HEADER, *BODY = ROWS = cells(SURVEY)
PLAIN = as_text(ROWS)
UNITS = ["", "", "years", "EUR", "", "", ""]
QUESTIONS = ["Your number", "When?", "How old are you?", "Earnings?", "Where?", "Hurt?", "Happy?"]


def respelt(spell):
    """Return the rows with each income spelt another way."""
    return [HEADER, *([*row[:3], spell(float(row[3])), *row[4:]] for row in BODY)]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


VARIANTS = {
    "plain": PLAIN,
    "crlf": as_text(ROWS, lineterminator="\r\n"),
    "cr": as_text(ROWS, lineterminator="\r"),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16 with tabs": as_text(ROWS, "\t").encode("utf-16"),
    "quoted": as_text(ROWS, quoting=csv.QUOTE_ALL),
    "spaces after separators": as_text(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "a stray NUL": PLAIN.replace("North", "North\0", 1),
    "pipes": as_text(ROWS, "|"),
    "sep line": "sep=;\n" + as_text(ROWS, ";"),
    "decimal commas": as_text(respelt(lambda v: str(v).replace(".", ",")), ";"),
    "thousands points": as_text(respelt(european), ";"),
    "thousands spaces": as_text(respelt(lambda v: european(v).replace(".", "\xa0")), ";"),
    "dollars": as_text(respelt(lambda v: f"${v:,.2f}")),
    "title": "Survey, spring 2024\n\n" + PLAIN,
    "padded title": as_text([["Survey", *[""] * 6], [""] * 7, *ROWS], ";"),
    "export details": "Exported,2024-01-31\nRows,30\n" + PLAIN,
    "group names": as_text([["Who"] * 3 + ["Answers"] * 4, *ROWS]),
    "units": as_text([HEADER, UNITS, *BODY]),
    "dashes for units": as_text([HEADER, ["", "", "-", "-", "", "", ""], *BODY]),
    "questions": as_text([HEADER, QUESTIONS, *BODY]),
    "blank rows": as_text([HEADER, *BODY[:5], [], [""] * 7, ["  "], *BODY[5:], [""] * 7]),
    "totals": as_text([*ROWS, ["Total", "", "1400", "88000.5", "", "", ""]]),
    "footnote": PLAIN + "\nSource: our own survey\n",
    "repeated header": as_text([*ROWS[:11], HEADER, *ROWS[11:]]),
    "empty columns": as_text([["", *row, ""] for row in ROWS]),
    "spaces in names": as_text([[f" {name} " for name in HEADER], *BODY]),
    "a label retyped": as_text([*ROWS[:-1], [*BODY[-1][:-1], f" {BODY[-1][-1].upper()}. "]]),
    "missing marks": PLAIN.replace(",,", ",N/A,"),
}


def assert_is_survey(table):
    pd.testing.assert_frame_equal(table, SURVEY, check_dtype=False)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(variant, tmp_path):
    assert_is_survey(read_table(write(tmp_path, VARIANTS[variant])))


@pytest.mark.parametrize("n_rows", [3, 60, 600])
@pytest.mark.parametrize(
    ("labels", "encoding", "named"),
    [
        (["élevé", "modéré", "mäßig"], "cp1252", None),
        (["don’t know", "año", "não"], "cp1252", None),
        (["★", "≥ 5 µm", "😀"], "utf-8", None),
        (["≥5", "North", "South"], "utf-8", None),
        (["élevé", "≥5", "満足"], "utf-32", None),
        (["élevé", "≥5", "満足"], "utf-16-le", "utf-16-le"),
        (["élevé", "≥5", "満足"], "utf-16-be", None),
        (["São Paulo", "naïve", "✓"], "utf-8", None),
        (["élevé", "≥5", "満足"], "utf-8-sig", "cp1252"),
        (["élevé", "≥5", "満足"], "utf-16", "utf-16-le"),
        (["плохо", "хорошо", "отлично"], "utf-8", None),
        (["плохо", "хорошо", "отлично"], "cp1251", "Windows-1251"),
        (["źle", "dobrze", "średnio"], "cp1250", "cp1250"),
        (["満足", "不満", "普通"], "cp932", "cp932"),
    ],
)
def test_encodings(labels, encoding, named, n_rows, tmp_path):
    table = pd.DataFrame({"x": np.arange(n_rows) / 8, "answer": np.resize(labels, n_rows)})
    path = write(tmp_path, table.to_csv(index=False).encode(encoding))
    assert read_table(path, encoding=named).answer.tolist() == table.answer.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "#", "$", "%", "é", "coding: cp1252"])
def test_the_first_name_does_not_sway_the_encoding(name, encoding, tmp_path):
    table = read_table(write(tmp_path, f"{name},y\n1,£ é\n".encode(encoding)))
    assert table.to_dict("list") == {name: [1], "y": ["£ é"]}


def test_a_guessed_code_page_is_said(tmp_path):
    path = write(tmp_path, "x,y\n1,très élevé\n2,modéré\n".encode("cp1252"))
    with pytest.warns(UserWarning, match="cp1252.*`encoding`"):
        read_table(path)
    with pytest.raises(ValueError, match="no encoding 'western'"):
        read_table(path, encoding="western")


@pytest.mark.parametrize(
    ("variant", "notice"),
    [
        ("title", r"Skipped row 1 \('Survey'\) above"),
        ("units", r"Skipped row 2 \('years'\) as units"),
        ("totals", r"Skipped row 32 \('Total'\)"),
        ("a label retyped", "In 'satisfaction', read"),
    ],
)
def test_what_is_skipped_or_merged_is_said(variant, notice, tmp_path):
    with pytest.warns(UserWarning, match=notice):
        read_table(write(tmp_path, VARIANTS[variant]))


def test_a_workbook_reads_as_the_clean_file(tmp_path):
    dated = SURVEY.assign(visit=pd.to_datetime(SURVEY.visit))
    rows = [["Survey"], [], *([None, *row] for row in [HEADER, *dated.to_numpy().tolist()])]
    path = workbook(tmp_path, Notes=[["Read me"], ["Collected in spring"]], Data=rows)
    with pytest.warns(UserWarning, match="Read the sheet 'Data'.*'Notes'"):
        assert_is_survey(read_table(path))
    assert_is_survey(read_table(path, sheet=" data"))
    assert_is_survey(read_table(path, sheet=2))
    with pytest.raises(ValueError, match=r"no sheet 'Dota'.*Did you mean 'Data'"):
        read_table(path, sheet="Dota")


def test_a_workbooks_own_numbers_never_depend_on_the_decimal_mark(tmp_path):
    day = datetime.date(2024, 2, 1)
    rows = [["stored", "typed", "day"], [1.234, "12,5", day], [5.678, "1.250", day]]
    table = read_table(workbook(tmp_path, Data=rows))
    assert table.to_dict("list") == {
        "stored": [1.234, 5.678],
        "typed": [12.5, 1250],
        "day": ["2024-02-01"] * 2,
    }


def test_a_cell_merged_down_a_column_belongs_to_each_row(tmp_path):
    from openpyxl import load_workbook

    path = workbook(tmp_path, Data=[["site", "x"], ["A", 1], [None, 2], ["B", 3]])
    book = load_workbook(path)
    book.active.merge_cells("A2:A3")
    book.save(path)
    assert read_table(path).site.tolist() == ["A", "A", "B"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2.5 1\n3  4e-1 2\n", [[1, 2.5, 1], [3, 0.4, 2]]),
        ("  1\t2.5 1 \n  3 0.4\t2 \n", [[1, 2.5, 1], [3, 0.4, 2]]),
        ("1,5;2,5;1\n3,5;0,4;2\n", [[1.5, 2.5, 1], [3.5, 0.4, 2]]),
        ("1,5 2,5 1\n3,5 0,4 2\n", [[1.5, 2.5, 1], [3.5, 0.4, 2]]),
        ("# made by a script\n1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("M,1,low\nF,2,low\nM,3,high\n", [["M", 1, "low"], ["F", 2, "low"], ["M", 3, "high"]]),
        ("7 8 9", [[7, 8, 9]]),
    ],
)
def test_a_file_with_no_header_keeps_its_first_row(text, expected, tmp_path):
    table = read_table(write(tmp_path, text))
    assert list(table.columns) == ["column1", "column2", "column3"]
    assert table.to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rows,2\nx,y\n1,5\n2,6\n", {"x": [1, 2], "y": [5, 6]}),
        ("x,y\n1,low\n", {"x": [1], "y": ["low"]}),
        ("grade\nvery low\nvery high\n", {"grade": ["very low", "very high"]}),
        ("x y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        (",x\n0,5\n1,6\n", {"column1": [0, 1], "x": [5, 6]}),
        ("x y\n1 5 0\n2 6 0\n3 7 1\n", {"column1": [1, 2, 3], "x": [5, 6, 7], "y": [0, 0, 1]}),
        ("x,X\n1,2\n", {"x (1)": [1], "X (2)": [2]}),
        (
            "name,2020,2021\nAnn,1,2\nBo,3,4\n",
            {"name": ["Ann", "Bo"], "2020": [1, 3], "2021": [2, 4]},
        ),
        ("x,y\nred;blue,1\nred;green,2\n", {"x": ["red;blue", "red;green"], "y": [1, 2]}),
        ('x,y\n"two\nlines",1\n5" nail,2\n', {"x": ["two lines", '5" nail'], "y": [1, 2]}),
        ("\ufeffx,y\n12%,(3)\n0,−4\n", {"x": [0.12, 0], "y": [-3, -4]}),
        ("x,y\n-,EU\n+,NA\n++,APAC\n", {"x": ["-", "+", "++"], "y": ["EU", "NA", "APAC"]}),
        ("zip,age\n02139,07\n94110,35\n", {"zip": ["02139", "94110"], "age": [7, 35]}),
        ("x;y\n1.250;2,5\n980;3\n", {"x": [1250, 980], "y": [2.5, 3]}),
        ("x;y\n1.250;2.5\n980;3\n", {"x": [1.25, 980], "y": [2.5, 3]}),
        ('x,y\n"1,250",2\n980,3\n', {"x": [1250, 980], "y": [2, 3]}),
        ("x,y\n-,-\n+,+\n", {"x": ["-", "+"], "y": ["-", "+"]}),
        ("x,y\n90071992547409931,1\n7,2\n", {"x": ["90071992547409931", "7"], "y": [1, 2]}),
        ("x;y\n1,5;1\n.;2\n", {"x": [1.5, pytest.approx(np.nan, nan_ok=True)], "y": [1, 2]}),
        ("x,y\n0213,1\n.,2\n", {"x": ["0213", pytest.approx(np.nan, nan_ok=True)], "y": [1, 2]}),
        ("x,y\n1_0,1\n2_0,2\n", {"x": ["1_0", "2_0"], "y": [1, 2]}),
    ],
)
def test_small_tables(text, expected, tmp_path):
    assert read_table(write(tmp_path, text)).to_dict("list") == expected


def test_a_first_row_with_many_blanks_is_data(tmp_path):
    table = read_table(write(tmp_path, "1,,,3\n2,1,2,3\n3,2,2,1\n4,4,4,2\n"))
    assert table.column1.tolist() == [1, 2, 3, 4]


def test_questions_above_columns_of_text_are_not_data(tmp_path):
    top = [["Q1", "Q2"], ["Where do you live?", "Rate us"]]
    ids = ['{"ImportId":"QID1"}', '{"ImportId":"QID2"}']
    answers = [["North", "low"], ["South", "high"]] * 3
    assert (
        read_table(write(tmp_path, as_text([*top, ids, *answers]))).to_numpy().tolist() == answers
    )


def test_a_header_of_questions_over_their_items(tmp_path):
    text = "ID,Age,Fruit?,,Rate us\n,Open-Ended Response,Apples,Pears,Response\n"
    table = read_table(write(tmp_path, text + "1,30,Apples,,low\n2,41,,Pears,high\n"))
    assert list(table) == ["ID", "Age", "Fruit? - Apples", "Fruit? - Pears", "Rate us"]
    assert table.Age.tolist() == [30, 41]


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("1,red,low\n2,blue,high\n3,blue,low\n", "Took row 1 as the header"),
        ("site,x\nA,1\nA,2\nA Total,3\nB,2\nB,1\n", "Skipped row 4 .* as the sums"),
    ],
)
def test_a_doubtful_row_is_pointed_out(text, notice, tmp_path):
    with pytest.warns(UserWarning, match=notice):
        read_table(write(tmp_path, text))


def test_arff_dense_and_sparse(tmp_path):
    text = r"""% a comment
    @RELATION test
    @attribute 'my x' real
    @ATTRIBUTE kind {'a, b', "it\'s"}
    @attribute y {1,2}
    @data
    1.5, 'a, b', 1
    % another
    ?,"it\'s",2
    {0 3, 2 2}
    """
    table = read_table(write(tmp_path, text, "table.arff"))
    np.testing.assert_array_equal(table["my x"], [1.5, np.nan, 3])
    assert table.kind.tolist() == ["a, b", "it's", "a, b"]
    assert table.y.tolist() == [1, 2, 2]


@pytest.mark.parametrize("name", ["winequality-white", "abalone_ord", "wine-bitterness"])
def test_published_tables_read_as_pandas_reads_them(name):
    path = shared(f"data/tables/{name}.csv")
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(read_table(path), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,,\n", "is empty"),
        ("x,y\n", "no rows of data"),
        ("x,y\n1,a\nabout 2,a\n3,b\n", "Row 3 has 'about 2' in the column 'x'"),
        ("x,y\nten,a\n2,a\n3,b\n4,b\n5,b\n", "Row 2 has 'ten' in the column 'x'"),
        ("who,x\nAnn,ten\nBo,2\nCy,3\nDi,4\n", "Row 2 has 'ten' in the column 'x'"),
        ("x,y\n1,a\ninf,a\n3,b\n", "Row 3 has 'inf'"),
        ("x,y\n1,a\n1e999,a\n3,b\n", "Row 3 has '1e999'"),
        ("x;y\n1.250;a\n980;b\n", r"Row 2 .* could be 1.25 or 1250.*decimal='point'"),
        ("x\ty\n1,250\ta\n980\tb\n", r"could be 1.25 or 1250"),
        ("x,y\n12%,a\n15,b\n", "Row 3 .* another unit"),
        ("x,y\n$12,a\n€15,b\n", "Row 3 .* another unit"),
        ("x,y\n1,a\n2,5,b\n3,a\n", "Row 3 .* 3 cells, but the table has 2"),
        ("x,y\n1,5,a\n2,5,b\n4,5,a\n", "Row 2 .* 3 cells, but the table has 2"),
        ("1 2 3\n4 5\n6 7 8\n", "Row 2 .* 2 cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', "Row 2 .* quotation mark"),
        ('x,y\n1,"a\n2,b\n3,"c"\n', "Row 2 .* quotation mark"),
        ('{"x": [1, 2]}', "JSON"),
        ("<!DOCTYPE html>\n<table>", "HTML"),
        ("答え,y\n1,2\n3,4\n".encode("utf-16-le"), "encoding='utf-16-le'"),
        (b"PK\x03\x04 and no more", "damaged"),
        (bytes(range(256)) * 20, "not a table"),
        ("@relation r\n@attribute x real\n@data\n1,2\n", "Row 4 .* 1 attributes"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_table(write(tmp_path, content))


def test_options_settle_what_is_ambiguous(tmp_path):
    path = write(tmp_path, "x;kids\n1.250;1\n980;2\n3;3+\n")
    table = read_table(path, decimal="comma", categorical=["KIDS"])
    assert table.to_dict("list") == {"x": [1250, 980, 3], "kids": ["1", "2", "3+"]}
    assert read_table(path, decimal="point", categorical=["kids"]).x[0] == 1.25


def test_limits(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 500 MB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="limit of 50,000 columns"):
        read_table(write(tmp_path, ("1," * MAX_COLUMNS + "1\n") * 2))


@pytest.mark.parametrize(
    "text",
    ["2024-01-31", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024", "Jan 31, 2024", "9:30 PM"],
)
def test_dates_are_not_numbers(text):
    assert is_date(text)
    assert number(text) is None


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_any_amount_reads_back_in_any_style(cents, marks):
    found = number(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)))
    readings = (found.point, found.comma)
    assert readings == ((cents / 100, None) if marks[1] == "." else (None, cents / 100))


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(text=st.text(alphabet='ab1 0.,;"\n\t-%(){}@é', max_size=50))
def test_any_text_is_read_or_refused(text, tmp_path_factory):
    try:
        table = read_table(write(tmp_path_factory.getbasetemp(), text))
    except ValueError as error:
        assert type(error) in (ValueError, BadRows)  # noqa: PT017
    else:
        assert table.size > 0


def test_written_formulas_are_defused_and_read_back(tmp_path):
    labels = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "++", "-1,5", "plain", "a\r=b"]
    write_csv(pd.DataFrame({"=name": labels, "x": -np.arange(8.0)}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "x"]
    defused = ["'=1+1", "'@SUM(A1)", "'+cmd|x", "'-2+3", "++", "-1,5", "plain", "a\n=b"]
    assert [row[0] for row in rows] == defused
    assert rows[1][1] == "-1.0"
    assert read_table(tmp_path / "out.csv")["=name"].tolist()[:-1] == labels[:-1]


def test_names_match_whatever_their_case_and_spacing(tmp_path):
    table = Table(write(tmp_path, "Annual Income,Q1.1,Q11\n1,2,3\n"))
    assert table.select(["annual_income", "q1.1", "q11"]) == ["Annual Income", "Q1.1", "Q11"]
    assert Table(write(tmp_path, "Q11,y\n1,2\n")).match("Q1.1") is None
