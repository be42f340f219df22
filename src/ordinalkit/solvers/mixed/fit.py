"""Fit a cumulative link model with random effects by maximum likelihood."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.linear_algebra import inverse_root
from ordinalkit.solvers.mixed.bfgs import TOLERANCE, ConstrainedBFGS
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood, MixedPoint

_START_SHARE = 0.2  # the random effects' variance at the start, as a share of the link's
_NEGLIGIBLE = 1e-6  # a loss of log-likelihood that does not tell a variance from 0


class MixedFit(NamedTuple):
    """A fit, in the parameters of its `MixedLikelihood`.

    Attributes
    ----------
    free : bool array
        The parameters that were estimated. The others stayed where they started.
    hessian : array
        Minus the Hessian of the log-likelihood. Rough, if there is no `root`.
    root : array or None
        R, where RRᵀ is the covariance. At a singular fit, what is on the boundary counts as known.
    ranks : list of int
        The rank of each term's covariance matrix. Below the term's width, the fit is singular.
    constrained : bool
        Whether non-proportional cuts had to be kept from crossing at a row.
    """

    point: MixedPoint
    free: Array
    hessian: Floats
    root: Floats | None
    ranks: list[int]
    n_iter: int
    converged: bool
    constrained: bool

    @property
    def position(self) -> Floats:
        return self.point.position

    @property
    def log_likelihood(self) -> float:
        return -self.point.value


def starting_position(objective: MixedLikelihood, fixed: Floats | None = None) -> Floats:
    """Return a start, from the `fixed` parameters of a fit without random effects, if any."""
    part = objective.fixed
    spread = np.diff(part.link.quantile(np.array([0.16, 0.84]))).item() / 2
    fixed = part.rescaled(part.start() if fixed is None else fixed, np.sqrt(1 + _START_SHARE))
    return np.concatenate((fixed, objective.random.start(_START_SHARE * spread**2)))


def fit_mixed(
    objective: MixedLikelihood, start: Floats, free: Array | None = None, *, errors: bool = True
) -> MixedFit:
    """Maximise the likelihood over the `free` parameters, and find their covariance if `errors`.

    No standard deviation may start at 0, where the likelihood is always flat. Raises
    ArithmeticError if the likelihood can't be evaluated at the start.
    """
    free = np.ones(objective.size, dtype=bool) if free is None else free
    start, hessian = _pilot_fit(objective, start, free)
    point = objective(start, tol=1e-2)
    if not point.modes:
        raise ArithmeticError("The likelihood is 0 at the starting values.")
    search = ConstrainedBFGS(
        objective, point, objective.metric(point) if hessian is None else hessian, free
    )
    converged = search.run(rescale=True)
    ranks = _snap_to_boundary(search)
    root = None
    if errors:
        for retries in (2, 1, 0):
            hopeful = converged or retries == 2
            search.estimate_hessian()
            converged = search.direction()[1] <= 10 * TOLERANCE
            if not (retries and hopeful and (_escape_saddle(search) or not converged)):
                break
            converged = search.run()
            ranks = _snap_to_boundary(search)
        root, definite = _covariance_root(search, ranks)
        converged &= definite
    constrained = bool(len(search.constraints))
    return MixedFit(
        search.point, free, search.hessian, root, ranks, search.n_iter, converged, constrained
    )


def conditional_modes(objective: MixedLikelihood, point: MixedPoint) -> list[tuple[Floats, Floats]]:
    """Return each term's conditional modes (groups, k) and their covariances (groups, k, k).

    The covariances are those given the data, with the parameters taken as known.
    """
    random = objective.random
    root = random.root(point.position[objective.fixed.size :])
    u, covariance_rows = np.empty(random.n_effects), np.zeros((random.n_effects, len(root)))
    for component, mode in zip(random.components, point.modes, strict=True):
        u[component.effects], inverse, pattern = mode.u, mode.factor.inverse(), component.pattern
        # Any row of an effect tells where its covariances with its term's other effects lie.
        for effects, pairs in zip(pattern.effects.T, pattern.pairs, strict=True):
            covariance_rows[component.effects[effects]] = inverse[pattern.slots[:, pairs]]
    return [
        (
            u[effects].reshape(-1, k) @ root[own, own].T,
            root[own, own] @ covariance_rows[effects, own].reshape(-1, k, k) @ root[own, own].T,
        )
        for own, effects, k in zip(
            random.own_columns, random.own_effects, random.widths, strict=True
        )
    ]


def _pilot_fit(
    objective: MixedLikelihood, start: Floats, free: Array
) -> tuple[Floats, Floats | None]:
    """Improve the start and guess the Hessian on a sample of a large table's groups."""
    if (sample := objective.sample()) is None:
        return start, None
    fit = fit_mixed(sample[0], start, free)
    assert fit.root is not None
    regular = fit.converged and not fit.constrained and fit.ranks == objective.random.widths
    if regular and np.linalg.norm(fit.root, axis=1).max() < 0.1:  # the sample determines everything
        return fit.position, fit.hessian / sample[1]
    return start, None


def _snap_to_boundary(search: ConstrainedBFGS) -> list[int]:
    """Set to 0 each direction of variance that the likelihood can't tell from it. Return ranks."""
    objective, random = search.objective, search.objective.random
    split, ranks = objective.fixed.size, list(random.widths)
    for t, own in enumerate(random.own_columns):
        while ranks[t]:
            position = search.point.position
            triangle = random.triangle(position[split:])
            left, singular_values, right = np.linalg.svd(triangle[own, own])
            if singular_values[ranks[t] - 1] > 0.05:
                break
            singular_values[ranks[t] - 1 :] = 0
            triangle[own, own] = left * singular_values @ right
            parameters = random.parameters(random.basis @ triangle)
            search.point = search.refined()
            trial = objective(np.concatenate((position[:split], parameters)), search.point)
            if not trial.value <= search.point.value + _NEGLIGIBLE:
                break
            search.point = trial
            ranks[t] -= 1
    return ranks


def _escape_saddle(search: ConstrainedBFGS) -> bool:
    """Step along the direction of most negative curvature, if that gains anything."""
    basis, start = search.feasible_directions(), search.point
    values, vectors = np.linalg.eigh(basis.T @ search.hessian @ basis)
    if values[0] >= 0:
        return False
    for length in (0.3, -0.3, 0.1, -0.1, 0.02, -0.02):
        trial = search.objective(start.position + length * basis @ vectors[:, 0], start)
        if trial.value < start.value - _NEGLIGIBLE:
            search.point, search.hessian = trial, search.objective.metric(trial)
            return True
    return False


def _covariance_root(search: ConstrainedBFGS, ranks: list[int]) -> tuple[Floats, bool]:
    """Invert the Hessian in the feasible directions. Say whether it is definite there."""
    objective, random = search.objective, search.objective.random
    split, basis = objective.fixed.size, search.feasible_directions()
    if ranks != random.widths:
        # Leave out the directions that change no covariance, to first order.
        triangle = random.triangle(search.point.position[split:])
        changes = [random.triangle(unit) @ triangle.T for unit in np.eye(random.size)]
        _, singular_values, axes = np.linalg.svd(np.array([(c + c.T).ravel() for c in changes]).T)
        unidentified = np.pad(axes[singular_values <= 1e-9], ((0, 0), (split, 0)))
        _, singular_values, axes = np.linalg.svd(unidentified @ basis)
        basis = basis @ axes[np.count_nonzero(singular_values > 1e-9) :].T
    hessian = basis.T @ search.hessian @ basis
    root = inverse_root(hessian, reflect=True)
    definite = bool(((root * (hessian @ root)).sum(axis=0) > 0.5).all())
    return basis @ root, definite
