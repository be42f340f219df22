"""The rows that a regression is fitted on: complete, weighted, and in their strata and clusters."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.measurement.values import Measurement
from ordinalkit.analysis.regression.longitudinal.visits import Visits
from ordinalkit.core.arguments import argument
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.rows import Rows
from ordinalkit.inference.designs.design import SurveyDesign
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.selection import Subset, role_blanks, select_rows
from ordinalkit.inference.notes import describe_blanks


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Rows):
    """The estimation sample: the complete `Rows` of positive weight, with their survey design.

    Attributes
    ----------
    X : DataFrame
        Columns of floats, and of categories that are text.
    scale : Scale
        The levels that have rows, among which `ranks` count.
    order : list
        All the levels, with those that have no rows.
    counts, weights : float array
        How many rows each stands for; and that times its sampling weight, with the same sum.
    survey : SurveyDesign or None
        None if the rows are independent and equally likely to be drawn.
    blanks : dict
        The number of blanks in each column that has any.
    n_dropped, n_weightless : int
        The number of the table's rows left out for a blank, and for a weight of 0.
    roles : dict
        The first column of each role that has any.
    is_survey : bool
        Whether there is more to the design than counts and one column of clusters.
    has_found_clusters : bool
        Whether the audit found the clusters, and the user did not name them.
    subset : str
        A sentence on the rows that were asked for, unless that is all of them.
    measurement : Measurement or None
        The response's distinct values, unless it holds grades. If they are very many, the `levels`
        are groups of them, each named by its highest.
    filled : dict
        The cells that were imputed, in each column that has any.
    filled_responses : bool array or None
        The rows whose response was imputed, if there are any.
    visits : Visits or None
        The subject and the time of each of the table's rows, if the user named those columns.
    """

    response: str
    order: list[Any]
    counts: Floats
    weights: Floats = field()
    survey: SurveyDesign | None
    origin: Ints = field()
    blanks: dict[str, int]
    n_dropped: int
    n_weightless: int
    roles: dict[str, str]
    is_survey: bool = False
    has_found_clusters: bool = False
    subset: str = ""
    measurement: Measurement | None = None
    filled: dict[str, Array] = field(default_factory=dict)
    filled_responses: Array | None = None
    visits: Visits | None = None

    @classmethod
    def of(
        cls,
        y: pd.Series,
        columns: dict[str, Any],
        roles: Roles,
        subset: Subset | None = None,
        *,
        to_impute: Collection[str] = (),
        eligible: Array | None = None,
    ) -> "Sample":
        """Leave out the rows with blanks, except those in the columns `to_impute`.

        `y` is an ordered Categorical, with a name. A blank one that is kept has the rank −1. Rows
        that are not `eligible` are left out without being counted.
        """
        wanted = np.ones(len(y), dtype=bool) if subset is None else subset.rows
        wanted = wanted if eligible is None else wanted & eligible
        used = {str(y.name): y} | columns
        marks = {
            name: np.asarray(pd.isna(values))
            for name, values in used.items()
            if name not in to_impute
        }
        blanks, complete = {}, wanted.copy()
        for name, blank in (marks | role_blanks(roles)).items():
            if count := np.count_nonzero(blank & wanted):
                blanks[name] = int(count)
                complete &= ~blank
        kept, counts, weights, design, n_weightless = select_rows(roles, complete)
        if not len(kept):
            causes = f"The blanks are {describe_blanks(blanks)}" if blanks else "All weights are 0"
            raise ValueError(f"No row is complete and has a weight above 0. {causes}.")

        codes, order = np.asarray(y.array.codes)[kept], y.cat.categories.tolist()
        present = np.bincount(codes[codes >= 0], minlength=len(order)) > 0
        levels = y.cat.categories[present].tolist()
        if not levels:
            raise ValueError(f"{y.name!r} is blank in every row to analyse.")
        if len(levels) < 2:
            raise ValueError(
                f"{y.name!r} is {levels[0]!r} in every complete row, and a model needs two levels "
                "or more. Check the column on the left of the ~."
            )
        if design is not None and design.df < 1:
            raise ValueError(
                "The design leaves no degrees of freedom for standard errors: the rows to analyse "
                + ("lie in one cluster" if design.replicates else "lie in one unit of each stratum")
                + ". Check "
                + argument("subset" if subset else "cluster")
                + ", and the blanks."
            )
        if len(kept) < len(y):
            columns = {name: values[kept] for name, values in columns.items()}
        return cls(
            X=pd.DataFrame(columns, index=range(len(kept)), copy=False),
            ranks=np.append(np.cumsum(present) - 1, -1)[codes],
            scale=scale_of(levels),
            weights=weights,
            origin=kept,
            response=str(y.name),
            order=order,
            counts=counts,
            survey=design,
            blanks=blanks,
            n_dropped=int(np.sum(wanted & ~complete)),
            n_weightless=n_weightless,
            roles=roles.names,
            is_survey=roles.is_survey,
            subset="" if subset is None else subset.describe(design),
        )

    def take(self, numbers: Ints) -> Self:
        """Return some rows as a sample of independent rows, for a refit without standard errors."""
        found, blank = self.measurement, self.filled_responses
        return replace(
            self,
            X=self.X.iloc[numbers],
            ranks=self.ranks[numbers],
            weights=self.weights[numbers],
            origin=self.origin[numbers],
            counts=self.counts[numbers],
            survey=None,
            measurement=found and replace(found, ranks=found.ranks[numbers]),
            filled={name: cells[numbers] for name, cells in self.filled.items()},
            filled_responses=None if blank is None else blank[numbers],
        )

    @property
    def imputed_cells(self) -> dict[str, Array]:
        """The cells that were imputed, in the response and then in each other column."""
        own = {} if self.filled_responses is None else {self.response: self.filled_responses}
        return own | self.filled

    @cached_property
    def levels(self) -> list[Any]:
        """The levels that have rows, from the lowest."""
        return list(self.scale.levels)

    @property
    def is_continuous(self) -> bool:
        """Whether the response is a measurement, and not grades."""
        return self.measurement is not None

    @property
    def value_ranks(self) -> Ints:
        """Each row's place among the `values`."""
        return self.ranks if self.measurement is None else self.measurement.ranks

    @property
    def gaps(self) -> Floats:
        """The distances between neighbouring levels, which weight the ranked probability score."""
        if (found := self.measurement) is None:
            return np.ones(len(self.levels) - 1)
        return np.diff(found.group_means if found.is_banded else self.scores)

    @cached_property
    def shares(self) -> Floats:
        """Each row's part in an average over the rows."""
        return self.weights / self.weights.sum()

    @property
    def values(self) -> Any:
        """The response's distinct values, from the lowest."""
        return self.levels if self.measurement is None else self.measurement.values

    @property
    def has_numbers(self) -> bool:
        """Whether the response's values are rising numbers."""
        return self.measurement is not None or are_rising_numbers(self.levels)

    @cached_property
    def scores(self) -> Floats:
        """A number for each of the `values`, of which a mean is taken."""
        if self.measurement is not None:
            return self.measurement.values.astype(float)
        return level_scores(self.levels, self.order)

    def drawn(self, most: int, random: np.random.Generator) -> Ints:
        """Return at most `most` rows' positions, which stand for all with equal weights."""
        count = int(np.clip(self.weights.sum(), min(len(self.ranks), most), most))
        if np.ptp(self.weights) == 0 and count == len(self.ranks):
            return np.arange(count)
        order = random.permutation(len(self.ranks))
        marks = (np.arange(count) + 0.5) / count
        return order[np.searchsorted(np.cumsum(self.shares[order]), marks)]


def scale_of(levels: list[Any]) -> Scale:
    """Return a scale whose levels keep their Python types."""
    return Scale(np.fromiter(levels, dtype=object), declared=True)


def are_rising_numbers(levels: list[Any]) -> bool:
    are_numbers = all(isinstance(v, int | float) and not isinstance(v, bool) for v in levels)
    return are_numbers and levels == sorted(levels)


def level_scores(levels: list[Any], order: list[Any]) -> Floats:
    """Return the levels' own numbers, or else their places in the `order`, from 1."""
    if are_rising_numbers(levels):
        return np.array(levels, dtype=float)
    return np.array([order.index(level) + 1.0 for level in levels])
