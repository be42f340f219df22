"""Ratings as a list, so that no table of cases by raters is ever formed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Ratings:
    """Who gave which level to what, sorted by case. Every case and rater has a rating.

    Attributes
    ----------
    cases, raters, ranks : int array
        For each rating, places in `case_names`, `rater_names` and `levels`.
    values : float array
        The number that each level counts as.
    """

    cases: Ints
    raters: Ints
    ranks: Ints
    case_names: pd.Index
    rater_names: pd.Index
    levels: list[Any]
    values: Floats

    @classmethod
    def of(
        cls,
        given: tuple[Ints, Ints, Ints],
        names: tuple[pd.Index, pd.Index],
        levels: list[Any],
        values: Floats,
    ) -> "Ratings":
        """Take cases, raters and ranks in any order, and drop the names that have no rating."""
        order = np.lexsort((given[1], given[0]))
        used_cases, cases = np.unique(given[0][order], return_inverse=True)
        used_raters, raters = np.unique(given[1][order], return_inverse=True)
        ranks = given[2][order].astype(np.intp)
        return cls(
            cases, raters, ranks, names[0][used_cases], names[1][used_raters], levels, values
        )

    @property
    def n_cases(self) -> int:
        return len(self.case_names)

    @property
    def n_raters(self) -> int:
        return len(self.rater_names)

    @property
    def is_complete(self) -> bool:
        """Whether every rater rated every case."""
        return len(self.ranks) == self.n_cases * self.n_raters

    @cached_property
    def counts(self) -> Floats:
        """Each case's number of ratings at each level."""
        size = self.n_cases * len(self.levels)
        cells = np.bincount(self.cases * len(self.levels) + self.ranks, minlength=size)
        return cells.reshape(self.n_cases, -1).astype(float)

    @cached_property
    def per_case(self) -> Ints:
        """Each case's number of ratings."""
        return np.bincount(self.cases)

    def where(self, wanted: Array) -> "Ratings":
        """Return the ratings that are marked."""
        given = self.cases[wanted], self.raters[wanted], self.ranks[wanted]
        return self.of(given, (self.case_names, self.rater_names), self.levels, self.values)

    def paired(self) -> "Ratings":
        """Return the cases that have two or more ratings."""
        return self if self.per_case.min() > 1 else self.where(self.per_case[self.cases] > 1)
