"""Interventional Shapley values, exact or by antithetic permutation sampling.

The players are columns, each of which owns some features. The value of a coalition is the
function's mean over the reference (background) rows, when its columns take the explained row's
values. A permutation turns one reference row into the explained row, a column at a time, and gives
each column its marginal contribution. Each permutation is paired with its reverse, which is exact
for interactions of two columns.

A round has one such pair for each reference row. Its contributions sum to f(row) less the
reference's mean, so efficiency holds exactly. With control variates, a row can stop within its
first round, and is then adjusted to have that sum.

Štrumbelj and Kononenko (2014), "Explaining prediction models and individual predictions with
feature contributions"; Mitchell, Cooper, Frank and Holmes (2022), "Sampling permutations for
Shapley value estimation".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.shapley.control_variates import ControlVariates, proportions
from ordinalkit.solvers.shapley.hybrids import BATCH_VALUES, Hybrids

_MAX_EXACT_COLUMNS = 5
_MIN_PAIRS = 16  # in a round
_MAX_STEPS = 16_384  # for one row, unless one round needs more
_PILOT_PAIRS, _MAX_PILOT_COLUMNS = 384, 100
_FIRST_PAIRS, _GROWTH = 6, 4 / 3  # of the sample, between checks within the first round
_PRIOR_PAIRS = 2  # the weight of the pilot's variance, beside that of a row's own few pairs


@dataclass(frozen=True)
class ShapleyValueFunction:
    """The Shapley value function of a `function` of features, against `reference` rows.

    `owners` has the column that owns each feature.
    """

    function: Callable[[Floats], Floats]
    reference: Floats
    owners: Ints
    n_columns: int
    seed: int = 0

    @cached_property
    def at_reference(self) -> Floats:
        """The function at each reference row."""
        return self.function(self.reference)

    @property
    def rows_at_once(self) -> int:
        """How many rows `shapley_values` can take, in some tens of megabytes."""
        n_pairs = max(len(self.reference), _MIN_PAIRS)
        width = 2**self.n_columns if self.n_columns <= _MAX_EXACT_COLUMNS else self.n_columns
        return max(BATCH_VALUES // max(4 * n_pairs * width, len(self.owners)), 1)

    def shapley_values(self, X: Floats, tolerance: float) -> Floats:
        """Return a value for each row and column.

        Sampling goes on until each of a row's values has a standard error within `tolerance`,
        or the row has had its share of steps. No row's values depend on the other rows.
        """
        if self.n_columns <= _MAX_EXACT_COLUMNS:
            return self.exact_values(X)
        hybrids, rng = self._hybrids(X), np.random.default_rng(self.seed)
        repeats = -(-_MIN_PAIRS // len(self.reference))
        references = np.tile(rng.permutation(len(self.reference)), repeats)
        most_rounds = _MAX_STEPS // np.maximum(2 * repeats * hybrids.n_differences(), 1)

        def sample(rows: Ints, part: slice = slice(None)) -> Floats:
            permutations = rng.random((len(references[part]), self.n_columns)).argsort()
            return hybrids.paired_contributions(rows[:, None], references[part], permutations)

        values, sums, rows = self._first_round(hybrids, references, sample, tolerance)
        squares, n_rounds = sums**2, 1
        while len(rows := rows[n_rounds < most_rounds[rows]]):
            contributions = sample(rows)
            sums[rows] += contributions
            squares[rows] += contributions**2
            n_rounds += 1
            values[rows] = sums[rows].mean(axis=1) / n_rounds
            rows = rows[_errors_between_rounds(sums[rows], squares[rows], n_rounds) > tolerance]
        return values

    def exact_values(self, X: Floats) -> Floats:
        """Return the values by enumerating all coalitions."""
        n = self.n_columns
        coalitions = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
        coalition_values = self._hybrids(X).coalition_values(coalitions)
        shapley_weights = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
        contributions = np.zeros((len(X), n))
        for column in range(n):
            without = np.flatnonzero(~coalitions[:, column])
            gains = coalition_values[:, without + 2**column] - coalition_values[:, without]
            contributions[:, column] = gains @ shapley_weights[coalitions[without].sum(axis=1)]
        return contributions

    def _hybrids(self, X: Floats) -> Hybrids:
        return Hybrids(
            self.function, X, self.reference, self.at_reference, self.owners, self.n_columns
        )

    @cached_property
    def control_variates(self) -> ControlVariates | None:
        """Those of a pilot sample, whose rows mix the reference's own columns at random."""
        is_sampled = self.n_columns > _MAX_EXACT_COLUMNS
        if (
            not is_sampled
            or self.n_columns > _MAX_PILOT_COLUMNS
            or len(self.reference) < _MIN_PAIRS
        ):
            return None
        rng, shape = np.random.default_rng([self.seed, 1]), (_PILOT_PAIRS, self.n_columns)
        donors = rng.integers(len(self.reference), size=shape)
        pilot = self._hybrids(np.take_along_axis(self.reference, donors[:, self.owners], axis=0))
        rows = np.arange(_PILOT_PAIRS)
        references, permutations = rows % len(self.reference), rng.random(shape).argsort()
        contributions = pilot.paired_contributions(rows[None], references, permutations)[0]
        return ControlVariates.fit(pilot, references, contributions, self.owners)

    def _first_round(
        self,
        hybrids: Hybrids,
        references: Ints,
        sample: Callable[[Ints, slice], Floats],
        tolerance: float,
    ) -> tuple[Floats, Floats, Ints]:
        """Return the values so far, the contributions, and the rows that need more rounds."""
        rows = np.arange(len(hybrids.X))
        if (controls := self.control_variates) is None:
            contributions = sample(rows, slice(None))
            return contributions.mean(axis=1), contributions, rows
        predicted = controls.predict(hybrids)[:, references]
        values, contributions = np.zeros((len(rows), self.n_columns)), np.zeros(predicted.shape)
        totals = hybrids.at_rows - self.at_reference.mean()
        start, end = 0, _FIRST_PAIRS
        while len(rows) and start < len(references):
            contributions[rows, start:end] = sample(rows, slice(start, end))
            residuals = contributions[rows, :end] - predicted[rows, :end]
            squares = end * residuals.var(axis=1)
            estimates = predicted[rows].mean(axis=1) + residuals.mean(axis=1)
            shortfall = totals[rows] - estimates.sum(axis=1)
            values[rows] = estimates + proportions(squares) * shortfall[:, None]
            variances = (squares + _PRIOR_PAIRS * controls.variances) / (end - 1 + _PRIOR_PAIRS)
            rows = rows[np.sqrt(variances.max(axis=1) / end) > tolerance]
            start, end = end, min(round(_GROWTH * end), len(references))
        return values, contributions, rows


def _errors_between_rounds(sums: Floats, squares: Floats, n_rounds: int) -> Floats:
    """Return each row's largest standard error, from how its contributions vary between rounds."""
    variances = np.maximum(squares - sums**2 / n_rounds, 0) / (n_rounds - 1)
    return np.asarray(np.sqrt(variances.mean(axis=1) / (n_rounds * sums.shape[1])).max(axis=1))
