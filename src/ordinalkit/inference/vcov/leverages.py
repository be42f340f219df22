"""Leverages: each row's and each cluster's part in a fit's Fisher information."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout

_BLOCK_VALUES = 200_000
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class RowInformation:
    """The rows' information at some `estimates`, as roots Rᵢ with Hᵢ = RᵢᵀRᵢ.

    It is the observed information where that is positive in every row, as in the cumulative family
    with a log-concave link, and else the expected one. The methods work in the coordinates that
    `basis`, of shape (n_parameters, r), takes to the parameters.
    """

    layout: ParameterLayout
    estimates: Floats
    rows: Covariates
    ranks: Ints
    weights: Floats

    def total(self, basis: Floats) -> tuple[Floats, Floats]:
        """Return the sum of the rows' information, and the trace of each row's."""
        rank, step = basis.shape[1], self._block_size(basis)
        total, traces = np.zeros((rank, rank)), np.empty(len(self.ranks))
        for start in range(0, len(traces), step):
            roots = self._roots(basis, span := slice(start, start + step))
            total += roots.reshape(-1, rank).T @ roots.reshape(-1, rank)
            traces[span] = np.einsum("imr,imr->i", roots, roots)
        return total, traces

    def by_cluster(
        self, basis: Floats, clusters: Ints, wanted: Array
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Yield batches of the `wanted` clusters, with the eigenvalues and vectors of each's sum.

        The shapes are (g,), (g, m) and (g, m, r).
        """
        if not wanted.any():
            return
        order, sizes, rank = (
            np.argsort(clusters, kind="stable"),
            np.bincount(clusters),
            basis.shape[1],
        )
        starts, is_short = np.cumsum(sizes) - sizes, sizes * self._height < rank
        for size in np.unique(sizes[wanted & is_short]):
            members = np.flatnonzero(wanted & (sizes == size))
            roots = self._roots(basis, order[(starts[members, None] + np.arange(size)).ravel()])
            _, singular, axes = np.linalg.svd(roots.reshape(len(members), -1, rank), False)
            yield members, singular**2, axes
        tall, step = np.flatnonzero(wanted & ~is_short), max(1, _BATCH_VALUES // rank**2)
        for members in (tall[start : start + step] for start in range(0, len(tall), step)):
            rows = np.concatenate([order[starts[g] : starts[g] + sizes[g]] for g in members])
            owners = np.repeat(np.arange(len(members)), sizes[members])
            values, vectors = np.linalg.eigh(self._sums(basis, rows, owners))
            kept = values.max(axis=0) > 1e-10
            yield members, np.maximum(values[:, kept], 0), vectors.swapaxes(1, 2)[:, kept]

    def _sums(self, basis: Floats, rows: Ints, owners: Ints) -> Floats:
        """Sum the information of some rows for each of their `owners`, which are sorted."""
        rank, step = basis.shape[1], self._block_size(basis)
        sums = np.zeros((owners[-1] + 1, rank, rank))
        for start in range(0, len(rows), step):
            roots, own = (
                self._roots(basis, rows[start : start + step]),
                owners[start : start + step],
            )
            for first, last in pairwise([0, *np.flatnonzero(np.diff(own)) + 1, len(own)]):
                flat = roots[first:last].reshape(-1, rank)
                sums[own[first]] += flat.T @ flat
        return sums

    @property
    def _is_observed(self) -> bool:
        return self.layout.family == "cumulative" and LINKS[self.layout.link].convex

    @property
    def _height(self) -> int:
        return 2 if self._is_observed else self.layout.n_classes

    def _block_size(self, basis: Floats) -> int:
        return max(16, _BLOCK_VALUES // (self._height * basis.shape[1]))

    def _roots(self, basis: Floats, which: slice | Ints) -> Floats:
        """Return some rows' weighted roots, of shape (n, m, r)."""
        rows, layout = self.rows.take(which), self.layout
        cuts, shrink = layout.cuts(self.estimates, rows)
        with np.errstate(all="ignore"):
            by_cut = (
                self._observed(cuts, self.ranks[which])
                if self._is_observed
                else self._expected(cuts)
            )
        by_cut *= np.sqrt(self.weights[which])[:, None, None]
        roots, start = np.zeros((*by_cut.shape[:2], basis.shape[1])), 0
        for left, right in layout.chain(by_cut, rows, cuts, shrink):
            own = basis[start : (start := start + left.shape[2] * right.shape[1])]
            if left.shape[2] == 1:
                roots += left * (right @ own)[:, None]
            else:
                products = (right[:, None, :, None] * left[:, :, None]).reshape(-1, len(own))
                roots += (products @ own).reshape(roots.shape)
        return roots

    def _observed(self, cuts: Floats, ranks: Ints) -> Floats:
        """Return the Cholesky factor of each row's Hessian by the two cuts around its level."""
        each = np.arange(len(cuts))
        ends = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        row = LINKS[self.layout.link].derivatives(ends[each, ranks], ends[each, ranks + 1])
        lower = np.sqrt(np.maximum(row.lower_lower, 0))
        both = np.where(lower > 0, row.lower_upper / lower, 0)
        roots = np.zeros((len(cuts), 2, ends.shape[1]))
        roots[each, 0, ranks], roots[each, 0, ranks + 1] = lower, both
        roots[each, 1, ranks + 1] = np.sqrt(np.maximum(row.upper_upper - both**2, 0))
        return roots[:, :, 1:-1]

    def _expected(self, cuts: Floats) -> Floats:
        family, link = FAMILIES[self.layout.family], LINKS[self.layout.link]
        probabilities = np.maximum(family.probabilities(link, cuts), 1e-12)
        return family.slopes(link, cuts) / np.sqrt(probabilities)[:, :, None]
