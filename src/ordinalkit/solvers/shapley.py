"""Shapley values of a function of features, for columns that each own some of the features.

A set of columns is worth the function's mean over the reference rows, when those columns take the
explained row's values. A walk turns one reference row into the explained row, a column at a time,
and credits each column with its step. Each reference row is walked in its own random order and in
the reverse of it. The steps of a walk sum to f(row) − f(reference row), so the values sum exactly,
and a pair of walks is exact for interactions of two columns.

Štrumbelj and Kononenko (2014), "Explaining prediction models and individual predictions with
feature contributions"; Mitchell, Cooper, Frank and Holmes (2022), "Sampling permutations for
Shapley value estimation".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints

_MOST_EXACT_COLUMNS = 5
_MOST_REMEMBERED_COLUMNS = 12  # among so few, later walks meet the same sets again
_FEWEST_PAIRS = 16  # in a round
_MOST_STEPS = 16_384  # for one row, unless one round needs more
_BATCH_VALUES = 2_000_000


def same(a: Floats, b: Floats) -> Array:
    """Compare values, with one blank equal to another."""
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


@dataclass(frozen=True)
class Game:
    """A `function` of features, its `reference` rows, and the column that owns each feature."""

    function: Callable[[Floats], Floats]
    reference: Floats
    owners: Ints
    n_columns: int

    @cached_property
    def at_reference(self) -> Floats:
        """The function at each reference row."""
        return self.function(self.reference)

    @property
    def rows_at_once(self) -> int:
        """How many rows `shapley_values` can take, in some tens of megabytes."""
        n_walks = 2 * max(len(self.reference), _FEWEST_PAIRS)
        width = max(len(self.owners), self.n_columns, 8, self._n_remembered // 16)
        return max(_BATCH_VALUES // (4 * n_walks * width), 1)

    @property
    def _n_remembered(self) -> int:
        return 2**self.n_columns if self.n_columns <= _MOST_REMEMBERED_COLUMNS else 0

    def shapley_values(self, X: Floats, tolerance: float, seed: int) -> Floats:
        """Return a value for each row and column.

        Rounds of walks go on until each of a row's values has a standard error within `tolerance`,
        or the row has had its share of steps. No row's values depend on the other rows.
        """
        if self.n_columns <= _MOST_EXACT_COLUMNS:
            return self.exact_values(X)
        repeats = -(-_FEWEST_PAIRS // len(self.reference))
        starts = np.tile(np.arange(len(self.reference)), repeats)
        differs = self._differences(X)[:, starts]
        most_rounds = _MOST_STEPS // np.maximum(2 * differs.sum(axis=(1, 2)), 1)
        rng, at_rows = np.random.default_rng(seed), self.function(X)

        sums, squares = np.zeros(differs.shape), np.zeros(differs.shape)
        n_rounds, rows = np.zeros(len(X)), np.arange(len(X))
        worths = np.full((len(X), len(self.reference), self._n_remembered), np.nan)
        while len(rows):
            orders = rng.random(differs.shape[1:]).argsort()
            forth, back = (
                self._walk(X, at_rows, worths, rows, starts, differs[rows], each)
                for each in (orders, orders[:, ::-1])
            )
            credits = (forth + back) / 2
            sums[rows] += credits
            squares[rows] += credits**2
            n_rounds[rows] += 1
            errors = _standard_errors(sums[rows], squares[rows], int(n_rounds[rows[0]]))
            rows = rows[(errors > tolerance) & (n_rounds[rows] < most_rounds[rows])]
        return np.asarray(sums.mean(axis=1) / n_rounds[:, None])

    def exact_values(self, X: Floats) -> Floats:
        """Return the values from the worth of every set of columns."""
        n = self.n_columns
        sets = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
        rows, chosen, starts = np.indices((len(X), len(sets), len(self.reference))).reshape(3, -1)
        values = self._mixed(X, rows, starts, lambda part: sets[chosen[part]])
        worth = values.reshape(len(X), len(sets), -1).mean(axis=2)
        shares = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
        credits = np.zeros((len(X), n))
        for column in range(n):
            without = np.flatnonzero(~sets[:, column])
            gains = worth[:, without + 2**column] - worth[:, without]
            credits[:, column] = gains @ shares[sets[without].sum(axis=1)]
        return credits

    def _differences(self, X: Floats) -> Array:
        """Mark, for each row and reference row, the columns in which they differ."""
        rows, starts, features = np.nonzero(~same(X[:, None], self.reference))
        differs = np.zeros((len(X), len(self.reference), self.n_columns), dtype=bool)
        differs[rows, starts, self.owners[features]] = True
        return differs

    def _walk(
        self,
        X: Floats,
        at_rows: Floats,
        worths: Floats,
        active: Ints,
        starts: Ints,
        differs: Array,
        orders: Ints,
    ) -> Floats:
        """Return each column's step, on a walk to each `active` row from each of the `starts`.

        `worths` has the function at each row, reference row and set of columns met so far.
        """
        # A column in which the two rows agree takes no step.
        steps_there = np.take_along_axis(differs, orders[None], axis=2)
        rows, walks, steps = np.nonzero(steps_there)
        is_first = np.diff(rows * len(starts) + walks, prepend=-1) > 0
        on_the_way, after = np.flatnonzero(~np.roll(is_first, -1)), at_rows[active[rows]]
        if self._n_remembered:
            sets = np.cumsum(steps_there << orders, axis=2)[rows, walks, steps]
            met = active[rows], starts[walks], sets
            after[on_the_way] = worths[met][on_the_way]
            on_the_way = on_the_way[np.isnan(after[on_the_way])]
        turns, own, reached = orders.argsort(), walks[on_the_way], steps[on_the_way]
        after[on_the_way] = self._mixed(
            X,
            active[rows[on_the_way]],
            starts[own],
            lambda part: turns[own[part]] <= reached[part, None],
        )
        if self._n_remembered:
            worths[met] = after
        before = np.where(is_first, self.at_reference[starts[walks]], np.roll(after, 1))
        credits = np.zeros(differs.shape)
        credits[rows, walks, orders[walks, steps]] = after - before
        return credits

    def _mixed(
        self, X: Floats, rows: Ints, starts: Ints, columns: Callable[[slice], Array]
    ) -> Floats:
        """Return the function at reference rows that take some `columns` from rows of `X`."""
        values = np.zeros(len(rows))
        size = max(_BATCH_VALUES // max(len(self.owners), self.n_columns, 16), 1)
        for part in (slice(first, first + size) for first in range(0, len(rows), size)):
            taken = columns(part)[:, self.owners]
            mixed = np.where(taken, X[rows[part]], self.reference[starts[part]])
            values[part] = self.function(mixed)
        return values


def _standard_errors(sums: Floats, squares: Floats, n_rounds: int) -> Floats:
    """Return each row's largest standard error, from how its credits vary between rounds."""
    if n_rounds == 1:
        return np.full(len(sums), np.inf)
    variances = np.maximum(squares - sums**2 / n_rounds, 0) / (n_rounds - 1)
    return np.asarray(np.sqrt(variances.mean(axis=1) / (n_rounds * sums.shape[1])).max(axis=1))
