"""Refit one cumulative model under many sets of weights at once.

`refit` serves a survey's replicate weights, which are near the full sample's. The Hessian at that
fit serves every set, and L-BFGS corrects it for each, so the sets share their passes over the rows.
`fit_stacked` serves the bootstrap and imputation, where each fit may have its own columns and needs
its own Hessian. It takes Newton steps.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.links import LINKS, Derivatives, Link
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link import newton
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit

#: A set is done when its step is this small beside its whole move.
_TOLERANCE = 1e-4
_MOST_STEPS, _MOST_NEWTON_STEPS = 15, 30
_MOST_STACKED_STEPS = 10
_SMALL_STEP = 1e-4  # after which the error is about its square
_LEAST_CURVATURE = 1e-8
_BLOCK_VALUES = 32_768  # so that a block's arrays stay in the cache

#: From positions, a row for each of some sets, and those sets' places, to their gradients.
Gradients = Callable[[Floats, Ints], Floats]


def refit(
    likelihood: ExtendedLikelihood, fit: LinkFit, bread: Floats, ratios: Floats
) -> tuple[Floats, Array]:
    """Return how far each set of weights moves the parameters, and whether it has an optimum.

    A set that has none, as when it empties a level, gets its linearised move, H⁻¹ Σ w u.

    Parameters
    ----------
    bread : array
        B, where B Bᵀ inverts the fit's information.
    ratios : (sets, rows) array
        Each set's weights, over the likelihood's own.
    """
    root, shares = bread * np.sqrt(likelihood.total_weight), likelihood.shares
    totals = ratios @ shares
    scores = likelihood.scores(fit.position)
    first = -sum(ratios[:, rows] @ (u * shares[rows, None]) for rows, u in scores) @ root
    linearised = -first @ root.T
    by_level = _sums(likelihood.ranks, shares, ratios)
    has_levels = np.all(by_level > 0, axis=0)

    gradients = _gradients(likelihood, ratios)
    moves, is_done = _quasi_newton(
        lambda x, sets: gradients(fit.position + x @ root.T, sets) @ root / totals[sets, None],
        first / np.where(has_levels, totals, 1)[:, None],
        np.flatnonzero(has_levels),
    )
    moves = moves @ root.T
    for each in np.flatnonzero(has_levels & ~is_done):
        result = _newton(likelihood, fit, shares * ratios[each] / totals[each])
        moves[each] = result.point.position - fit.position
        is_done[each] = result.status == "converged"
    return np.where(is_done[:, None], moves, linearised), is_done


def _quasi_newton(gradients: Gradients, gradient: Floats, sets: Ints) -> tuple[Floats, Array]:
    """Run L-BFGS with whole steps for some `sets`, from 0, where each Hessian is nearly I."""
    position, is_done = np.zeros_like(gradient), np.zeros(len(gradient), dtype=bool)
    gradient = gradient[sets]
    history: list[tuple[Floats, Floats]] = []
    for _ in range(_MOST_STEPS):
        step = -_inverse_product(history, gradient)
        position[sets] += step
        ends = _dots(step, step) <= _TOLERANCE**2 * _dots(position[sets], position[sets]) + 1e-18
        is_done[sets[ends]] = True
        if ends.all():
            break
        change = np.full_like(gradient, np.nan)
        with np.errstate(all="ignore"):  # a step may cross two thresholds
            change[~ends] = gradients(position[sets[~ends]], sets[~ends]) - gradient[~ends]
            goes_on = np.isfinite(change).all(axis=1) & (_dots(step, change) > 0)
        history = [(s[goes_on], y[goes_on]) for s, y in (*history, (step, change))]
        sets, gradient = sets[goes_on], (gradient + change)[goes_on]
    return position, is_done


def _inverse_product(history: list[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """Apply each set's estimate of its inverse Hessian, by the two-loop recursion."""
    result, sizes = gradient, []
    for step, change in reversed(history):
        sizes.append(_dots(step, result) / _dots(step, change))
        result = result - sizes[-1][:, None] * change
    for (step, change), size in zip(history, reversed(sizes), strict=True):
        result = result + (size - _dots(change, result) / _dots(step, change))[:, None] * step
    return result


def _dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", left, right))


def _newton(likelihood: ExtendedLikelihood, fit: LinkFit, shares: Floats) -> newton.Result:
    assert fit.information is not None
    reweighted = copy(likelihood)
    reweighted.shares = shares
    return newton.minimise(
        reweighted,
        reweighted(fit.position),
        free=fit.free,
        metric=fit.information / likelihood.total_weight,
        tol=1e-8,
        max_iter=_MOST_NEWTON_STEPS,
        may_be_unbounded=True,
    )


def _gradients(likelihood: ExtendedLikelihood, ratios: Floats) -> Gradients:
    if likelihood.is_plain and likelihood.cut_features is None:
        return _PlainGradients(likelihood, ratios)

    def one_by_one(positions: Floats, sets: Ints) -> Floats:
        gradients = np.zeros_like(positions)
        for gradient, position, each in zip(gradients, positions, sets, strict=True):
            shares = likelihood.shares * ratios[each]
            for rows, u in likelihood.scores(position):
                gradient -= shares[rows] @ u
        return gradients

    return one_by_one


class _PlainGradients:
    """Those of the plain cumulative model, on rows that are merged and sorted by their level."""

    def __init__(self, likelihood: ExtendedLikelihood, ratios: Floats) -> None:
        self.link, self.n_cuts = likelihood.link, likelihood.n_cuts
        X = likelihood.design.columns(np.arange(len(likelihood.design.centre)))
        # Only rows that are the same have the same projection on a random direction.
        direction = np.random.default_rng(0).normal(size=X.shape[1])
        codes = pd.factorize(X @ direction + likelihood.ranks)[0]
        examples = np.empty(codes.max() + 1, dtype=np.intp)
        examples[codes] = np.arange(len(codes))
        order = np.argsort(likelihood.ranks[examples], kind="stable")
        self.X = X[examples[order]]
        self.shares = _sums(np.argsort(order)[codes], likelihood.shares, ratios)
        ends = np.searchsorted(likelihood.ranks[examples[order]], np.arange(self.n_cuts + 2))
        size = max(_BLOCK_VALUES // len(ratios), 64)
        self.blocks = [
            (rank, slice(start, min(start + size, ends[rank + 1])))
            for rank in range(self.n_cuts + 1)
            for start in range(ends[rank], ends[rank + 1], size)
        ]

    def __call__(self, positions: Floats, sets: Ints) -> Floats:
        far = np.full((1, len(sets)), np.inf)
        cuts = np.vstack((-far, positions[:, : self.n_cuts].T, far))
        slopes = positions[:, self.n_cuts :].T
        by_cut, by_slope = np.zeros_like(cuts), np.zeros_like(slopes)
        columns = slice(None) if len(sets) == self.shares.shape[1] else sets
        for rank, rows in self.blocks:
            lower, upper = self._derivatives(cuts[rank], cuts[rank + 1], self.X[rows] @ slopes)
            shares = self.shares[rows][:, columns]
            lower *= shares
            upper *= shares
            by_cut[rank] += lower.sum(axis=0)
            by_cut[rank + 1] += upper.sum(axis=0)
            by_slope -= self.X[rows].T @ (lower + upper)
        by_slope[:, np.any(np.diff(cuts, axis=0) <= 0, axis=0)] = np.nan
        return np.vstack((by_cut[1:-1], by_slope)).T

    def _derivatives(self, low: Floats, high: Floats, projection: Floats) -> tuple[Floats, Floats]:
        """Differentiate −log(F(high − projection) − F(low − projection)) by each end."""
        if self.link is not LINKS["logit"]:
            row = self.link.derivatives((low - projection).ravel(), (high - projection).ravel())
            return row.lower.reshape(projection.shape), row.upper.reshape(projection.shape)
        odds, pull = np.exp(projection), 1 / np.expm1(high - low)
        return 1 / (1 + odds * np.exp(-low)) + pull, 1 / (1 + odds * np.exp(-high)) - (1 + pull)


def _sums(groups: Ints, shares: Floats, ratios: Floats) -> Floats:
    """Return the weight that each set gives each group of rows, to the shape (groups, sets)."""
    starts = np.arange(len(groups) + 1)
    return np.asarray(sparse.csc_array((shares, groups, starts)) @ ratios.T)


class StackedFits(NamedTuple):
    """Each fit's parameters, whether they are its optimum, and the Hessian of its mean loss."""

    positions: Floats
    reached: Array
    hessians: Floats


def fit_stacked(
    X: Floats, ranks: Ints, weights: Floats, start: Floats, link: Link, offset: Floats | None = None
) -> StackedFits:
    """Take full Newton steps from a good `start`, and mark the fits that reached their optimum.

    The others, which lack a level or are aliased or separated, need the careful solver.

    Parameters
    ----------
    X : float array of shape (m, n, p), or (1, n, p) for all
        Columns of about unit size.
    weights : float array of shape (m, n)
    start : float array
        The thresholds, then the slopes: for all, or a row for each fit.
    link : Link
        One with a convex loss.
    offset : float array of shape (n,) or (m, n), optional
    """
    n_cuts, shares = start.shape[-1] - X.shape[2], weights / weights.sum(axis=1, keepdims=True)
    levels = np.eye(n_cuts + 1)[ranks]
    positions = np.broadcast_to(start, (len(shares), start.shape[-1])).copy()
    reached = np.zeros(len(shares), dtype=bool)
    hessians = np.zeros((*positions.shape, positions.shape[1]))
    active = np.flatnonzero((shares @ levels).min(axis=1) > 0)
    for _ in range(_MOST_STACKED_STEPS):
        if not len(active):
            break
        columns = X if len(X) == 1 else X[active]
        projection = (columns @ positions[active, n_cuts:, None])[:, :, 0]
        if offset is not None:
            projection += offset if offset.ndim == 1 else offset[active]
        cuts = np.pad(
            positions[active, :n_cuts], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)
        )
        with np.errstate(all="ignore"):  # a step may cross two thresholds
            terms = link.derivatives(cuts[:, ranks] - projection, cuts[:, ranks + 1] - projection)
            row = Derivatives(*np.array(terms) * shares[active])
            gradient, hessian = _stacked_derivatives(row, columns, levels)
        sound = np.isfinite(row.loss.sum(axis=1) + hessian.sum(axis=(1, 2)))
        sound[sound] = np.linalg.eigvalsh(hessian[sound])[:, 0] > _LEAST_CURVATURE
        steps = np.linalg.solve(hessian[sound], gradient[sound, :, None])[:, :, 0]
        active = active[sound]
        positions[active] -= steps
        hessians[active] = hessian[sound]
        reached[active] = np.abs(steps).max(axis=1) < _SMALL_STEP
        active = active[~reached[active]]
    return StackedFits(positions, reached, hessians)


def _stacked_derivatives(row: Derivatives, X: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Sum the rows' derivatives by their two ends to gradients (m, size) and Hessians."""
    lower, upper = levels[:, 1:], levels[:, :-1]  # whether each threshold is a row's lower or upper
    n_cuts, cut = lower.shape[1], np.arange(lower.shape[1])
    by_slope = -((row.lower + row.upper)[:, None] @ X)[:, 0]
    gradient = np.hstack((row.lower @ lower + row.upper @ upper, by_slope))

    hessian = np.zeros((len(gradient), gradient.shape[1], gradient.shape[1]))
    hessian[:, cut, cut] = row.lower_lower @ lower + row.upper_upper @ upper
    beside = row.lower_upper @ levels[:, 1:-1]
    hessian[:, cut[1:], cut[:-1]] = hessian[:, cut[:-1], cut[1:]] = beside
    by_lower = X * (row.lower_lower + row.lower_upper)[:, :, None]
    by_upper = X * (row.upper_upper + row.lower_upper)[:, :, None]
    hessian[:, :n_cuts, n_cuts:] = border = -(lower.T @ by_lower + upper.T @ by_upper)
    hessian[:, n_cuts:, :n_cuts] = border.swapaxes(1, 2)
    hessian[:, n_cuts:, n_cuts:] = X.swapaxes(1, 2) @ (by_lower + by_upper)
    return gradient, hessian
