"""The three ways in which a row's K cuts, c_k = θ_k − x·β, give its K + 1 probabilities."""

import numpy as np
from scipy import special

from ordinalkit.core.links import Link
from ordinalkit.core.types import Array, Floats, Ints


class Cumulative:
    """The cumulative model, P(y ≤ k) = F(c_k). Cuts that cross are sorted."""

    def start(self, link: Link, shares: Array) -> Floats:
        """Return the cuts that give the classes these shares."""
        # A class whose weight is lost in rounding still needs an interval of its own.
        padding = 1e-14 * np.arange(1, len(shares))
        return link.quantile((np.cumsum(shares)[:-1] + padding) / (1 + 1e-14 + padding[-1]))

    def probabilities(self, link: Link, cuts: Floats) -> Floats:
        """Return each class's probability, of shape (n, K + 1)."""
        return link.probabilities(np.sort(cuts, axis=1))

    def slopes(self, link: Link, cuts: Floats) -> Floats:
        """Return the derivatives of the probabilities by the cuts, of shape (n, K + 1, K)."""
        n_rows, n_cuts = cuts.shape
        places = np.argsort(np.argsort(cuts, axis=1, kind="stable"), axis=1)
        each, cut, density = np.arange(n_rows)[:, None], np.arange(n_cuts), link.pdf(cuts)
        result = np.zeros((n_rows, n_cuts + 1, n_cuts))
        result[each, places, cut], result[each, places + 1, cut] = density, -density
        return result

    def derivatives(self, link: Link, cuts: Floats, ranks: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each row's loss, and its gradient (n, K) and Hessian (n, K, K) by the cuts."""
        each, (n_rows, n_cuts) = np.arange(len(cuts)), cuts.shape
        ends = np.empty((n_rows, n_cuts + 2))
        ends[:, 0], ends[:, 1:-1], ends[:, -1] = -np.inf, cuts, np.inf
        row = link.derivatives(ends[each, ranks], ends[each, ranks + 1])
        gradient, hessian = np.zeros_like(ends), np.zeros((n_rows, n_cuts + 2, n_cuts + 2))
        gradient[each, ranks], gradient[each, ranks + 1] = row.lower, row.upper
        hessian[each, ranks, ranks] = row.lower_lower
        hessian[each, ranks + 1, ranks + 1] = row.upper_upper
        hessian[each, ranks, ranks + 1] = hessian[each, ranks + 1, ranks] = row.lower_upper
        return row.loss, gradient[:, 1:-1], hessian[:, 1:-1, 1:-1]


class Adjacent:
    """The adjacent-category model, log P(y = k + 1) / P(y = k) = −c_k, whatever the link."""

    def start(self, link: Link, shares: Array) -> Floats:
        return -np.diff(np.log(shares))

    def probabilities(self, link: Link, cuts: Floats) -> Floats:
        return np.exp(self._log_probabilities(cuts))

    def slopes(self, link: Link, cuts: Floats) -> Floats:
        probabilities = self.probabilities(link, cuts)
        below, above = _tails(probabilities)
        is_above = np.tri(cuts.shape[1] + 1, cuts.shape[1], -1, dtype=bool)
        return probabilities[:, :, None] * np.where(is_above, -below[:, None], above[:, None])

    def derivatives(self, link: Link, cuts: Floats, ranks: Ints) -> tuple[Floats, Floats, Floats]:
        log_probabilities, cut = self._log_probabilities(cuts), np.arange(cuts.shape[1])
        below, above = _tails(np.exp(log_probabilities))
        return (
            -log_probabilities[np.arange(len(cuts)), ranks],
            np.where(ranks[:, None] > cut, below, -above),
            below[:, np.minimum.outer(cut, cut)] * above[:, np.maximum.outer(cut, cut)],
        )

    def _log_probabilities(self, cuts: Floats) -> Floats:
        return special.log_softmax(np.pad(-np.cumsum(cuts, axis=1), ((0, 0), (1, 0))), axis=1)


class Sequential:
    """The sequential (continuation-ratio) model, P(y = k | y ≥ k) = F(c_k)."""

    def start(self, link: Link, shares: Array) -> Floats:
        hazards = shares / np.cumsum(shares[::-1])[::-1]
        return link.quantile(np.clip(hazards[:-1], 1e-14, 1 - 1e-14))

    def probabilities(self, link: Link, cuts: Floats) -> Floats:
        result = self._survival(link, cuts)
        result[:, :-1] *= link.cdf(cuts)
        return result

    def slopes(self, link: Link, cuts: Floats) -> Floats:
        cut = np.arange(cuts.shape[1])
        hazard = np.exp(np.minimum(link.log_pdf(cuts) - link.log_sf(cuts), 700))
        result = -self.probabilities(link, cuts)[:, :, None] * hazard[:, None]
        result *= np.tri(len(cut) + 1, len(cut), -1)
        result[:, cut, cut] = self._survival(link, cuts)[:, :-1] * link.pdf(cuts)
        return result

    def derivatives(self, link: Link, cuts: Floats, ranks: Ints) -> tuple[Floats, Floats, Floats]:
        # Each cut that a row reaches is a trial of its own, which it passes or stops at.
        cut = np.arange(cuts.shape[1])
        reached = cut <= ranks[:, None]
        passed, values = (cut < ranks[:, None])[reached], cuts[reached]
        trial = link.derivatives(
            np.where(passed, values, -np.inf), np.where(passed, np.inf, values)
        )
        loss, gradient, curvature = np.zeros((3, *cuts.shape))
        loss[reached] = trial.loss
        gradient[reached] = np.where(passed, trial.lower, trial.upper)
        curvature[reached] = np.where(passed, trial.lower_lower, trial.upper_upper)
        return loss.sum(axis=1), gradient, curvature[:, :, None] * np.eye(len(cut))

    def _survival(self, link: Link, cuts: Floats) -> Floats:
        return np.pad(np.cumprod(link.sf(cuts), axis=1), ((0, 0), (1, 0)), constant_values=1)


def _tails(probabilities: Floats) -> tuple[Floats, Floats]:
    """Return P(y ≤ k) and P(y > k), each as a sum, so that neither loses its small values."""
    above = np.cumsum(probabilities[:, :0:-1], axis=1)[:, ::-1]
    return np.cumsum(probabilities[:, :-1], axis=1), above


Family = Cumulative | Adjacent | Sequential
FAMILIES: dict[str, Family] = {
    "cumulative": Cumulative(),
    "adjacent": Adjacent(),
    "sequential": Sequential(),
}
