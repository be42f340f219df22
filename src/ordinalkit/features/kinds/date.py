"""A column of dates, which gives its trend and its cycles."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.dates.column import UnreadTimes, read_dates
from ordinalkit.data.reading.dates.digits import DESCRIPTIONS, digits_format
from ordinalkit.data.reading.dates.mixed import MIXED, read_mixed
from ordinalkit.data.reading.dates.zones import local_times, with_offsets
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import as_days, has_dates_as_numbers
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Encoder, Kind, Learnt, Training
from ordinalkit.features.kinds.duration import Days, days_of
from ordinalkit.features.kinds.number import Scaled, round_range
from ordinalkit.solvers.graph.operations import look_up


class Cycle(NamedTuple):
    """A period in days, the `step` below which two phases are one, and the turns to be seen."""

    period: float
    step: float
    fewest_turns: float


_CYCLES = {
    "time of year": Cycle(365.2425, 28, 1.5),
    "day of week": Cycle(7, 1, 3),
    "time of day": Cycle(1, 1 / 24, 1.5),
}
_ROWS_FOR_A_CYCLE = 40
_FIRST_MONDAY = 4  # in days since 1970
#: The share of the training rows' span for which their trend is taken to go on.
_TREND_REACH = 0.25


@dataclass(frozen=True)
class Trend(Days, stored_as="trend"):
    """A date as a number, which stays at the nearer of the `limits` once it is past them.

    Far from its rows, a line runs off the scale, and a kernel forgets every other column.
    """

    limits: list[float] | None = None

    def encode(self, values: Any) -> Floats:
        days = days_of(values)
        return Scaled.encode(
            self, days if self.limits is None else np.clip(days, self.limits[0], self.limits[1])
        )


@dataclass(frozen=True)
class Phase(Encoder, stored_as="phase"):
    """Cyclical encoding of a date, as a sine and a cosine; for the week, also a weekend flag.

    A blank gets the training rows' `means`, or NaN if there are none. Unless the encoder is
    `local`, it takes the cycles in UTC.
    """

    cycle: str
    means: list[float] | None = None
    local: bool = False

    def names(self) -> list[str]:
        waves = [f"{self.column} ({self.cycle}, {wave})" for wave in ("sine", "cosine")]
        return [*waves, f"{self.column} (weekend)"] if self.cycle == "day of week" else waves

    def encode(self, values: Any) -> Floats:
        days = days_of(values, local=self.local)
        phase = _phase(days, self.cycle)
        if self.cycle == "day of week":  # a table, which an exported model gives to the last bit
            weekdays = np.arange(7.0)
            table = np.column_stack((*_waves(weekdays, self.cycle), weekdays >= 5))
            features = look_up(table, np.where(np.isnan(phase), 0, phase).astype(np.intp))
        else:
            features = np.column_stack(_waves(phase, self.cycle))
        blank = np.nan if self.means is None else self.means
        return np.where(np.isnan(days)[:, None], blank, features)


class Date(Kind):
    name = "date"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if table.declaration(name).date_format is not None:
            return True
        return column.is_dates() or has_dates_as_numbers(column)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        column, declared = table.columns[name], table.declaration(name)
        date_format = None if declared.date_format == MIXED else declared.date_format
        if date_format is not None:
            table.add_evidence(name, f"the format {date_format} is declared")
        elif date_format := digits_format(column.plain_values(), name, are_dates=True):
            table.add_evidence(name, DESCRIPTIONS[date_format])
        try:
            dates = read_dates(column, date_format, declared.latest_year)
        except UnreadTimes as error:
            if date_format is not None:
                raise
            return ColumnSchema(name, self.name, left_out=str(error).removesuffix(".")), None
        for phrase in dates.evidence or ([] if date_format else ["every cell is a date"]):
            table.add_evidence(name, phrase)
        for question in dates.questions:
            table.add_question(question)
        is_settled = not dates.questions  # a schema file must not declare a provisional reading
        schema = ColumnSchema(
            name,
            self.name,
            range=round_range(as_days(dates.utc)),
            date_format=dates.date_format if is_settled else date_format,
            latest_year=dates.latest_year if is_settled else declared.latest_year,
        )
        return schema, with_offsets(dates.utc, dates.offsets)

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        column, declared = table.columns[name], table.declaration(name)
        if column.is_empty():
            return np.full(len(table.rows), np.datetime64("NaT", "us"))
        column.omit(column.non_answers())
        date_format = declared.date_format or schema.date_format
        if date_format == MIXED:
            return read_mixed(column, schema.day_first)
        latest_year = declared.latest_year or schema.latest_year or _latest_year_around(schema)
        dates = read_dates(column, date_format, latest_year)
        if dates.questions:
            raise OpenQuestions(dates.questions)
        return with_offsets(dates.utc, dates.offsets)

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        days = as_days(values)
        limits = None if training.baseline else _trend_limits(days)
        learnt = [Learnt(Trend.fit(schema.name, days, training, limits=limits))]
        known = ~np.isnan(days)
        local_days = as_days(local_times(values))[known]
        for cycle in () if training.baseline else _CYCLES:
            if known.sum() >= _ROWS_FOR_A_CYCLE * len(learnt) and _shows(local_days, cycle):
                phase = Phase(schema.name, cycle, local=True)
                features = phase.encode(values)[known]
                means = np.average(features, axis=0, weights=training.weights[known]).tolist()
                learnt.append(Learnt(replace(phase, means=means) if training.fill else phase))
        return learnt


def _latest_year_around(schema: ColumnSchema) -> int | None:
    """Return the end of the hundred years that have the training dates in their middle."""
    if schema.range is None:
        return None
    return 1970 + round(float(np.mean(schema.range)) / _CYCLES["time of year"].period) + 50


def _trend_limits(days: Floats) -> list[float] | None:
    if (span := round_range(days)) is None:
        return None if np.isnan(days).all() else [float(np.nanmin(days))] * 2
    reach = _TREND_REACH * (span[1] - span[0])
    return [span[0] - reach, span[1] + reach]


def _waves(phase: Floats, cycle: str) -> tuple[Floats, Floats]:
    angle = 2 * np.pi * phase / _CYCLES[cycle].period
    return np.sin(angle), np.cos(angle)


def _phase(days: Floats, cycle: str) -> Floats:
    """Return the days since the cycle last began."""
    if cycle == "day of week":
        return (np.floor(days) - _FIRST_MONDAY) % 7
    return days % _CYCLES[cycle].period


def _shows(days: Floats, name: str) -> bool:
    """Tell whether the dates go round a cycle often enough, and at several places, to learn it."""
    cycle = _CYCLES[name]
    if np.ptp(days) < cycle.fewest_turns * cycle.period:
        return False
    if name == "day of week":  # the first of each month, say, falls on any weekday
        gaps = np.diff(np.unique(np.floor(days)))
        if gaps.min() >= 28:
            return False
    return len(np.unique(_phase(days, name) // cycle.step)) > 2


KIND = Date()
