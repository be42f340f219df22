"""Marginal maximum likelihood for an item response model, by Newton's method with BFGS updates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.answers import Answers
from ordinalkit.solvers.item_response.likelihood import MarginalLikelihood, Point

#: Past this slope a quadratic penalty begins. An item that repeats another has no finite estimate.
STEEPEST = 10.0

_TOLERANCE = 3e-7  # of the Newton decrement, for each row
_MAX_ITERATIONS, _MAX_UPDATES = 200, 8
_LONGEST_STEP = 2.0
_SAMPLE_ROWS, _MOST_COUNTED_ROWS = 3_000, 200_000
#: With few parameters and few rows, the exact information is about as quick as a projection.
_FEW_PARAMETERS, _FEW_ROWS = 60, 5_000


@dataclass(frozen=True, eq=False)
class ItemFit:
    """A maximum of the likelihood. It lies one last, small Newton step from the `point`."""

    likelihood: MarginalLikelihood
    point: Point
    parameters: Floats
    log_likelihood: float
    converged: bool

    @property
    def items(self) -> list[Floats]:
        """Each item's thresholds, followed by its slope."""
        return self.likelihood.split(self.parameters)[0]

    @property
    def groups(self) -> Floats:
        """Each group's mean and log standard deviation."""
        return self.likelihood.split(self.parameters)[1]

    @cached_property
    def inverse_information(self) -> Floats:
        """The inverse of the observed information. It is NaN if the model is not identified."""
        likelihood, point = self.likelihood, self.point
        information = _complete_information(likelihood, point)
        degrees = range(1, _degree(likelihood, point) + 1)
        if len(information) > _FEW_PARAMETERS:
            # Of a long scale's projection, the higher degrees are small, so a sample will do.
            information -= likelihood.missing_information(point, degrees[:1])
            information -= likelihood.thinned(_SAMPLE_ROWS).missing_information(point, degrees[1:])
        elif len(likelihood.weights) > _FEW_ROWS:
            information -= likelihood.missing_information(point, degrees)
        else:
            information -= likelihood.exact_missing_information(point)
        try:
            return linalg.cho_solve(linalg.cho_factor(information), np.eye(len(information)))
        except linalg.LinAlgError:
            return np.full_like(information, np.nan)


def fit_items(
    family: str,
    answers: Answers,
    weights: Floats,
    items: list[Floats],
    groups: Ints | None = None,
    group_start: Floats | None = None,
) -> ItemFit:
    """Fit from the `items`' starting values. Every level must have an answer.

    The nodes are made finer for as long as the estimates call for it.
    """
    n_others = 0 if groups is None else groups.max()
    others = np.zeros(2 * n_others) if group_start is None else group_start[1:].ravel()
    parameters, nodes = np.concatenate([*items, others]), curves.quadrature_nodes(family, items)
    while True:
        fit = _maximise(MarginalLikelihood(family, answers, weights, groups, nodes), parameters)
        parameters, needed = fit.parameters, curves.quadrature_nodes(family, fit.items)
        if len(needed) <= 1.15 * len(nodes):
            return fit
        nodes = needed


def _maximise(likelihood: MarginalLikelihood, start: Floats) -> ItemFit:
    point = likelihood.at(start)
    inverse, n_updates = _first_inverse(likelihood, point), 1
    for _ in range(_MAX_ITERATIONS):
        gradient = _penalised(likelihood, point)[1]
        step = inverse @ gradient
        is_small = gradient @ step < _TOLERANCE * min(likelihood.weights.sum(), _MOST_COUNTED_ROWS)
        if is_small and likelihood.is_feasible(point.parameters + step):
            best = point.log_likelihood + float(gradient @ step) / 2
            return ItemFit(likelihood, point, point.parameters + step, best, converged=True)
        found = _line_search(likelihood, point, step)
        if found is None and n_updates == 0:
            break
        if found is None or n_updates == _MAX_UPDATES:
            point = found or point
            inverse, n_updates = _inverse_curvature(likelihood, point), 0
            continue
        change = gradient - _penalised(likelihood, found)[1]
        inverse = _bfgs_update(inverse, found.parameters - point.parameters, change)
        point, n_updates = found, n_updates + 1
    return ItemFit(likelihood, point, point.parameters, point.log_likelihood, converged=False)


def _line_search(likelihood: MarginalLikelihood, point: Point, step: Floats) -> Point | None:
    value = _penalised(likelihood, point)[0]
    step = step * min(1, _LONGEST_STEP / np.abs(step).max())
    for _ in range(30):
        if likelihood.is_feasible(trial := point.parameters + step):
            found = likelihood.at(trial)
            if _penalised(likelihood, found)[0] > value - 1e-9 * abs(value):
                return found
        step /= 2
    return None


def _penalised(likelihood: MarginalLikelihood, point: Point) -> tuple[float, Floats]:
    """Return the objective and its gradient."""
    slopes, gradient = point.parameters[likelihood.slopes], point.gradient.copy()
    excess = slopes - slopes.clip(-STEEPEST, STEEPEST)
    gradient[likelihood.slopes] -= excess
    return point.log_likelihood - excess @ excess / 2, gradient


def _complete_information(likelihood: MarginalLikelihood, point: Point) -> Floats:
    information, slopes = likelihood.complete_information(point), likelihood.slopes
    information[slopes, slopes] += np.abs(point.parameters[slopes]) > STEEPEST
    return information


def _first_inverse(likelihood: MarginalLikelihood, point: Point) -> Floats:
    """Take the curvature from a sample, if the rows are many."""
    if (sample := likelihood.thinned(_SAMPLE_ROWS)) is not likelihood:
        likelihood, point = sample, sample.at(point.parameters)
    return _inverse_curvature(likelihood, point)


def _inverse_curvature(likelihood: MarginalLikelihood, point: Point) -> Floats:
    """Invert the observed information or, where that is indefinite, one nearer to EM's."""
    complete = _complete_information(likelihood, point)
    missing = likelihood.missing_information(
        point, [1] if _degree(likelihood, point) == 2 else [1, 2]
    )
    for share in 1, 0.97, 0.9, 0.7, 0.4, 0:
        try:
            factor = linalg.cho_factor(complete - share * missing)
        except linalg.LinAlgError:
            continue
        return linalg.cho_solve(factor, np.eye(len(complete)))
    return linalg.pinvh(complete)


def _degree(likelihood: MarginalLikelihood, point: Point) -> int:
    """Return the degree of polynomial that follows the steepest curve across a posterior."""
    items = likelihood.split(point.parameters)[0]
    answered = np.add.reduceat(point.counts[:-1], likelihood.answers.starts)[: len(items)]
    information = curves.information(likelihood.family, items, likelihood.nodes)
    precision = 1 + np.sum(information * answered) / likelihood.weights.sum()
    roughness = max(abs(item[-1]) for item in items) / np.sqrt(precision)
    return 2 if roughness < 0.6 else 4 if roughness < 0.9 else 8


def _bfgs_update(inverse: Floats, step: Floats, change: Floats) -> Floats:
    if (curvature := step @ change) <= 0:
        return inverse
    mapped = inverse @ change
    crossed = np.outer(step, mapped)
    scaled = (1 + change @ mapped / curvature) * np.outer(step, step)
    return inverse + (scaled - crossed - crossed.T) / curvature
