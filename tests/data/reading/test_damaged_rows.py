"""Short rows, totals among the data, and text in another script."""

import numpy as np
import pytest

import ordinalkit as ok

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rows_of(n=60):
    rng = np.random.default_rng(0)
    return [
        [f"site {i % 3}", rng.integers(20, 80), round(rng.normal(50, 9), 2), rng.integers(1, 6)]
        for i in range(n)
    ]


def read(tmp_path, rows, header="site,age,dose,y", encoding="utf-8", **options):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (tmp_path / "x.csv").write_text("\n".join(lines), encoding=encoding)
    return ok.read_table(tmp_path / "x.csv", **options)


@pytest.mark.parametrize("damaged", [[7], [7, 20, 30, 41]])
@pytest.mark.parametrize("cell", [0, 1, 2])
def test_a_row_that_lost_a_cell_is_refused(damaged, cell, tmp_path):
    rows = rows_of()
    for row in damaged:
        del rows[row][cell]
    with pytest.raises(ValueError, match=r"Row 9 of x.csv has 3 cells.*shifted"):
        read(tmp_path, rows)


def test_a_cut_last_line_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Row 62 .*cut short"):
        read(tmp_path, [*rows_of(), ["site 1", 44, 5]])


@pytest.mark.parametrize("remark", ["late again", 3])
@pytest.mark.parametrize("every", [2, 25])
def test_rows_may_omit_their_trailing_blanks(remark, every, tmp_path):
    rows = [row if i % every else [*row, remark] for i, row in enumerate(rows_of())]
    table = read(tmp_path, rows, "site,age,dose,y,remark")
    assert table.y.tolist() == [row[3] for row in rows]


def total_of(rows, label="Total", y=""):
    return [label, sum(row[1] for row in rows), round(sum(row[2] for row in rows), 1), y]


@pytest.mark.parametrize("y", ["", 3])
def test_rows_that_sum_others_are_left_out(y, tmp_path):
    rows = rows_of()
    first, second = rows[:25], rows[25:]
    for mixed in (
        [*first, total_of(first, y=y), *second],
        [*first, total_of(first, y=y), *second, total_of(second, y=y), total_of(rows, y=y)],
        [*first, total_of(first, "Subtotal A", y), *second, total_of(second, "B total", y)],
    ):
        assert read(tmp_path, mixed).age.tolist() == [row[1] for row in rows]


def test_a_total_that_does_not_add_up_is_refused(tmp_path):
    rows = rows_of()
    with pytest.raises(ValueError, match="totals among its data, in row 27"):
        read(tmp_path, [*rows[:25], total_of(rows[:20]), *rows[25:]])


@pytest.mark.parametrize("every", [2, 5, 200])
def test_a_category_named_total_stays(every, tmp_path):
    rows = [["Total" if i % every == 1 else row[0], *row[1:]] for i, row in enumerate(rows_of(100))]
    assert len(read(tmp_path, rows)) == 100


@pytest.mark.parametrize(
    ("words", "encoding"),
    [(["да", "нет"], "cp1251"), (["καλό", "κακό"], "cp1253"), (["满意", "一般"], "gbk")],
)
def test_another_script_is_refused_until_its_encoding_is_named(words, encoding, tmp_path):
    rows = [[words[i % 2], *row[1:]] for i, row in enumerate(rows_of())]
    with pytest.raises(ValueError, match="encoding"):
        read(tmp_path, rows, encoding=encoding)
    assert set(ok.read_table(tmp_path / "x.csv", encoding=encoding).site) == set(words)


@pytest.mark.parametrize("words", [["ação", "à"], ["€€€", "€€€€"], ["hyvää", "Þórður"]])
def test_western_text_is_still_read(words, tmp_path):
    rows = [[words[i % 2], *row[1:]] for i, row in enumerate(rows_of())]
    assert set(read(tmp_path, rows, encoding="cp1252").site) == set(words)
