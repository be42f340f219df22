"""A column of dates, which gives its trend and its cycles."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import as_days
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Encoder, Learnt, Training
from ordinalkit.features.kinds.duration import Days, Duration
from ordinalkit.features.kinds.number import Scaled, round_range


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
        days = as_days(values)
        return Scaled.encode(
            self, days if self.limits is None else np.clip(days, self.limits[0], self.limits[1])
        )


@dataclass(frozen=True)
class Phase(Encoder, stored_as="phase"):
    """Cyclical encoding of a date, as a sine and a cosine; for the week, also a weekend flag.

    A blank gets the training rows' `means`, or NaN if there are none.
    """

    cycle: str
    means: list[float] | None = None

    def names(self) -> list[str]:
        waves = [f"{self.column} ({self.cycle}, {wave})" for wave in ("sine", "cosine")]
        return [*waves, f"{self.column} (weekend)"] if self.cycle == "day of week" else waves

    def encode(self, values: Any) -> Floats:
        days = as_days(values)
        phase = _phase(days, self.cycle)
        angle = 2 * np.pi * phase / _CYCLES[self.cycle].period
        columns = [np.sin(angle), np.cos(angle)]
        if self.cycle == "day of week":
            columns.append(phase >= 5)
        features = np.column_stack(columns)
        features[np.isnan(days)] = np.nan if self.means is None else self.means
        return features


class Date(Duration):
    name = "date"

    def claims(self, table: Table, name: str) -> bool:
        return table.columns[name].is_dates()

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        days = as_days(values)
        limits = None if training.baseline else _trend_limits(days)
        learnt = [Learnt(Trend.fit(schema.name, days, training, limits=limits))]
        known = ~np.isnan(days)
        for cycle in () if training.baseline else _CYCLES:
            if known.sum() >= _ROWS_FOR_A_CYCLE * len(learnt) and _shows(days[known], cycle):
                features = Phase(schema.name, cycle).encode(values)[known]
                means = np.average(features, axis=0, weights=training.weights[known]).tolist()
                learnt.append(Learnt(Phase(schema.name, cycle, means if training.fill else None)))
        return learnt


def _trend_limits(days: Floats) -> list[float] | None:
    if (span := round_range(days)) is None:
        return None if np.isnan(days).all() else [float(np.nanmin(days))] * 2
    reach = _TREND_REACH * (span[1] - span[0])
    return [span[0] - reach, span[1] + reach]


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
