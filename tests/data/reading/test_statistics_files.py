"""Files of SPSS, Stata and SAS that are damaged, or whose formats give numbers a meaning."""

from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordinalkit as ok
from ordinalkit.data.reading.table import Table
from ordinalkit.prediction.column_roles import load_problem

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"X": RANDOM.normal(size=60).round(2), "S": ["ab", "c", "d"] * 20})
TABLE["Y"] = np.digitize(TABLE.X + RANDOM.logistic(size=60), [-1, 1]) + 1
LABELS = {"Y": {1: "Dull", 2: "Meh", 3: "Fun"}}
WRITERS = {
    "sav": partial(pyreadstat.write_sav, variable_value_labels=LABELS),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
    "xpt 5": partial(pyreadstat.write_xport, file_format_version=5),
    "xpt 8": pyreadstat.write_xport,
    "dta 8": partial(pyreadstat.write_dta, version=8, variable_value_labels=LABELS),
    "dta 12": partial(pyreadstat.write_dta, version=12, variable_value_labels=LABELS),
    "dta 14": partial(pyreadstat.write_dta, version=14, variable_value_labels=LABELS),
    "dta by pandas": partial(pd.DataFrame.to_stata, byteorder=">", value_labels=LABELS),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize("kind", WRITERS)
def test_a_whole_file_is_read_and_one_cut_short_is_refused(kind, path):
    WRITERS[kind](TABLE, path)
    np.testing.assert_allclose(ok.read_table(path).X, TABLE.X)
    content = path.read_bytes()
    lacking = [90, 160, 240, len(content) // 2] + [1, 10, 30] * (kind != "por")  # padding there
    for n_bytes in lacking:
        path.write_bytes(content[:-n_bytes])
        with pytest.raises(ValueError, match=r"can't be read.*Export it again"):
            ok.read_table(path)


def test_a_transport_file_that_counts_its_rows_is_refused_when_it_lacks_some(path):
    pyreadstat.write_xport(TABLE[["X", "Y"]], path)
    path.write_bytes(path.read_bytes()[:-80])  # five whole rows
    with pytest.raises(ValueError, match="cut short"):
        ok.read_table(path)


def test_a_transport_file_of_several_tables_is_refused(path):
    WRITERS["xpt 5"](TABLE, path)
    content = path.read_bytes()
    path.write_bytes(content + content[240:])
    with pytest.raises(ValueError, match="several tables"):
        ok.read_table(path)


def test_a_header_of_zeros_is_refused(path):
    TABLE.to_stata(path, write_index=False)
    content = path.read_bytes()
    path.write_bytes(content[:112] + bytes(99) + content[211:])
    with pytest.raises(ValueError, match="can't be read"):
        ok.read_table(path)


def test_a_portable_file_gives_the_same_regression(path):
    pyreadstat.write_por(TABLE, path)
    read, expected = (ok.regress("Y ~ X + S", source).coefficients for source in (path, TABLE))
    pd.testing.assert_frame_equal(read, expected)


@pytest.mark.parametrize(
    ("kind", "display", "number", "text"),
    [
        ("dta 14", "%tdDD/NN/CCYY", 21946, "2020-02-01"),
        ("dta 14", "%-td", -1, "1959-12-31"),
        ("dta 14", "%dCY-N-D", 366, "1961-01-01"),
        ("dta 14", "%tw", 53, "1961-01-08"),
        ("dta 14", "%tm", 721, "2020-02-01"),
        ("dta 14", "%tmMon_CCYY", -1, "1959-12-01"),
        ("dta 14", "%tq", 241, "2020-04-01"),
        ("dta 14", "%th", 121, "2020-07-01"),
        ("dta 14", "%tcCCYY-NN-DD_HH:MM", 90_000_000, "1960-01-02 01:00:00"),
        ("dta 14", "%tcHH:MM", 5_400_000, "01:30:00"),
        ("dta 14", "%ty", 2020, "2020"),
        ("dta 14", "%9.0gc", 2020, "2020"),
        ("sav", "EDATE10", 86400, "1582-10-15"),
        ("sav", "MOYR8", 13_799_894_400, "2020-02-01"),
        ("sav", "DATETIME20", 13_799_898_000, "2020-02-01 01:00:00"),
        ("sav", "TIME8", 104_400, "29:00:00"),
        ("xpt 8", "MONYY7.", 21946, "2020-02-01"),
        ("xpt 8", "DDMMYYP10.", 21946, "2020-02-01"),
        ("xpt 8", "E8601DT19.", 90_000, "1960-01-02 01:00:00"),
        ("xpt 8", "HHMM5.", 5400, "01:30:00"),
        ("xpt 8", "DOLLAR8.2", 5400, "5400"),
    ],
)
def test_a_display_format_tells_dates_from_numbers(kind, display, number, text, path):
    frame = pd.DataFrame({"T": [number, np.nan], "Y": [1, 2]})
    WRITERS[kind](frame, path, variable_format={"T": display})
    column = Table(path).columns["T"]
    assert column.cells.tolist() == [text, ""]
    assert column.is_dates() != text.isdigit()


@pytest.mark.parametrize("far", [6.3e12, -1e300])
def test_an_impossible_date_is_missing_and_spoils_no_other_column(far, path):
    frame = TABLE.assign(seen=[far] + [13_799_894_400] * 59)
    pyreadstat.write_sav(frame, path, variable_format={"seen": "DATETIME20"})
    table = Table(path)
    assert table.columns["seen"].cells[:2].tolist() == ["", "2020-02-01"]
    assert "impossible dates or times in 'seen'" in table.notices[0]
    read, expected = (ok.regress("Y ~ X", source).coefficients for source in (path, TABLE))
    pd.testing.assert_frame_equal(read, expected)


def test_a_users_sas_format_makes_codes_categories_but_not_a_measurement(path):
    frame = TABLE.assign(SITE=[1, 2, 10] * 20, DOSE=[1, 2] * 30, AGE=range(20, 80))
    formats = {"SITE": "SITEFMT.", "Y": "GRADE.", "DOSE": "BEST12.", "AGE": "AGEGRP."}
    pyreadstat.write_xport(frame, path, variable_format=formats)
    read = ok.regress("Y ~ SITE + DOSE + AGE", path).coefficients
    assert read.index.tolist() == ["SITE=2", "SITE=10", "DOSE", "AGE"]
    expected = ok.regress("Y ~ factor(SITE) + DOSE + AGE", frame).coefficients
    np.testing.assert_allclose(read, expected)
    np.testing.assert_allclose(
        ok.regress("Y ~ SITE + DOSE + AGE", ok.read_table(path)).coefficients, expected
    )


def test_a_formatted_sas_target_is_whole_numbers_and_its_stray_code_is_refused(path):
    frame = TABLE.assign(Y=TABLE.Y.where(TABLE.index > 3, 99))
    pyreadstat.write_xport(frame, path, variable_format={"Y": "GRADE."})
    with pytest.raises(ValueError, match="'Y' has 99"):
        ok.regress("Y ~ X", path)
    assert load_problem(path, missing=[99]).order == [1, 2, 3]
