"""The quick paths for large files give what the careful ones give."""

import csv
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordinalkit import read_table
from ordinalkit.data.reading.formats import text
from ordinalkit.data.reading.strings import tidied_and_keys
from ordinalkit.data.spelling import key, tidy
from ordinalkit.prediction.column_roles import load_problem
from tests.data.surveys import as_text, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rows_of(content, separator):
    try:
        rows = text.read_delimited(content.encode(), "t", separator)
    except ValueError as error:
        return str(error)
    filled = np.flatnonzero(rows.extents()[1])
    return filled.tolist(), [[cell.lstrip(" ") for cell in row] for row in rows.take(filled)]


@pytest.mark.parametrize("separator", ",\t ")
def test_arrow_and_the_csv_module_cut_any_text_alike(separator, monkeypatch):
    rng, taken = random.Random(0), []
    cells = ["1", "é", "ab", '"q"', f'"a{separator}\nb"', '"x ""y"""'] * 12
    cells += ["", " ", '5"', ' "a"', '"', '"a"b', "\n", separator, "\t"]
    regular = text._regular
    monkeypatch.setattr(
        text, "_regular", lambda *a, **k: taken.append(regular(*a, **k)) or taken[-1]
    )
    for _ in range(50):
        content = "".join(separator.join(rng.choices(cells, k=3)) + "\n" for _ in range(12))
        monkeypatch.setattr(text, "_FIRST_BYTES", 10**6)
        expected = rows_of(content, separator)
        monkeypatch.setattr(text, "_FIRST_BYTES", 1)
        monkeypatch.setattr(text, "_BLOCK_BYTES", rng.randint(1, 40))
        assert rows_of(content, separator) == expected, content
    assert 10 < sum(map(bool, taken)) < 0.9 * len(taken)


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("aZ 0.,'=-é\t\u200b’", max_size=5), min_size=1, max_size=3))
def test_whole_arrays_are_tidied_as_single_cells_are(cells):
    texts, keys = tidied_and_keys(pa.array(cells))
    assert (texts.to_pylist(), keys.to_pylist()) == ([*map(tidy, cells)], [*map(key, cells)])


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_is_odd_deep_in_a_long_file_is_still_seen(quoting, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 20_000)
    x = np.random.default_rng(0).normal(size=3000) * 10.0 ** np.resize(range(-30, 30), 3000)
    header = ["who", "x", "zip", "y"]
    rows = [
        [f"R_{i}", repr(v).replace(".", ","), 10000 + i % 5, i % 3]
        for i, v in enumerate(x.tolist())
    ]
    rows[2500][:3], x[2500] = ["n/a", "N/A", "02139"], np.nan
    rows[2600][0] = "R  é "
    lines = [["Title"], header, *rows[:2000], [], header, *rows[2000:], ["Total", "1,5"]]
    path = write(tmp_path, as_text(lines, ";", quoting=quoting))
    table = read_table(path)
    np.testing.assert_array_equal(table.x, x)
    assert (table.zip[2500], table.who[2600], pd.isna(table.who[2500])) == ("02139", "R é", True)
    assert load_problem(path).left_out == {"who": "an identifier"}
    table.loc[0, ["x", "y"]] = 0  # the frame is the user's to change
    rows[2900][1] = "ten"
    with pytest.raises(ValueError, match="Row 2905 has 'ten' in the column 'x'"):
        read_table(write(tmp_path, as_text(lines, ";", quoting=quoting)))
