"""A table's rows as a regression reads them, before it selects its sample."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.syntax import GAP, PREVIOUS
from ordinalkit.analysis.regression.longitudinal.transitions import Links
from ordinalkit.analysis.regression.longitudinal.visits import FirstVisits, Visits
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Array, Ints
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.selection import Subset


@dataclass(frozen=True, eq=False)
class TableRows:
    """The response, the columns and the roles of every row.

    Attributes
    ----------
    y : Series
        An ordered Categorical, with a name.
    lagged : list of str
        Those of ``previous()`` and ``gap()`` that the terms use.
    is_measured : bool
        Whether the response is a measurement, whose previous value is then a number.
    """

    y: pd.Series
    columns: dict[str, Any]
    roles: Roles
    subset: Subset | None = None
    visits: Visits | None = None
    lagged: Collection[str] = ()
    is_measured: bool = False

    @property
    def codes(self) -> Ints:
        """Each row's level, or −1 for a blank."""
        return np.asarray(self.y.array.codes, dtype=np.intp)

    @property
    def levels(self) -> list[Any]:
        return list(self.y.cat.categories.tolist())

    @property
    def wanted(self) -> Array:
        """Whether each row is in the subset."""
        return np.ones(len(self.y), dtype=bool) if self.subset is None else self.subset.rows

    def take(self, rows: Ints) -> "TableRows":
        """Return some of the rows, any of which may come several times."""
        return replace(
            self,
            y=self.y.iloc[rows].reset_index(drop=True),
            columns={name: values[rows] for name, values in self.columns.items()},
            roles=self.roles.take(rows),
            subset=self.subset and self.subset._replace(rows=self.subset.rows[rows]),
            visits=self.visits and self.visits.take(rows),
        )

    def sample(self, to_impute: Collection[str] = (), eligible: Array | None = None) -> Sample:
        """Select the complete rows, and those whose only blanks are in the columns `to_impute`.

        Rows that are not `eligible` are left out, and not counted among those with blanks.
        """
        visits, columns = self.visits, self.columns
        if visits is not None and self.lagged:
            links = Links.of(visits, self.codes, self.levels)
            columns = columns | self._lagged_columns(visits, links)
            eligible = ((links.earlier >= 0) & ~links.is_absorbed) | ~visits.is_known
            if not np.any((links.earlier >= 0) & ~links.is_absorbed & (self.codes >= 0)):
                raise ValueError(
                    f"No {visits.columns.subject!r} has a level at two visits, so there is no "
                    "transition to model. The table must have a row for each visit."
                )
            if PREVIOUS in self.lagged:
                visits = replace(visits, first=self._first_visits(visits, links))
        sample = Sample.of(
            self.y, columns, self.roles, self.subset, to_impute=to_impute, eligible=eligible
        )
        return replace(sample, visits=visits)

    def _lagged_columns(self, visits: Visits, links: Links) -> dict[str, Any]:
        previous = links.previous(self.codes, self.levels, as_numbers=self.is_measured)
        found = {PREVIOUS: previous, GAP: links.gaps(visits.times)}
        return {name: found[name] for name in self.lagged}

    def _first_visits(self, visits: Visits, links: Links) -> FirstVisits:
        """Find each subject's first level that is wanted, or that comes before a wanted row."""
        is_start = self.wanted & (self.codes >= 0)
        is_start[links.earlier[self.wanted & (links.earlier >= 0)]] = True
        rows = visits.in_order()
        rows = rows[is_start[rows]]
        rows = rows[np.diff(visits.subjects[rows], prepend=-1) > 0]
        data = {name: values[rows] for name, values in self.columns.items()}
        weights = self.roles.weights
        return FirstVisits(
            visits.subjects[rows],
            visits.times[rows],
            self.codes[rows],
            np.ones(len(rows)) if weights is None else weights.fillna(0).to_numpy()[rows],
            pd.DataFrame(data, index=range(len(rows))),
            links.gaps(visits.times),
            int(np.sum(links.is_absorbed & self.wanted)),
        )
