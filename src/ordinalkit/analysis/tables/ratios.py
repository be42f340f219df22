"""Ratios of weighted totals, such as shares and means, with their covariance under a design."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.designs.selection import Selection


class Ratios(NamedTuple):
    """Some estimates, which are NaN where the denominator has no rows, and their covariance."""

    value: Floats
    covariance: Floats

    @property
    def std_errors(self) -> Floats:
        return np.where(np.isnan(self.value), np.nan, np.sqrt(self.covariance.diagonal().clip(0)))


class Totals:
    """The weighted totals of some cells, each of which sums one value of the rows that lie in it.

    Parameters
    ----------
    parts : list of pairs
        Each row's cell, or −1 for none, and its value. The parts' cells come one after another.
    n_cells : int
        In each part.
    """

    def __init__(
        self, rows: Selection, parts: list[tuple[Ints, Floats | float]], n_cells: int
    ) -> None:
        self._design, weights = rows.design, rows.weights
        weighted = [(cells, np.where(cells >= 0, weights * values, 0)) for cells, values in parts]
        self.value = np.concatenate([np.bincount(c + 1, v, n_cells + 1)[1:] for c, v in weighted])
        if rows.design is not None and rows.design.replicates:
            each = [rows.design.cell_totals(cells, values, n_cells) for cells, values in weighted]
            self._replicated = np.hstack(each)
            return
        places = [np.maximum(cells, 0) + k * n_cells for k, (cells, _) in enumerate(weighted)]
        influence = sparse.csr_array(
            (
                np.column_stack([values for _, values in weighted]).ravel(),
                np.column_stack(places).ravel(),
                len(parts) * np.arange(len(weights) + 1),
            ),
            shape=(len(weights), len(self.value)),
        )
        if rows.design is None:
            self._covariance = (influence.T @ (influence / rows.counts[:, None])).toarray()
        else:
            self._covariance = rows.design.variance(influence)

    def ratios(self, above: Floats, below: Floats) -> Ratios:
        """Divide the sums of totals in the rows of one matrix by those of the other."""
        denominators = below @ self.value
        known = denominators > 0
        denominators = np.where(known, denominators, 1)
        value = above @ self.value / denominators
        gradients = (above - value[:, None] * below) / denominators[:, None]
        if self._design is None or not self._design.replicates:
            return Ratios(
                np.where(known, value, np.nan), gradients @ self._covariance @ gradients.T
            )
        # A replicate that has none of a group's rows leaves its estimate where it is.
        own = self._replicated @ below.T
        shifts = self._replicated @ gradients.T * denominators / np.where(own > 0, own, np.inf)
        deviations = self._design.replicates.deviations(shifts)
        return Ratios(np.where(known, value, np.nan), deviations.T @ deviations)


def group_means(rows: Selection, values: Floats, groups: Ints, n_groups: int) -> Ratios:
    """Return each group's mean. A row of the group −1 is in none."""
    centre = values[groups >= 0].mean() if np.any(groups >= 0) else 0.0
    totals = Totals(rows, [(groups, values - centre), (groups, 1.0)], n_groups)
    found = totals.ratios(*np.split(np.eye(2 * n_groups), 2))
    return found._replace(value=found.value + centre)


def degrees_of_freedom(rows: Selection, groups: Ints, n_groups: int) -> Floats:
    """Return each group's. Those of rows with no design are their number less 1."""
    if rows.design is not None:
        return rows.design.df_by(groups, n_groups)
    return np.maximum(np.bincount(groups + 1, rows.counts, n_groups + 1)[1:] - 1.0, 0)
