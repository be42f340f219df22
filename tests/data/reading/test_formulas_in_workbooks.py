"""A workbook that a library wrote has formulas, but not yet their values."""

import re
from zipfile import ZipFile

import pytest

import ordinalkit as ok
from tests.data.surveys import workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [["x", "y", "twice"], *([i * i % 11, i % 3, f"=2*A{i + 2}"] for i in range(20))]
REFUSAL = "formulas with no stored value.*save it"


def with_values(path, values, *, saved_by_excel):
    """Store a value for each formula in turn."""
    with ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    values, sheet = iter(values), "xl/worksheets/sheet1.xml"

    def stored(formula):
        value = next(values)
        return f"{' t=' + repr('str') if value == '' else ''}>{formula[1]}<v>{value}</v>"

    parts[sheet] = re.sub(r">(<f>[^<]*</f>)<v ?(?:/>|></v>)", stored, parts[sheet])
    if saved_by_excel:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with ZipFile(path, "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    return path


@pytest.mark.slow
def test_a_column_of_them_is_refused_where_it_is_used(tmp_path):
    path = workbook(tmp_path, Data=ROWS)
    with pytest.raises(ValueError, match=r"rows 2, 3, 4, 5, 6 and 15 more of the column 'twice'"):
        ok.read_table(path)
    with pytest.raises(ValueError, match=REFUSAL):
        ok.regress("y ~ twice", path)
    ok.regress("y ~ x", path).save(tmp_path)
    predicted = ok.predict_table(tmp_path / "model.skops", path).table
    assert predicted.prediction.notna().all()
    assert set(predicted.twice) == {"#N/A"}


@pytest.mark.parametrize(
    "rows",
    [
        [["=1", "=2"]] * 30,
        [["x", '="y"'], [1, 2], [3, 4]],
        [["x", "y"], [1, 2], [3, 4], ["=A3+1", "=B3+1"]],
    ],
    ids=["a sheet", "a name", "a row"],
)
def test_they_are_never_taken_for_blanks(rows, tmp_path):
    with pytest.raises(ValueError, match=REFUSAL):
        ok.read_table(workbook(tmp_path, Notes=[["Read me"]], Data=rows))


def test_those_outside_the_data_do_no_harm(tmp_path):
    rows = [["Made on", "=TODAY()"], [], *([*r[:2], 7] for r in ROWS[1:]), ["Total", "=SUM(B:B)"]]
    rows.insert(2, ["x", "y", "z"])
    assert ok.read_table(workbook(tmp_path, Data=rows, Sums=[["=1"]])).shape == (20, 3)


def test_zeros_that_await_a_calculation_are_refused_and_real_ones_are_read(tmp_path):
    with pytest.raises(ValueError, match=REFUSAL):
        ok.read_table(with_values(workbook(tmp_path, Data=ROWS), [0] * 20, saved_by_excel=False))
    path = with_values(workbook(tmp_path, Data=ROWS), [0] * 19 + [""], saved_by_excel=True)
    assert ok.read_table(path).twice.fillna(-1).tolist() == [0] * 19 + [-1]
    path = with_values(workbook(tmp_path, Data=ROWS), range(20), saved_by_excel=False)
    assert ok.read_table(path).twice.tolist() == list(range(20))


def test_they_are_refused_in_an_opendocument_sheet(tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [text.format("x") + text.format("y"), text.format(1) + text.format(2)]
    rows += [text.format(3) + '<table:table-cell table:formula="of:=1+1"/>']
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    with pytest.raises(ValueError, match="in row 3 of the column 'y'"):
        ok.read_table(tmp_path / "t.ods")
