"""A column of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target import ranks_among
from ordinalkit.features.base import Encoder, Kind, Learnt, Training
from ordinalkit.features.kinds.numbering import numbers_are_labels
from ordinalkit.solvers.graph.operations import as_floats

#: A column has heavy tails if its standard deviation is over this many times that of its bulk.
_HEAVY = 2.0
#: For a normal distribution, the standard deviations from its first decile to its last.
_DECILE_RANGE = 2.563
_FEWEST_FOR_TAILS = 50
_FAR = 5  # times the training rows' range


@dataclass(frozen=True)
class Scaled(Encoder, stored_as="scaled"):
    """(x − center) / scale, where a blank x is `fill`, unless that is None.

    If the column has a `bulk`, its median and its width, x is first replaced by
    atan((x − median) / width). That soft-clips outliers: it is nearly linear within the bulk, and
    acts much as normal scores do, with no row's value stored.
    """

    fill: float | None
    center: float = 0.0
    scale: float = 1.0
    bulk: list[float] | None = None

    @classmethod
    def fit(cls, column: str, values: Floats, training: Training, **others: Any) -> Any:
        """Learn the fill, the centre and the scale, as if each row came its weight's times."""
        known, weights = ~np.isnan(values), training.weights
        if not known.any():
            return cls(column, 0.0 if training.fill else None, **others)
        low, median, high = _quantiles(values[known], weights[known], [0.1, 0.5, 0.9])
        fill = median if training.fill else None
        if not training.standardize:
            return cls(column, fill, **others)
        if np.ptp(values[known]) == 0:
            return cls(column, fill, median, **others)
        values, bulk = np.where(known, values, median), None
        center, scale = _moments(values, weights)
        width = (high - low) / _DECILE_RANGE
        if scale > _HEAVY * width > 0 and known.sum() >= _FEWEST_FOR_TAILS:
            bulk = [median, width]
            center, scale = _moments(_soft_clipped(values, bulk), weights)
        return cls(column, fill, center, scale or 1.0, bulk, **others)

    def names(self) -> list[str]:
        return [self.column]

    def encode(self, values: Any) -> Floats:
        return self.scaled(as_floats(values))[:, None]

    @classmethod
    def side_by_side(cls, encoders: Sequence["Scaled"]) -> "Scaled":
        """Return one encoder whose `scaled` takes a matrix. All must fill alike, and clip alike."""

        def joined(name: str) -> Any:
            own = [getattr(each, name) for each in encoders]
            return None if own[0] is None else np.array(own).T

        return cls("", *map(joined, ("fill", "center", "scale", "bulk")))

    def scaled(self, values: Floats) -> Floats:
        """Return the feature of each value, in the same shape."""
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if self.bulk is not None:
            values = _soft_clipped(values, self.bulk)
        return (values - self.center) / self.scale


class Number(Kind):
    name = "number"
    evidence = "its cells are numbers"

    def claims(self, table: Table, name: str) -> bool:
        return table.holds_numbers(name) and not numbers_are_labels(table, name)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        values = (
            table.values(name) if table.holds_numbers(name) else table.provisional_numbers(name)
        )
        assert isinstance(values, np.ndarray)
        return ColumnSchema(name, self.name, range=round_range(values)), values

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        column = table.columns[name]
        if column.typed_times() is not None and not column.is_empty():
            raise ValueError(f"The column {name!r} must hold numbers, as in the fit, not dates.")
        if not column.is_numeric():
            truths = ranks_among(column, ["False", "True"], strict=False)
            if truths.min() > -2:
                return np.where(truths < 0, np.nan, truths)
            column.omit(column.non_answers())
        elif column.plain_values() is None or column.value_labels:
            column.omit(column.non_answers())
        values = table.numbers(name, "The model takes numbers there: correct or empty that cell.")
        note_far_values(table, name, values, schema)
        return values

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        return [Learnt(Scaled.fit(schema.name, np.asarray(values, dtype=np.float64), training))]


def round_range(values: Floats) -> list[float] | None:
    """Return round numbers around the values, which give away no row's own.

    >>> round_range(np.array([18.2, 43.7, np.nan]))
    [18.0, 44.0]
    """
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not 1e-100 < high - low < 1e100:
        return None
    unit = 10 ** (np.floor(np.log10(high - low)) - 1)
    return [float(f"{end * unit:.12g}") for end in (np.floor(low / unit), np.ceil(high / unit))]


def usual_range(schema: ColumnSchema) -> tuple[float, float]:
    """Return the values beyond which the unit has probably changed since training."""
    if schema.range is None or schema.range[0] == schema.range[1]:
        return -np.inf, np.inf
    low, high = schema.range
    return low - _FAR * (high - low), high + _FAR * (high - low)


def note_far_values(table: Table, name: str, values: Floats, schema: ColumnSchema) -> None:
    """Point out values so far from the training rows' that the unit has probably changed."""
    lowest, highest = usual_range(schema)
    far = np.flatnonzero((values < lowest) | (values > highest))
    if len(far) and schema.range is not None:
        low, high = schema.range
        table.notices.append(
            f"Row {table.rows[far[0]]} has {values[far[0]]:g} in the column {name!r}, where "
            f"training had {low:g} to {high:g}. Check its unit and its decimal mark."
        )


def _soft_clipped(values: Floats, bulk: list[float]) -> Floats:
    median, width = bulk
    return np.arctan((values - median) / width)


def _moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    """Return weighted quantiles. One that falls between two rows is their mean."""
    if weights.min() == weights.max():
        ordered, below = np.sort(values), np.arange(1, len(values) + 1)
    else:
        rising = np.argsort(values)
        ordered, below = values[rising], np.cumsum(weights[rising])
    marks = below[-1] * np.array(shares)
    left, right = (np.searchsorted(below, marks, side=side) for side in ("left", "right"))
    return list(((ordered[left] + ordered[right]) / 2).tolist())


KIND = Number()
