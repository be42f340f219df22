"""Design-based variance of a total of influence values, by Taylor linearisation or replicates.

Every estimate has an influence value for each row, and its variance is the design's variance of
their total (Binder, 1983). A row's value includes its weight, and the values add up to 0.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.replicates import Replicates
from ordinalkit.inference.designs.stages import Stage

#: A row for each row and a column for each estimate: an array, or its blocks with their rows.
Influence = Floats | Iterable[tuple[slice, Floats]]


@dataclass(frozen=True, eq=False)
class SurveyDesign:
    """How some rows were drawn. The table's other rows count as having no influence.

    Attributes
    ----------
    counts : float array
        How many rows each stands for.
    stages : list of Stage
        Empty if there are `replicates`.
    description : str
        The design's columns, for a summary.
    notes : list of str
        What was assumed.
    """

    counts: Floats
    stages: list[Stage]
    replicates: Replicates | None = None
    description: str = ""
    notes: tuple[str, ...] = ()

    @property
    def clusters(self) -> Ints | None:
        """Each row's unit in the first stage, counted from 0, if the rows are clustered."""
        return self.stages[0].units if self.stages else None

    @cached_property
    def df(self) -> float:
        """The degrees of freedom, as in R's survey.

        They are the first stage's units less its strata, among those that hold any of the rows; or
        the rank of the replicate weights, less 1.
        """
        if self.replicates:
            return self.replicates.rank() - 1.0
        return float(self.df_by(np.zeros(len(self.counts), dtype=np.intp), 1)[0])

    def df_by(self, groups: Ints, n_groups: int) -> Floats:
        """Return the degrees of freedom of each group of rows. A row of the group -1 is in none."""
        if self.replicates:
            most = int(self.df) + 1
            ranks = [self.replicates.rank(groups == group, most) for group in range(n_groups)]
            return np.maximum(np.array(ranks) - 1.0, 0)
        first, inside = self.stages[0], groups >= 0
        if first.units is None:
            groups, strata = groups[inside], first.strata[inside]
            n_units = np.bincount(groups, self.counts[inside], n_groups)
        else:
            units, groups = _distinct(first.units[inside], groups[inside], n_groups)
            strata, n_units = first.strata[units], np.bincount(groups, minlength=n_groups)
        n_strata = np.bincount(_distinct(strata, groups, n_groups)[1], minlength=n_groups)
        return (n_units - n_strata).astype(float)

    def restrict(self, rows: Array) -> "SurveyDesign":
        """Return the design of a subgroup of the rows."""
        return replace(
            self,
            counts=self.counts[rows],
            stages=[stage.restrict(rows) for stage in self.stages],
            replicates=self.replicates and self.replicates.restrict(rows),
        )

    def variance(self, influence: Influence) -> Floats:
        """Return the estimates' covariance matrix.

        A stratum that draws n of N units adds (1 − n/N) n/(n − 1) Σ (t − t̄)(t − t̄)ᵀ, over the
        units' totals t. Each unit then adds n/N times that sum over its own next stage. The unit of
        a lonely stratum is centred on the grand mean, 0.
        """
        squares, of_means = self._sums_of_squares(influence, _gram)
        return squares - of_means

    def std_errors(self, influence: Influence) -> Floats:
        """Return the roots of the `variance`'s diagonal, without working out the rest."""
        squares, of_means = self._sums_of_squares(influence, lambda t, by: by @ t**2)
        return np.sqrt(np.where(squares - of_means < 1e-13 * squares, 0, squares - of_means))

    def cell_totals(self, cells: Ints, weights: Floats, n_cells: int) -> Floats:
        """Return each replicate's total weight in each cell. A row of the cell -1 is in none."""
        assert self.replicates is not None
        places = cells + 1
        totals = [np.bincount(places, weights * r, n_cells + 1) for r in self.replicates.ratios]
        return np.array(totals, dtype=float)[:, 1:]

    def _sums_of_squares(
        self, influence: Any, square: Callable[[Floats, Floats], Floats]
    ) -> tuple[Floats, Any]:
        """Return the weighted squares of the units' totals, and the part that centring removes."""
        is_matrix = isinstance(influence, np.ndarray) or sparse.issparse(influence)
        blocks = [(slice(None), influence)] if is_matrix else influence
        if replicates := self.replicates:
            shifts = sum(replicates.ratios[:, rows] @ z - z.sum(axis=0) for rows, z in blocks)
            return square(np.asarray(shifts), replicates.factors), 0.0
        squares: Any = 0.0
        sums: list[Any] = [None] * len(self.stages)  # by unit, or else by stratum
        for rows, z in blocks:
            for place, stage in enumerate(self.stages):
                if stage.units is None:
                    strata = stage.strata[rows]
                    squares += square(z, stage.factors[strata] / self.counts[rows])
                    sums[place] = _add_by_group(sums[place], strata, len(stage.sizes), z)
                else:
                    sums[place] = _add_by_group(
                        sums[place], stage.units[rows], len(stage.strata), z
                    )
        of_means: Any = 0.0
        for stage, totals in zip(self.stages, sums, strict=True):
            if stage.units is not None:
                squares += square(totals, stage.factors[stage.strata])
                totals = _add_by_group(None, stage.strata, len(stage.sizes), totals)
            of_means += square(totals, np.where(stage.sizes > 1, stage.factors / stage.sizes, 0))
        return squares, of_means


def _distinct(codes: Ints, groups: Ints, n_groups: int) -> tuple[Ints, Ints]:
    """Return the pairs of a code and a group that occur."""
    pairs = codes * n_groups + groups
    is_dense = pairs.max(initial=0) < 20 * len(pairs)
    return np.divmod(np.flatnonzero(np.bincount(pairs)) if is_dense else np.unique(pairs), n_groups)


def _gram(values: Any, weights: Floats) -> Floats:
    rooted = values * np.sqrt(weights)[:, None]
    gram = rooted.T @ rooted
    return gram if isinstance(gram, np.ndarray) else gram.toarray()


def _add_by_group(totals: Floats | None, groups: Ints, n_groups: int, values: Any) -> Any:
    """Add each row of `values` to its group's total. Sparse values come in one block."""
    if not isinstance(values, np.ndarray):
        ones, starts = np.ones(len(groups)), np.arange(len(groups) + 1)
        return sparse.csc_array((ones, groups, starts), (n_groups, len(groups))).tocsr() @ values
    totals = np.zeros((n_groups, values.shape[1])) if totals is None else totals
    if n_groups == 1:
        return totals + values.sum(axis=0)
    cells = groups[:, None] * totals.shape[1] + np.arange(totals.shape[1])
    np.add.at(totals.ravel(), cells.ravel(), values.ravel())  # quick when flat
    return totals
