"""A column of lengths of time, or of times of day."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.dates.column import UnreadTimes
from ordinalkit.data.reading.dates.zones import local_times
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import as_days, holds_durations, read_durations
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Kind, Learnt, Training
from ordinalkit.features.kinds.number import Scaled, note_far_values, round_range


class InDays(NamedTuple):
    """Times that are numbers of days already, as in a graph: in UTC, and on the local clock."""

    utc: Floats
    local: Floats


def days_of(times: Any, *, local: bool = False) -> Floats:
    """Return the length of durations, or the time since 1970 of dates."""
    if isinstance(times, InDays):
        return times.local if local else times.utc
    return as_days(local_times(times) if local else times)


@dataclass(frozen=True)
class Days(Scaled, stored_as="days"):
    """A duration's length, or a date's time since 1970, in days; then as any number."""

    def encode(self, values: Any) -> Floats:
        return super().encode(days_of(values))


class Duration(Kind):
    name = "duration"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        return column.is_dates() and holds_durations(column)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        try:
            times = read_durations(table.columns[name])
        except UnreadTimes as error:
            return ColumnSchema(name, self.name, left_out=str(error).removesuffix(".")), None
        table.add_evidence(name, "lengths of time, or times of day")
        span = round_range(as_days(times))
        return ColumnSchema(name, self.name, range=span), times

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        column = table.columns[name]
        if column.is_empty():
            return np.full(len(table.rows), np.timedelta64("NaT", "us"))
        column.omit(column.non_answers())
        times = read_durations(column)
        note_far_values(table, name, as_days(times), schema)
        return times

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        return [Learnt(Days.fit(schema.name, as_days(values), training))]


KIND = Duration()
