"""Dates: the order of their fields, their century, their zones, and dates in digits."""

from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordinalkit as ok
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.dates.centuries import latest_year_of
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import has_dates_as_numbers
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.kinds import KINDS

DATE = KINDS["date"]


def scattered(start, end, unit="D", n=300):
    ends = np.array([start, end], f"datetime64[{unit}]").astype(np.int64)
    drawn = np.random.default_rng(0).integers(*ends, n)
    return pd.DatetimeIndex(drawn.astype(f"datetime64[{unit}]"))


def table_of(cells, name="x", **declared):
    return Table(pd.DataFrame({name: cells}), ReadOptions(schema={name: declared}))


def learn(cells, name="x", **declared):
    table = table_of(cells, name, **declared)
    assert DATE.claims(table, name)
    schema, values = DATE.learn(table, name)
    table.ask_questions()
    assert table.evidence[name]
    return schema, values.astype("datetime64[us]")


RECENT = scattered("2020", "2023", "m")


@pytest.mark.parametrize(
    ("dates", "spelling"),
    [
        (scattered("1937", "2007"), "%d/%m/%y"),
        (scattered("1920", "2007"), "%m/%d/%y"),
        (scattered("1940", "1996"), "%d%b%y"),
        (pd.date_range("2020", periods=600), "%y-%m-%d"),
        (pd.date_range("2003", periods=60, freq="MS"), "%d/%m/%y"),
        (pd.date_range("2019", periods=30, freq="MS"), "%m/%d/%Y"),
        (RECENT, "%y/%m/%d %H:%M"),
        (RECENT, "%d/%b/%y %H:%M"),
        (RECENT[:2], "%d/%b/%y %I:%M %p"),
        (RECENT, "%a %b %d %H:%M:%S UTC %Y"),
        (RECENT, "%Y%m%d%H%M%S"),
        (RECENT.normalize(), "%Y%m%d"),
    ],
)
def test_the_only_reading_that_the_cells_support_is_taken_and_kept(dates, spelling):
    schema, values = learn(cells := dates.strftime(spelling))
    assert_array_equal(values, dates)
    for row in 0, 1:
        assert DATE.read(table_of(cells[row : row + 1]), "x", schema)[0] == dates[row]


@pytest.mark.parametrize(
    ("cells", "answer", "first"),
    [
        (["01/02/2024", "03/04/2024"], {"date_format": "%m/%d/%Y"}, "2024-01-02"),
        (["20-01-05", "21-03-04"], {"date_format": "%y-%m-%d"}, "2020-01-05"),
        (["25/01/45", "13/03/52"], {"latest_year": 2099}, "2045-01-25"),
    ],
)
def test_two_readings_are_a_question_whose_answer_stands(cells, answer, first):
    with pytest.raises(OpenQuestions) as asked:
        learn(cells)
    assert answer in [each.settings for each in asked.value.questions[0].answers]
    assert learn(cells, **answer)[1][0] == np.datetime64(first)


def test_a_cell_against_the_format_is_refused():
    with pytest.raises(ValueError, match=r"Row 2 has '01/31/2024'.*%d/%m/%Y"):
        learn(["01/02/2024", "01/31/2024"], date_format="%d/%m/%Y")
    schema = learn(["31/01/2024", "01/02/2024"])[0]
    with pytest.raises(ValueError, match="01/31/2024"):
        DATE.read(table_of(["01/31/2024"]), "x", schema)
    odd = learn(["450131", "460201"], date_format="%y%m%d", latest_year=2000)[1]
    assert odd[0] == np.datetime64("1945-01-31")


@pytest.mark.parametrize(
    ("first", "last", "is_settled"),
    [
        (1925, 1995, True),
        (1998, 2040, True),
        (2020, 2032, True),
        (2024, 2024, True),
        (1963, 1964, True),
        (1930, 1960, False),
        (1920, 2025, False),
    ],
)
def test_a_run_of_years_shows_its_century_or_not(first, last, is_settled):
    latest = latest_year_of(np.arange(first, last + 1) % 100, 2026)
    assert last <= latest < first + 100 if is_settled else latest is None


@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("GMT+2", 2),
        ("EST", -5),
        ("IST", 5.5),
        ("-03:30", -3.5),
        ("Asia/Tokyo", 9),
        ("GMT+0100 (Central European Time)", 1),
    ],
)
def test_the_trend_is_in_utc_and_cycles_are_in_local_time(zone, hours):
    naive = pd.DataFrame({"x": RECENT})
    prepare = ok.PrepareColumns(standardize=False).fit(naive)
    expected = prepare.transform(naive).to_numpy(copy=True)
    expected[:, 0] -= hours / 24
    aware = RECENT.tz_localize(timezone(timedelta(hours=hours)))
    spellings = "%Y-%m-%d %H:%M ", "%b %d, %Y %I:%M %p ", "%Y/%m/%d %I:%M:%S %p "
    for cells in aware, aware.astype(object), *(RECENT.strftime(s + zone) for s in spellings):
        assert_allclose(prepare.transform(pd.DataFrame({"x": cells})), expected, rtol=0, atol=1e-9)


def test_an_older_model_reads_as_pandas_did():
    schema = ColumnSchema("x", "date", date_format="mixed", day_first=True)
    dates = DATE.read(table_of(["01/02/59", "Jan 5, 2024 10:00 AM GMT+2"]), "x", schema)
    assert_array_equal(dates, np.array(["2059-02-01", "2024-01-05T12"], "datetime64[us]"))


def test_unix_times_are_told_from_other_large_numbers():
    rng = np.random.default_rng(0)
    midnights = 86_400 * rng.integers(15_000, 19_000, 300)
    by_day = midnights + rng.integers(8 * 3600, 20 * 3600, 300)
    even = rng.integers(1.2e9, 1.7e9, 300)
    for seconds, name in (midnights, "x"), (by_day, "x"), (even, "createdAt"):
        for unit in 1, 1000:
            assert_array_equal(learn(seconds * unit, name)[1], seconds.astype("datetime64[s]"))
    phones = rng.choice(np.arange(201_200, 219_999, 97), 300) * 10_000 + rng.integers(0, 1e4, 300)
    prices = rng.integers(500, 2000, 300) * 10**6
    for others in even, phones, prices, 10**9 + np.arange(300) * 7, 20240001 + np.arange(300):
        assert not has_dates_as_numbers(table_of(others).columns["x"])


def test_dates_that_read_alike_both_ways_settle_nothing_for_new_rows():
    schema = learn(["01/01/2024", "02/02/2024"])[0]
    with pytest.raises(OpenQuestions, match="day or the month"):
        DATE.read(table_of(["03/04/2024"]), "x", schema)


def test_quarter_ends_are_not_taken_for_the_years_2030_and_2031():
    ends = pd.date_range("2001", "2026", freq="QE").delete([3, 50])[np.r_[50:98, 0:50]]
    with pytest.raises(OpenQuestions):
        learn(ends.strftime("%d/%m/%y"))
