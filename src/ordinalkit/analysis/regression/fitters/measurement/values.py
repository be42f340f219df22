"""A measurement's distinct values, and the groups of neighbouring values that stand for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.target import MAX_LEVELS

#: Numbers with more distinct values than this, and no declared order, are a measurement.
MOST_GRADES = 20
#: A group of values has at least this many rows.
LEAST_ROWS = 5

_MARKS = 60
_HEAP = 0.025  # the share of the rows that gives one value a group of its own


def is_measurement(n_values: int, n_rows: float) -> bool:
    """Tell a measurement from grades. In a small table, it has few ties."""
    return n_values > MOST_GRADES or n_values > max(2 * LEAST_ROWS, n_rows / 2)


@dataclass(frozen=True, eq=False)
class Measurement:
    """The response of a sample.

    Attributes
    ----------
    values : array
        The distinct values, in rising order.
    ranks : int array
        Each row's place among them.
    counts, weights : float array
        The number of rows that have each value, and their weight.
    """

    values: Array
    ranks: Ints
    counts: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Array, ranks: Ints, counts: Floats, weights: Floats) -> "Measurement":
        """Take the rows' counts and weights."""
        rows = np.bincount(ranks, np.maximum(counts, 1))
        return cls(values, ranks, rows.astype(float), np.bincount(ranks, weights).astype(float))

    @property
    def is_banded(self) -> bool:
        """Whether there are so many values that the sample's levels are the groups."""
        return len(self.values) > MAX_LEVELS

    @cached_property
    def kept(self) -> Ints:
        """The thresholds between the groups. Threshold k lies just above the value k."""
        cuts = self._spread_cuts() if self.is_banded else np.arange(len(self.values) - 1)
        below = np.cumsum(self.counts)
        while len(cuts):
            sizes = np.diff(below[cuts], prepend=0, append=below[-1])
            if sizes[smallest := int(np.argmin(sizes))] >= LEAST_ROWS:
                return cuts
            before, _, after = np.pad(sizes, 1, constant_values=np.inf)[smallest : smallest + 3]
            cuts = np.delete(cuts, smallest - (before < after))
        return np.array([len(self.values) // 2 - 1])

    @cached_property
    def groups(self) -> Ints:
        """The group of each value."""
        return groups_between(self.kept, len(self.values))

    @cached_property
    def group_means(self) -> Floats:
        """The mean of each group's rows. A group of one value has just that value."""
        lowest = self.values[np.append(0, self.kept + 1)].astype(float)
        excess = np.bincount(self.groups, self.weights * (self.values - lowest[self.groups]))
        return lowest + excess / np.bincount(self.groups, self.weights)

    def quantile_cuts(self, n_grades: int) -> Ints:
        """Return the thresholds that come nearest to parting the rows into equal grades."""
        below, marks = self._below, np.arange(1, n_grades) / n_grades
        return np.unique([np.argmin(np.abs(below - mark)) for mark in marks])

    def tops(self, cuts: Ints) -> list[float]:
        """Return the highest value of each run that some thresholds leave."""
        return list(self.values[np.append(cuts, -1)].tolist())

    @property
    def _below(self) -> Floats:
        return np.cumsum(self.weights)[:-1] / self.weights.sum()

    def _spread_cuts(self) -> Ints:
        """Space thresholds evenly in a blend of the rank and its logit, to follow the tails too."""
        below = np.cumsum(self.counts)[:-1] / self.counts.sum()
        logits = special.logit(below)
        places = below + (logits - logits[0]) / np.ptp(logits)
        even = np.searchsorted(places, np.linspace(places[0], places[-1], _MARKS))
        heaps = np.flatnonzero(self.counts >= _HEAP * self.counts.sum())
        return np.unique(np.concatenate((even, heaps - 1, heaps)).clip(0, len(below) - 1))


def groups_between(cuts: Ints, n_values: int) -> Ints:
    """Return, for each value, the number of these thresholds that lie below it."""
    return np.repeat(np.arange(len(cuts) + 1), np.diff(cuts, prepend=-1, append=n_values - 1))
