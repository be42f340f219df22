"""The graded response model for raters, whose parameters are shrunk towards the common ones.

Rater r gives a case with the trait z a level above k with probability σ(a_r (z − b_rk)). The
rater's parameters are log a_r, a weighted mean of the thresholds b_rk, which is the severity, and
the logarithms of their gaps. Each is the common value plus a normal deviation. The gaps' deviations
have a shared part, for a rater who avoids or favours the ends of the scale.

The estimates are the posterior mode, with the traits integrated out. The deviations' variances are
found by empirical Bayes. Time and memory follow the number of ratings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, sparse, special

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.item_response.curves import LOGIT
from ordinalkit.solvers.item_response.likelihood import log_prior, normalise

_BLOCK_CASES, _BLOCK_RATINGS = 4_096, 4_096
#: The deviations' likely standard deviations: of log a, severity, all gaps together, and each gap.
_LIKELY_SDS, _LIKELY_DF = np.array([0.4, 0.4, 0.2, 0.15]), 2
#: Weak priors of the common values, which keep them finite when the raters always agree.
_COMMON_LOG_SLOPE, _COMMON_SDS = 1.0, (1.0, 5.0, 3.0)
_STEEPEST = 12.0  # the nodes resolve no more, so a penalty begins there
_PENALTY = 10.0
_N_ROUNDS = 4
_LEAST_SAMPLE, _SAMPLED_CELLS = 30, 20_000
#: Past this many parameters, each rater's covariance ignores the others'.
_MOST_JOINT_PARAMETERS = 1_500
_DENSE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class RaterFit:
    """Each rater's discrimination and severity, the common thresholds, and the cases' levels.

    Attributes
    ----------
    log_slopes, severities : float array of shape (n_raters, 2)
        The estimate and its posterior standard deviation.
    probabilities : float array of shape (n_cases, n_levels)
        That a case's trait lies between each two of the common thresholds.
    """

    log_slopes: Floats
    severities: Floats
    thresholds: Floats
    probabilities: Floats


def fit_raters(cases: Ints, raters: Ints, ranks: Ints) -> RaterFit:
    """Fit ratings that are sorted by case. Every case, rater and rank from 0 must occur."""
    model = _Model(cases, raters, ranks)
    variances = _LIKELY_SDS**2
    parameters = np.tile(model.start, (model.n_raters + 1, 1))
    for finished in range(_N_ROUNDS):
        blocks = model.rater_information(parameters[1:])
        if finished:
            variances = _variances(model, parameters, blocks, variances)
        precision = linalg.inv(model.deviation_covariance(variances))
        parameters = _posterior_mode(model, parameters, blocks, precision)
    return _summary(model, parameters[1:], model.rater_information(parameters[1:]), precision)


class _Model:
    """The ratings' likelihood, in a matrix of parameters with a row for each rater."""

    def __init__(self, cases: Ints, raters: Ints, ranks: Ints) -> None:
        self.cases, self.raters = cases, raters
        self.n_cases, self.n_raters = int(cases[-1]) + 1, int(raters.max()) + 1
        self.n_levels = int(ranks.max()) + 1
        self.cells = raters * self.n_levels + ranks
        shape = self.n_cases, self.n_raters * self.n_levels
        self._one_hot = sparse.csr_array((np.ones(len(cases)), (cases, self.cells)), shape)
        starts = range(0, self.n_cases, _BLOCK_CASES)
        self._blocks = [self._one_hot[start : start + _BLOCK_CASES] for start in starts]
        per_case = np.quantile(np.bincount(cases), 0.95)
        self.nodes = np.linspace(-4.5, 4.5, int(np.clip(32 * np.sqrt(per_case), 55, 181)))

        below = np.cumsum(np.bincount(ranks))[:-1] / len(ranks)
        cuts, anchor = 1.15 * special.ndtri(below), below * (1 - below)
        anchor /= anchor.sum()
        sums = np.tri(len(cuts), len(cuts) - 1, -1)
        #: From the gaps to the thresholds' distances from their weighted mean.
        self._from_gaps = sums - anchor @ sums
        self.start = np.array([_COMMON_LOG_SLOPE, anchor @ cuts, *np.log(np.diff(cuts))])
        self.common_precision = np.repeat(_COMMON_SDS, [1, 1, len(cuts) - 1]) ** -2.0

    @cached_property
    def components(self) -> Floats:
        """For each variance, the pattern that it adds to the deviations' covariance."""
        result = np.zeros((4, self.n_levels, self.n_levels))
        result[0, 0, 0] = result[1, 1, 1] = result[2, 2:, 2:] = 1
        result[3, 2:, 2:] = np.eye(self.n_levels - 2)
        return result

    def deviation_covariance(self, variances: Floats) -> Floats:
        return np.tensordot(variances, self.components, 1)

    def thresholds(self, parameters: Floats) -> Floats:
        return parameters[:, 1:2] + np.exp(parameters[:, 2:]) @ self._from_gaps.T

    def posteriors(self, log_p: Floats) -> Iterator[tuple[sparse.csr_array, Floats, Floats]]:
        """Yield blocks of cases: their one-hot ratings, posterior weights and log-likelihoods."""
        prior = log_prior(self.nodes)
        for one_hot in self._blocks:
            posterior = one_hot @ log_p
            posterior += prior
            yield one_hot, posterior, normalise(posterior)

    def curves(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each cell's log-probability at the nodes, and its slopes in its two cuts."""
        slopes, ends = np.exp(parameters[:, :1, None]), ((0, 0), (1, 1), (0, 0))
        thresholds = self.thresholds(parameters)[:, :, None] * slopes
        cuts = thresholds - slopes * self.nodes
        log_below = LOGIT.log_cdf(cuts)
        gaps = np.pad(np.diff(thresholds, axis=1).clip(1e-9, 600), ends, constant_values=600)
        # σ(upper) − σ(lower) = σ(upper) σ(−lower) (1 − exp(lower − upper))
        log_p = np.pad(log_below, ends)[:, 1:] + np.pad(log_below - cuts, ends)[:, :-1]
        log_p += np.log(-np.expm1(-gaps))
        below, by_gap = np.pad(np.exp(log_below), ends, constant_values=(0, 1)), 1 / np.expm1(gaps)
        by_lower, by_upper = -below[:, :-1] - by_gap, 1 - below[:, 1:] + by_gap
        shape = -1, len(self.nodes)
        return log_p.reshape(shape), by_lower.reshape(shape), by_upper.reshape(shape)

    def log_likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        """Return it with its gradient."""
        log_p, by_lower, by_upper = self.curves(parameters)
        counts, total = np.zeros_like(log_p), 0.0
        for one_hot, posterior, of_cases in self.posteriors(log_p):
            counts += one_hot.T @ posterior
            total += of_cases.sum()
        by_cell = self._scores(parameters, np.arange(len(counts)), counts, by_lower, by_upper)
        return total, by_cell.reshape(self.n_raters, self.n_levels, -1).sum(axis=1)

    def rating_scores(self, parameters: Floats) -> Floats:
        """Return the gradient of each case's log-likelihood in each of its raters' parameters."""
        log_p, by_lower, by_upper = self.curves(parameters)
        result, first_case = np.empty((len(self.cases), self.n_levels)), 0
        for _, posterior, _ in self.posteriors(log_p):
            begin, end = np.searchsorted(self.cases, [first_case, first_case + len(posterior)])
            for start in range(begin, end, _BLOCK_RATINGS):
                own = slice(start, min(start + _BLOCK_RATINGS, end))
                cells, weights = self.cells[own], posterior[self.cases[own] - first_case]
                slopes = by_lower[cells], by_upper[cells]
                result[own] = self._scores(parameters, cells, weights, *slopes)
            first_case += len(posterior)
        return result

    def rater_information(self, parameters: Floats) -> Floats:
        """Return each rater's expected information, given the other ratings of the same cases.

        A rater who has many ratings is judged on an evenly spaced sample of them.
        """
        log_p, by_lower, by_upper = self.curves(parameters)
        sizes, order = np.bincount(self.raters), np.argsort(self.raters, kind="stable")
        most = max(_LEAST_SAMPLE, _SAMPLED_CELLS // len(log_p))
        taken = np.minimum(sizes, most)
        raters = np.arange(self.n_raters).repeat(taken)
        steps = np.arange(len(raters)) - (taken.cumsum() - taken)[raters]
        sample = order[(sizes.cumsum() - sizes)[raters] + steps * sizes[raters] // taken[raters]]
        result = np.zeros((self.n_raters, self.n_levels, self.n_levels))
        block_size = max(_BLOCK_RATINGS * 25 // self.n_levels**2, 100)
        for start in range(0, len(sample), block_size):
            own = sample[start : start + block_size]
            cases, places = np.unique(self.cases[own], return_inverse=True)
            without = (self._one_hot[cases] @ log_p)[places] - log_p[self.cells[own]]
            without += log_prior(self.nodes)
            normalise(without)
            rooted = np.empty((len(own), self.n_levels, self.n_levels))
            for rank in range(self.n_levels):
                cells = self.raters[own] * self.n_levels + rank
                joint = without * np.exp(log_p[cells].clip(-300))
                joint /= np.sqrt(joint.sum(axis=1, keepdims=True))
                slopes = by_lower[cells], by_upper[cells]
                rooted[:, rank] = self._scores(parameters, cells, joint, *slopes)
            present, firsts = np.unique(self.raters[own], return_index=True)
            result[present] += np.add.reduceat(rooted.mT @ rooted, firsts)
        return result * (sizes / taken)[:, None, None]

    def _scores(
        self, parameters: Floats, cells: Ints, weights: Floats, by_lower: Floats, by_upper: Floats
    ) -> Floats:
        """Return some cells' gradients in their raters' parameters, integrated over `weights`."""
        raters, ranks = np.divmod(cells, self.n_levels)
        slopes, each = np.exp(parameters[raters, :1]), np.arange(len(cells))
        by_edges = np.zeros((len(cells), self.n_levels + 1))
        lower, upper = weights * by_lower, weights * by_upper
        by_edges[each, ranks], by_edges[each, ranks + 1] = lower.sum(axis=1), upper.sum(axis=1)
        by_thresholds = by_edges[:, 1:-1] * slopes
        by_log_slope = np.sum(by_thresholds * self.thresholds(parameters[raters]), axis=1)
        by_log_slope -= slopes[:, 0] * ((lower + upper) @ self.nodes)
        by_log_gaps = by_thresholds @ self._from_gaps * np.exp(parameters[raters, 2:])
        return np.column_stack([by_log_slope, by_thresholds.sum(axis=1), by_log_gaps])


def _posterior_mode(model: _Model, start: Floats, blocks: Floats, precision: Floats) -> Floats:
    """Maximise by L-BFGS, in coordinates that the raters' information makes nearly spherical.

    The first row of parameters has the common ones. A rater follows a step in those as far as the
    prior outweighs the rater's own ratings.

    Thresholds that are fitted to a few ratings absorb their noise, which would inflate the
    discrimination. So, as in REML, they are integrated out by a Laplace term, in which their
    information is taken to grow as a².
    """
    covariances = np.linalg.inv(blocks + precision)
    following = covariances @ precision
    prior_root = np.linalg.cholesky(np.linalg.inv(precision)[1:, 1:])
    evidence = np.linalg.eigvalsh(prior_root.T @ blocks[:, 1:, 1:] @ prior_root).clip(0)
    common = np.diag(model.common_precision) + np.sum(precision - precision @ following, axis=0)
    roots = np.linalg.cholesky(np.concatenate([[np.linalg.inv(common)], covariances]))

    def parameters_at(x: Floats) -> Floats:
        steps = _times(roots, x.reshape(start.shape))
        steps[1:] += following @ steps[0]
        return start + steps

    def loss(x: Floats) -> tuple[float, Floats]:
        parameters = parameters_at(x)
        value, by_raters = model.log_likelihood(parameters[1:].clip(-12, 12))
        deviations, offset = parameters[1:] - parameters[0], parameters[0] - model.start
        pull, common_pull = deviations @ precision, offset * model.common_precision
        excess = np.maximum(parameters[1:, 0] - np.log(_STEEPEST), 0)
        penalties = _PENALTY * np.sqrt(np.bincount(model.raters)) * excess
        value -= (np.sum(pull * deviations) + common_pull @ offset + penalties @ excess) / 2
        gradient = np.vstack([pull.sum(axis=0) - common_pull, by_raters - pull])
        ratios = evidence * np.exp(2 * (parameters - start)[1:, :1].clip(-30, 30))
        value -= np.log1p(ratios).sum() / 2
        gradient[1:, 0] -= penalties + np.sum(ratios / (1 + ratios), axis=1)
        gradient[0] += _times(following.mT, gradient[1:]).sum(axis=0)
        return -value, -_times(roots.mT, gradient).ravel()

    options = {"gtol": 0.02, "ftol": 0, "maxiter": 200}
    found = optimize.minimize(
        loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    return parameters_at(found.x)


def _variances(model: _Model, parameters: Floats, blocks: Floats, variances: Floats) -> Floats:
    """Maximise the Laplace approximation to the variances' posterior, by MacKay's iteration."""
    evidence = _times(blocks, parameters[1:] - parameters[0])
    evidence += model.log_likelihood(parameters[1:])[1]
    for _ in range(30):
        system = np.eye(model.n_levels) + blocks @ model.deviation_covariance(variances)
        solved = np.linalg.solve(system, np.dstack([evidence, blocks]))
        residuals, information = solved[:, :, 0], solved[:, :, 1:].sum(axis=0)
        squares = variances**2 * np.tensordot(model.components, residuals.T @ residuals)
        determined = variances * np.tensordot(model.components, information)
        determined *= 1 - 1 / model.n_raters  # the common values use up one rater
        variances = (squares + _LIKELY_DF * _LIKELY_SDS**2) / (determined + _LIKELY_DF)
    return variances


def _summary(model: _Model, parameters: Floats, blocks: Floats, precision: Floats) -> RaterFit:
    """The common thresholds are the raters' mean, weighted so that a guessing rater has no say."""
    slopes = np.exp(parameters[:, 0])
    shares = slopes**2 / (slopes**2 + LOGIT.variance)
    shares /= shares.sum()
    thresholds = shares @ model.thresholds(parameters)
    errors = _std_errors(model, parameters, blocks, precision, shares)
    spacing = model.nodes[1] - model.nodes[0]
    is_below = np.clip((thresholds - model.nodes[:, None]) / spacing + 0.5, 0, 1)
    in_level = np.diff(is_below, prepend=0, append=1)
    # The doubt about a rater's severity adds to the noise of the ratings.
    doubt = np.linalg.inv(blocks + precision)[:, 1, 1] / LOGIT.variance
    blurred = np.column_stack([-np.log(slopes**-2 + doubt) / 2, parameters[:, 1:]])
    posteriors = model.posteriors(model.curves(blurred)[0])
    return RaterFit(
        np.column_stack([parameters[:, 0], errors[0]]),
        np.column_stack([parameters[:, 1] - shares @ parameters[:, 1], errors[1]]),
        thresholds,
        np.vstack([posterior @ in_level for _, posterior, _ in posteriors]),
    )


def _std_errors(
    model: _Model, parameters: Floats, blocks: Floats, precision: Floats, shares: Floats
) -> Floats:
    """Return those of each log slope, and of each severity's distance from the weighted mean."""
    n_raters, width = model.n_raters, model.n_levels
    if n_raters * width > _MOST_JOINT_PARAMETERS:
        return np.sqrt(np.linalg.inv(blocks + precision)[:, [0, 1], [0, 1]].T)
    scores = model.rating_scores(parameters)
    columns = model.raters[:, None] * width + np.arange(width)
    by_case = sparse.csr_array((scores.ravel(), (model.cases.repeat(width), columns.ravel())))
    common = np.linalg.inv(np.diag(model.common_precision) + n_raters * precision)
    information = _cross_products(by_case) + np.kron(np.eye(n_raters), precision)
    information -= np.tile(precision @ common @ precision, (n_raters, n_raters))
    covariance, contrasts = linalg.inv(information), np.eye(n_raters) - shares
    of_severities = np.sum(contrasts @ covariance[1::width, 1::width] * contrasts, axis=1)
    return np.sqrt([np.diag(covariance)[::width], of_severities])


def _cross_products(matrix: sparse.csr_array) -> Floats:
    """Return the columns' sums of products, in dense blocks if most raters rate most cases."""
    if matrix.nnz < _DENSE_SHARE * np.prod(matrix.shape):
        return np.asarray((matrix.T @ matrix).toarray())
    starts = range(0, matrix.shape[0], _BLOCK_CASES)
    blocks = (matrix[start : start + _BLOCK_CASES].toarray() for start in starts)
    return np.asarray(sum(block.T @ block for block in blocks))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each vector by its own matrix."""
    return np.einsum("rab,rb->ra", matrices, vectors)
