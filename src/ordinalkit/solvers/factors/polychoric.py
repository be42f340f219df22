"""Polychoric correlations in two steps (Olsson, 1979), for all pairs of items at once.

The thresholds come from each item's margin. Each correlation then maximises the likelihood of its
pair's table, over the rows that answered both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.item_response.answers import Answers

LARGEST = 0.9999

_FAR = 12.0  # stands in for an infinite threshold
_SMALLEST_CELL = 1e-14  # a difference of distribution functions resolves no less
_PAIRS_AT_ONCE = 1_000


@dataclass(frozen=True, eq=False)
class Polychoric:
    """The correlations of weighted answers. A pair that no row answered has 0."""

    answers: Answers
    weights: Floats

    @cached_property
    def pair_totals(self) -> Floats:
        """The weight of the rows that answered both items of each pair."""
        starts = self.answers.starts
        return np.add.reduceat(np.add.reduceat(self._burt[:-1, :-1], starts), starts, axis=1)

    @cached_property
    def shares(self) -> Floats:
        """The share of each item's levels, filled up with zeros."""
        margins = np.diag(self._burt)[self.answers.padded_cells()]
        return margins / margins.sum(axis=1, keepdims=True)

    @cached_property
    def matrix(self) -> Floats:
        result = np.eye(len(self.shares))
        for first, second in self._pairs():
            edges = self._edges[first], self._edges[second]
            found = _maximise(self._tables(first, second), *edges)
            result[first, second] = result[second, first] = found
        return result

    def null_variances(self) -> Floats:
        """Return each correlation's large-sample variance, if the items are independent."""
        efficiency = np.sum(_level_means(self._edges) ** 2 * self.shares, axis=1)
        return 1 / (np.outer(efficiency, efficiency) * np.maximum(self.pair_totals, 1))

    def influence(self, gradients: list[Floats]) -> Floats:
        """Return the rows' weighted influence values on some functions of the correlations.

        Each gradient is a symmetric matrix of the derivatives by each pair's one correlation. The
        values allow for the estimation of the thresholds.
        """
        cells, size = self.answers.padded_cells(), self.answers.n_cells + 1
        of_pairs = np.zeros((len(gradients), size, size))
        by_threshold = np.zeros((len(gradients), *self._edges[:, 1:-1].shape))
        for first, second in self._pairs():
            direct, moved = self._pair_influence(first, second)
            places = cells[first][:, :, None], cells[second][:, None, :]
            for each, gradient in enumerate(gradients):
                of_pairs[each][places] = gradient[first, second, None, None] * direct
                for items, own in zip((first, second), moved, strict=True):
                    np.add.at(by_threshold[each], items, gradient[first, second, None] * own)
        of_pairs[:, -1] = of_pairs[:, :, -1] = 0
        of_cells = np.zeros((len(gradients), size))
        of_cells[:, cells] = np.einsum("gjt,jtk->gjk", by_threshold, self._threshold_influence())
        of_cells[:, -1] = 0
        result = np.empty((len(self.answers), len(gradients)))
        for rows, one_hot in self.answers.blocks():
            for each in range(len(gradients)):
                terms = one_hot @ of_pairs[each] + of_cells[each]
                result[rows, each] = np.einsum("nc,nc->n", terms, one_hot)
        return result * self.weights[:, None]

    @cached_property
    def _burt(self) -> Floats:
        """Every pair's table of weights, in one matrix."""
        result = np.zeros((self.answers.n_cells + 1,) * 2)
        is_unweighted = np.all(self.weights == 1)  # so a block's counts are exact in 32 bits
        for rows, one_hot in self.answers.blocks(np.float32 if is_unweighted else float):
            if not is_unweighted:
                one_hot *= np.sqrt(self.weights[rows, None])
            result += one_hot.T @ one_hot
        result[-1] = result[:, -1] = 0
        return result

    @cached_property
    def _edges(self) -> Floats:
        """Each item's thresholds, between the two infinite ones."""
        below = np.pad(np.cumsum(self.shares, axis=1), ((0, 0), (1, 0)))
        edges = special.ndtri(np.where(below > 1 - 1e-13, 1, below)).clip(-_FAR, _FAR)
        return np.where(np.abs(edges) < 1e-10, 1e-10, edges)  # Owen's formula divides by them

    def _pairs(self) -> list[tuple[Ints, Ints]]:
        first, second = np.nonzero(np.triu(self.pair_totals, 1))
        runs = (slice(i, i + _PAIRS_AT_ONCE) for i in range(0, len(first), _PAIRS_AT_ONCE))
        return [(first[run], second[run]) for run in runs]

    def _tables(self, first: Ints, second: Ints) -> Floats:
        """Return the pairs' tables. The empty cell of a 2 x 2 one, which means ±1, gets a half."""
        cells, is_binary = self.answers.padded_cells(), self.answers.n_levels == 2
        tables = self._burt[cells[first][:, :, None], cells[second][:, None, :]]
        corner = tables[:, :2, :2]
        is_empty = (corner == 0) & (is_binary[first] & is_binary[second])[:, None, None]
        is_crossed = is_empty.sum(axis=(1, 2)) == 1
        corner += (is_empty & is_crossed[:, None, None]) * 0.5 * min(self.weights.mean(), 1)
        return tables

    def _pair_influence(self, first: Ints, second: Ints) -> tuple[Floats, tuple[Floats, Floats]]:
        """Return each cell's influence on its correlation, and that one's slopes in the cuts."""
        rho, rows, columns = self.matrix[first, second], self._edges[first], self._edges[second]
        p, slope, _ = _cell_probabilities(rho, rows, columns)
        score = slope / p
        information = np.maximum(np.sum(score * slope, axis=(1, 2)), 1e-12)
        direct = score / (information * self.pair_totals[first, second])[:, None, None]

        def by_thresholds(own: Floats, other: Floats, scores: Floats) -> Floats:
            inner, r = own[:, 1:-1, None], rho[:, None, None]
            given = special.ndtr((other[:, None, :] - r * inner) / np.sqrt(1 - r**2))
            along_edge = _density(inner) * np.diff(given, axis=2)
            return np.sum(along_edge * np.diff(scores, axis=1), axis=2) / information[:, None]

        moved = by_thresholds(rows, columns, score), by_thresholds(columns, rows, score.mT)
        return direct, moved

    def _threshold_influence(self) -> Floats:
        """Return, for each item, the influence on each threshold of an answer at each level."""
        inner = self._edges[:, 1:-1, None]
        is_below = np.tri(inner.shape[1], inner.shape[1] + 1)
        scale = np.diag(self.pair_totals)[:, None, None] * _density(inner)
        return np.where(np.abs(inner) < _FAR, (is_below - special.ndtr(inner)) / scale, 0)


def _density(x: Floats) -> Floats:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


def _level_means(edges: Floats) -> Floats:
    """Return the mean of a standard normal variable within each level."""
    shares = np.maximum(np.diff(special.ndtr(edges)), _SMALLEST_CELL)
    return -np.diff(_density(edges)) / shares


def _maximise(tables: Floats, rows: Floats, columns: Floats) -> Floats:
    """Find each table's correlation by Newton's method, with bisection as a safeguard."""
    x, y = _level_means(rows), _level_means(columns)
    shares = tables / tables.sum(axis=(1, 2), keepdims=True)
    spread = np.einsum("pab,pa->p", shares, x**2) * np.einsum("pab,pb->p", shares, y**2)
    rho = (np.einsum("pab,pa,pb->p", shares, x, y) / np.maximum(spread, 1e-6)).clip(-0.9, 0.9)
    low, high = np.full(len(rho), -LARGEST), np.full(len(rho), LARGEST)
    active = np.arange(len(rho))
    for _ in range(60):
        now, own = rho[active], shares[active]
        p, slope, bend = _cell_probabilities(now, rows[active], columns[active])
        gradient = np.sum(own * slope / p, axis=(1, 2))
        curvature = np.sum(own * ((slope / p) ** 2 - bend / p), axis=(1, 2))
        # An answer in a cell that has become impossible means that the correlation is too strong.
        is_past = np.any((own > 0) & (p <= _SMALLEST_CELL), axis=(1, 2))
        rises = np.where(is_past, now < 0, gradient > 0)
        low[active[rises]], high[active[~rises]] = now[rises], now[~rises]
        trial = now + gradient / np.maximum(curvature, 1e-12)
        is_inside = (low[active] <= trial) & (trial <= high[active]) & ~is_past
        rho[active] = np.where(is_inside, trial, (low[active] + high[active]) / 2)
        active = active[np.abs(rho[active] - now) > np.where(is_inside, 1e-5, 1e-7)]
        if not len(active):
            break
    return rho


def _cell_probabilities(rho: Floats, rows: Floats, columns: Floats) -> tuple[Floats, ...]:
    """Return the cells' bivariate normal probabilities, and two derivatives by the correlation."""
    h, k, r = rows[:, 1:-1, None], columns[:, None, 1:-1], rho[:, None, None]
    rest = 1 - r**2
    root = np.sqrt(rest)
    below_row, below_column = special.ndtr(rows), special.ndtr(columns)
    corners = np.zeros((3, len(rho), rows.shape[1], columns.shape[1]))
    corners[0, :, :, -1], corners[0, :, -1, :] = below_row, below_column
    corners[0, :, 1:-1, 1:-1] = (  # Owen (1956)
        (below_row[:, 1:-1, None] + below_column[:, None, 1:-1] - (h * k < 0)) / 2
        - special.owens_t(h, (k - r * h) / (h * root))
        - special.owens_t(k, (h - r * k) / (k * root))
    )
    distance = (h**2 - 2 * r * h * k + k**2) / rest
    density = np.exp(-np.minimum(distance, 400) / 2) / (2 * np.pi * root)
    corners[1, :, 1:-1, 1:-1] = density
    corners[2, :, 1:-1, 1:-1] = density * (r + h * k - r * distance) / rest
    p, slope, bend = np.diff(np.diff(corners, axis=2), axis=3)
    return np.maximum(p, _SMALLEST_CELL), slope, bend
