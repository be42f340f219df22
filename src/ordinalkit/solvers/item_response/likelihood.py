"""The marginal likelihood of an item response model, and its observed information (Louis, 1982).

The trait is N(0, 1) in the first group. Each other group has a mean and a log standard deviation,
which follow the items' parameters. Membership of such a group is treated as one more answer, whose
"probability" at a node is the ratio of the two groups' densities.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.answers import Answers

#: Past this many rows, rounding in single precision is far below the sampling error.
_MANY_ROWS = 5_000


class Point(NamedTuple):
    """The likelihood at some parameters.

    `log_p`, `score` and the expected `counts` have a row for each cell and a column for each node.
    """

    parameters: Floats
    log_likelihood: float
    gradient: Floats
    log_p: Floats
    score: Floats
    counts: Floats


def log_prior(nodes: Floats, mean: float = 0.0, log_sd: float = 0.0) -> Floats:
    """Return the logarithms of the nodes' weights under a normal distribution."""
    return special.log_softmax(-0.5 * ((nodes - mean) / np.exp(log_sd)) ** 2)


def normalise(log_joint: Array) -> Floats:
    """Turn each row into its posterior weights, in place, and return its log-likelihood."""
    top = log_joint[np.arange(len(log_joint)), log_joint.argmax(axis=1)]  # quicker than max
    log_joint -= top[:, None]
    np.maximum(log_joint, -30, out=log_joint)  # subnormal numbers are slow
    np.exp(log_joint, out=log_joint)
    total = log_joint @ np.ones(log_joint.shape[1], log_joint.dtype)
    log_joint *= 1 / total[:, None]
    return top + np.log(total, dtype=float)


def posteriors(
    answers: Answers, log_p: Array, nodes: Floats
) -> Iterator[tuple[slice, Array, Array, Floats]]:
    """Yield blocks of rows, with their one-hot answers, posterior weights and log-likelihoods.

    The work is in the precision of `log_p`.
    """
    prior = log_prior(nodes).astype(log_p.dtype)
    for rows, one_hot in answers.blocks(log_p.dtype):
        posterior = one_hot @ log_p
        posterior += prior
        yield rows, one_hot, posterior, normalise(posterior)


class MarginalLikelihood:
    """The likelihood of weighted rows, on fixed nodes. `groups` count from 0."""

    def __init__(
        self, family: str, answers: Answers, weights: Floats, groups: Ints | None, nodes: Floats
    ) -> None:
        self.family, self.weights, self.nodes = family, weights, nodes
        self._precision: Any = np.float32 if len(answers) > _MANY_ROWS else np.float64
        self.n_items = len(answers.n_levels)
        n_others = 0 if groups is None else int(groups.max())
        sizes = np.append(answers.n_levels, np.full(n_others, 2))
        if groups is not None:
            membership = (groups[:, None] == np.arange(1, n_others + 1)).astype(np.int8) - 1
            n_levels = np.append(answers.n_levels, np.ones(n_others, dtype=int))
            answers = Answers(np.hstack([answers.ranks, membership]), n_levels)
        self.answers = answers
        self._own = [
            slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)
        ]
        self._width = int(sizes.max())
        self._is_parameter = (np.arange(self._width) < sizes[:, None]).ravel()
        self.slopes = np.cumsum(sizes[: self.n_items]) - 1

    def split(self, parameters: Floats) -> tuple[list[Floats], Floats]:
        """Return each item's parameters, and every group's mean and log standard deviation."""
        parts = [parameters[own] for own in self._own]
        return parts[: self.n_items], np.array([np.zeros(2), *parts[self.n_items :]])

    def is_feasible(self, parameters: Floats) -> bool:
        """Say whether every level has a probability above 0."""
        items = self.split(parameters)[0]
        return self.family != "cumulative" or all(np.all(np.diff(i[:-1]) > 1e-12) for i in items)

    def at(self, parameters: Floats) -> Point:
        """Evaluate the likelihood and its gradient: the E-step of the EM algorithm."""
        log_p = np.zeros((self.answers.n_cells + 1, len(self.nodes)))
        score = np.zeros((*log_p.shape, self._width))
        items, groups = self.split(parameters)
        for places, stack in curves.stacks(items):
            cells, size = self._cells(places), stack.shape[1]
            log_p[cells], score[cells, :, :size], _ = curves.derivatives(
                self.family, stack, self.nodes
            )
        for cell, group in zip(self.answers.starts[self.n_items :], groups[1:], strict=True):
            log_p[cell], score[cell, :, :2], _ = _group_derivatives(group, self.nodes)
        counts, total, rounded = np.zeros_like(log_p), 0.0, log_p.astype(self._precision)
        for rows, one_hot, posterior, of_rows in posteriors(self.answers, rounded, self.nodes):
            total += float(self.weights[rows] @ of_rows)
            posterior *= self.weights[rows, None].astype(self._precision)
            counts += one_hot.T @ posterior
        total += float(np.sum(counts * (log_p - rounded)))
        by_cell = np.einsum("cq,cqp->cp", counts, score)[:-1]
        gradient = np.add.reduceat(by_cell, self.answers.starts).ravel()[self._is_parameter]
        return Point(parameters, float(total), gradient, log_p, score, counts)

    def complete_information(self, point: Point) -> Floats:
        """Return the information that there would be if the traits were known."""
        result = np.zeros((len(point.parameters),) * 2)
        items, groups = self.split(point.parameters)
        for places, stack in curves.stacks(items):
            own = self._cells(places)  # an item has as many parameters as levels
            found = curves.complete_information(self.family, stack, self.nodes, point.counts[own])
            result[own[:, :, None], own[:, None, :]] = found
        sizes = point.counts[self.answers.starts[self.n_items :]].sum(axis=1)
        for part, group, size in zip(self._own[self.n_items :], groups[1:], sizes, strict=True):
            result[part, part] = size * _group_derivatives(group, self.nodes)[2]
        return result

    def missing_information(self, point: Point, degrees: Sequence[int]) -> Floats:
        """Return the sum of the posterior variances of the rows' scores.

        Each score is projected on the orthonormal polynomials of its row's posterior, of these
        `degrees`. The variance is the sum of the squared coefficients. Single precision is ample.
        The scores are smooth in the trait, so a few singular vectors stand in for the nodes.
        """
        result = np.zeros((len(self._is_parameter),) * 2)
        scores, nodes = _by_node(point.score), self.nodes.astype(np.float32)
        squares, vectors = np.linalg.eigh(scores @ scores.T)
        basis = vectors[:, squares > 1e-10 * squares[-1]]
        scores, basis = (basis.T @ scores).astype(np.float32), basis.astype(np.float32)
        for rows, _, posterior, _ in posteriors(
            self.answers, point.log_p.astype(np.float32), self.nodes
        ):
            rooted = np.sqrt(self.weights[rows, None], dtype=np.float32) * posterior
            polynomials = _orthonormal_polynomials(posterior, nodes, degrees[-1])
            for polynomial in islice(polynomials, degrees[0] - 1, None):
                coefficients = self._integrated((rooted * polynomial) @ basis, scores, rows)
                result += coefficients.T @ coefficients
        return result[np.ix_(self._is_parameter, self._is_parameter)]

    def exact_missing_information(self, point: Point) -> Floats:
        """Return the same sum node by node, which suits a short scale and its wide posteriors."""
        result = np.zeros((len(point.parameters),) * 2)
        of_nodes = point.score.transpose(1, 0, 2)
        for rows, _, posterior, _ in posteriors(self.answers, point.log_p, self.nodes):
            scores = of_nodes.take(self.answers.cells[rows], axis=1)
            scores = scores.reshape(*posterior.T.shape, -1)[:, :, self._is_parameter]
            scores -= np.einsum("nq,qnp->np", posterior, scores)
            scores *= np.sqrt(posterior.T * self.weights[rows])[:, :, None]
            flat = scores.reshape(-1, len(result))
            result += flat.T @ flat
        return result

    def row_scores(self, point: Point) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows with their weighted gradients."""
        scores = _by_node(point.score)
        for rows, _, posterior, _ in posteriors(self.answers, point.log_p, self.nodes):
            found = self._integrated(posterior * self.weights[rows, None], scores, rows)
            yield rows, found[:, self._is_parameter]

    def thinned(self, n_rows: int) -> "MarginalLikelihood":
        """Return the likelihood of about so many evenly spaced rows, with the same total weight.

        It is this one, if that saves little or leaves a level with few answers.
        """
        if (step := len(self.weights) // n_rows) < 3:
            return self
        result, weights = copy(self), self.weights[::step]
        result.answers = Answers(self.answers.ranks[::step], self.answers.n_levels)
        cells = result.answers.cells[weights > 0].ravel()
        if np.bincount(cells, minlength=self.answers.n_cells + 1)[:-1].min() < 10:
            return self
        result.weights = weights * (self.weights.sum() / weights.sum())
        return result

    def _cells(self, items: Ints) -> Ints:
        """Return a row of cells for each of some items that have equally many levels."""
        return self.answers.starts[items, None] + np.arange(self.answers.n_levels[items[0]])

    def _integrated(self, kernel: Array, scores: Array, rows: slice) -> Array:
        """Return Σ_q kernel[row, q] · score[cell, q], for each of the rows' own cells."""
        of_every_cell = (kernel @ scores).reshape(-1, self._width)
        offsets = (self.answers.n_cells + 1) * np.arange(len(kernel))[:, None]
        own = of_every_cell.take(self.answers.cells[rows] + offsets, axis=0)
        return own.reshape(len(kernel), -1)


def _by_node(score: Floats) -> Floats:
    return score.transpose(1, 0, 2).reshape(score.shape[1], -1)


def _group_derivatives(group: Floats, nodes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return a group's log density ratio, its gradient, and one row's expected information."""
    own, sd = log_prior(nodes, *group), np.exp(group[1])
    standard = (nodes - group[0]) / sd
    score = np.column_stack([standard / sd, standard**2])
    score -= np.exp(own) @ score
    return own - log_prior(nodes), score, (score.T * np.exp(own)) @ score


def _orthonormal_polynomials(weights: Array, nodes: Array, degree: int) -> Iterator[Array]:
    """Yield those of each row's weights, from degree 1, by the three-term recurrence."""
    previous = np.ones_like(weights)
    current = nodes - (weights @ nodes)[:, None]
    for order in range(1, degree + 1):
        squares = weights * current**2
        variance = np.maximum(squares @ np.ones_like(nodes), 1e-20)[:, None]
        norm = np.sqrt(variance)
        current /= norm
        yield current
        if order < degree:
            centre = (squares @ nodes)[:, None] / variance
            previous, current = current, (nodes - centre) * current - norm * previous
