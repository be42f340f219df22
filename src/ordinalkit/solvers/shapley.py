"""Interventional Shapley values, exact or by antithetic permutation sampling.

The players are columns, each of which owns some features. The value of a coalition is the
function's mean over the reference (background) rows, when its columns take the explained row's
values. A permutation turns one reference row into the explained row, a column at a time, and gives
each column its marginal contribution. These sum to f(row) − f(reference row), so efficiency holds
exactly. Each permutation is paired with its reverse, which is exact for interactions of two
columns.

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

_MAX_EXACT_COLUMNS = 5
_MAX_CACHED_COLUMNS = 12  # among so few, later permutations meet the same coalitions
_MIN_PAIRS = 16  # in a round
_MAX_STEPS = 16_384  # for one row, unless one round needs more
_BATCH_VALUES = 2_000_000


def equal_or_both_nan(a: Floats, b: Floats) -> Array:
    """Compare values, with one NaN equal to another."""
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


@dataclass(frozen=True)
class ShapleyValueFunction:
    """The Shapley value function of a `function` of features, against `reference` rows.

    `owners` has the column that owns each feature.
    """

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
        n_permutations = 2 * max(len(self.reference), _MIN_PAIRS)
        width = max(len(self.owners), self.n_columns, 8, self._n_cached_coalitions // 16)
        return max(_BATCH_VALUES // (4 * n_permutations * width), 1)

    @property
    def _n_cached_coalitions(self) -> int:
        return 2**self.n_columns if self.n_columns <= _MAX_CACHED_COLUMNS else 0

    def shapley_values(self, X: Floats, tolerance: float, seed: int) -> Floats:
        """Return a value for each row and column.

        Sampling goes on until each of a row's values has a standard error within `tolerance`,
        or the row has had its share of steps. No row's values depend on the other rows.
        """
        if self.n_columns <= _MAX_EXACT_COLUMNS:
            return self.exact_values(X)
        repeats = -(-_MIN_PAIRS // len(self.reference))
        references = np.tile(np.arange(len(self.reference)), repeats)
        differs = self._differences(X)[:, references]
        most_rounds = _MAX_STEPS // np.maximum(2 * differs.sum(axis=(1, 2)), 1)
        rng, at_rows = np.random.default_rng(seed), self.function(X)

        sums, squares = np.zeros(differs.shape), np.zeros(differs.shape)
        n_rounds, rows = np.zeros(len(X)), np.arange(len(X))
        cache = np.full((len(X), len(self.reference), self._n_cached_coalitions), np.nan)
        while len(rows):
            permutations = rng.random(differs.shape[1:]).argsort()
            forward, backward = (
                self._marginal_contributions(
                    X, at_rows, cache, rows, references, differs[rows], each
                )
                for each in (permutations, permutations[:, ::-1])
            )
            contributions = (forward + backward) / 2
            sums[rows] += contributions
            squares[rows] += contributions**2
            n_rounds[rows] += 1
            errors = _standard_errors(sums[rows], squares[rows], int(n_rounds[rows[0]]))
            rows = rows[(errors > tolerance) & (n_rounds[rows] < most_rounds[rows])]
        return np.asarray(sums.mean(axis=1) / n_rounds[:, None])

    def exact_values(self, X: Floats) -> Floats:
        """Return the values by enumerating all coalitions."""
        n = self.n_columns
        coalitions = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
        rows, chosen, references = np.indices(
            (len(X), len(coalitions), len(self.reference))
        ).reshape(3, -1)
        values = self._evaluate_hybrids(X, rows, references, lambda part: coalitions[chosen[part]])
        coalition_values = values.reshape(len(X), len(coalitions), -1).mean(axis=2)
        shapley_weights = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
        contributions = np.zeros((len(X), n))
        for column in range(n):
            without = np.flatnonzero(~coalitions[:, column])
            gains = coalition_values[:, without + 2**column] - coalition_values[:, without]
            contributions[:, column] = gains @ shapley_weights[coalitions[without].sum(axis=1)]
        return contributions

    def _differences(self, X: Floats) -> Array:
        """Mark, for each row and reference row, the columns in which they differ."""
        rows, references, features = np.nonzero(~equal_or_both_nan(X[:, None], self.reference))
        differs = np.zeros((len(X), len(self.reference), self.n_columns), dtype=bool)
        differs[rows, references, self.owners[features]] = True
        return differs

    def _marginal_contributions(
        self,
        X: Floats,
        at_rows: Floats,
        cache: Floats,
        active: Ints,
        references: Ints,
        differs: Array,
        permutations: Ints,
    ) -> Floats:
        """Return each column's contribution, for each `active` row and each of the `references`.

        `cache` has the function at each row, reference row and coalition evaluated so far.
        """
        # A column in which the two rows agree takes no step.
        is_step = np.take_along_axis(differs, permutations[None], axis=2)
        rows, samples, steps = np.nonzero(is_step)
        is_first = np.diff(rows * len(references) + samples, prepend=-1) > 0
        pending, after = np.flatnonzero(~np.roll(is_first, -1)), at_rows[active[rows]]
        if self._n_cached_coalitions:
            coalitions = np.cumsum(is_step << permutations, axis=2)[rows, samples, steps]
            keys = active[rows], references[samples], coalitions
            after[pending] = cache[keys][pending]
            pending = pending[np.isnan(after[pending])]
        positions, own, reached = permutations.argsort(), samples[pending], steps[pending]
        after[pending] = self._evaluate_hybrids(
            X,
            active[rows[pending]],
            references[own],
            lambda part: positions[own[part]] <= reached[part, None],
        )
        if self._n_cached_coalitions:
            cache[keys] = after
        before = np.where(is_first, self.at_reference[references[samples]], np.roll(after, 1))
        contributions = np.zeros(differs.shape)
        contributions[rows, samples, permutations[samples, steps]] = after - before
        return contributions

    def _evaluate_hybrids(
        self, X: Floats, rows: Ints, references: Ints, columns: Callable[[slice], Array]
    ) -> Floats:
        """Return the function at reference rows that take some `columns` from rows of `X`."""
        values = np.zeros(len(rows))
        size = max(_BATCH_VALUES // max(len(self.owners), self.n_columns, 16), 1)
        for part in (slice(first, first + size) for first in range(0, len(rows), size)):
            taken = columns(part)[:, self.owners]
            hybrids = np.where(taken, X[rows[part]], self.reference[references[part]])
            values[part] = self.function(hybrids)
        return values


def _standard_errors(sums: Floats, squares: Floats, n_rounds: int) -> Floats:
    """Return each row's largest standard error, from how its contributions vary between rounds."""
    if n_rounds == 1:
        return np.full(len(sums), np.inf)
    variances = np.maximum(squares - sums**2 / n_rounds, 0) / (n_rounds - 1)
    return np.asarray(np.sqrt(variances.mean(axis=1) / (n_rounds * sums.shape[1])).max(axis=1))
