"""The distributions F of the cumulative link models, P(y ≤ k) = F(θ_k − f).

A class's probability is a difference of F. It is taken in whichever tail is small, and its
logarithm never passes through the probability, so that both stay accurate far from the centre.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ordinalkit.core.types import Floats

_FAR = 1e150  # stands in for infinity where a formula would meet 0 × ∞; its square is finite


class Derivatives(NamedTuple):
    """The loss −log(F(upper) − F(lower)) of each row, and its first and second derivatives."""

    loss: Floats
    lower: Floats
    upper: Floats
    lower_lower: Floats
    upper_upper: Floats
    lower_upper: Floats


#: Maps a shift of each row's latent value to the change of its loss, and its gradient in both ends.
ShiftedLoss = Callable[[Floats], tuple[Floats, Floats]]


class Link:
    """A distribution on the real line. The defaults here are for a symmetric one."""

    #: Whether the density is log-concave, which makes the loss convex.
    convex = True
    #: The distribution's variance, if it has one.
    variance = np.nan

    def cdf(self, t: Floats) -> Floats:
        """Return F(t)."""
        return np.exp(self.log_cdf(t))

    def sf(self, t: Floats) -> Floats:
        """Return 1 − F(t)."""
        return self.cdf(-t)

    def pdf(self, t: Floats) -> Floats:
        """Return the density F′(t)."""
        return np.exp(self.log_pdf(np.clip(t, -_FAR, _FAR)))

    def log_cdf(self, t: Floats) -> Floats:
        """Return log F(t)."""
        raise NotImplementedError

    def log_sf(self, t: Floats) -> Floats:
        """Return log(1 − F(t))."""
        return self.log_cdf(-t)

    def log_pdf(self, t: Floats) -> Floats:
        """Return log F′(t), for finite t."""
        raise NotImplementedError

    def log_pdf_slope(self, t: Floats) -> Floats:
        """Return F″(t) / F′(t), for finite t."""
        raise NotImplementedError

    def log_pdf_curvature(self, t: Floats) -> Floats:
        """Return the second derivative of log F′(t), for finite t."""
        raise NotImplementedError

    def quantile(self, p: Floats) -> Floats:
        """Return the t at which F(t) = p."""
        raise NotImplementedError

    def probabilities(self, cuts: Floats) -> Floats:
        """Turn increasing values θ_k − f, of shape (n, Q − 1), into Q class probabilities a row."""
        below, above = self.cdf(cuts), self.sf(cuts)
        result = np.empty((len(cuts), cuts.shape[1] + 1))
        result[:, 0], result[:, -1] = below[:, 0], above[:, -1]
        result[:, 1:-1] = np.where(
            cuts[:, :-1] > 0, above[:, :-1] - above[:, 1:], below[:, 1:] - below[:, :-1]
        )
        return np.maximum(result, 0, out=result)

    def derivatives(self, lower: Floats, upper: Floats) -> Derivatives:
        """Differentiate each row's loss. The ends may be infinite.

        Where `upper` is not above `lower` the loss is not finite, and NumPy may warn.
        """
        lower, upper = np.maximum(lower, -_FAR), np.minimum(upper, _FAR)
        right = lower > 0
        left = ~right
        large, small = np.empty_like(lower), np.empty_like(lower)
        large[left], small[left] = self.log_cdf(upper[left]), self.log_cdf(lower[left])
        large[right], small[right] = self.log_sf(lower[right]), self.log_sf(upper[right])
        log_p = large + np.log(-np.expm1(small - large))
        low, up = np.exp(self.log_pdf(lower) - log_p), np.exp(self.log_pdf(upper) - log_p)
        return Derivatives(
            -log_p,
            low,
            -up,
            low * (low + self.log_pdf_slope(lower)),
            up * (up - self.log_pdf_slope(upper)),
            -low * up,
        )

    def shifted_loss(self, lower: Floats, upper: Floats) -> ShiftedLoss:
        """Prepare to evaluate the same rows at many latent values, as quadrature does."""
        loss = self.derivatives(lower, upper).loss

        def at_shift(shift: Floats) -> tuple[Floats, Floats]:
            row = self.derivatives(lower - shift, upper - shift)
            return row.loss - loss, np.array((row.lower, row.upper))

        return at_shift


class _Logit(Link):
    variance = np.pi**2 / 3

    def cdf(self, t: Floats) -> Floats:
        return special.expit(t)

    def pdf(self, t: Floats) -> Floats:
        small = np.exp(-np.abs(t))
        return small / (1 + small) ** 2

    def log_cdf(self, t: Floats) -> Floats:
        return special.log_expit(t)

    def log_pdf(self, t: Floats) -> Floats:
        return self.log_cdf(t) + self.log_cdf(-t)

    def log_pdf_slope(self, t: Floats) -> Floats:
        return -np.tanh(t / 2)

    def log_pdf_curvature(self, t: Floats) -> Floats:
        return -2 * self.cdf(t) * self.sf(t)

    def quantile(self, p: Floats) -> Floats:
        return special.logit(p)

    def derivatives(self, lower: Floats, upper: Floats) -> Derivatives:
        # F(upper) − F(lower) = F(−lower) F(upper) (1 − exp(lower − upper)) cancels nowhere.
        ends = np.array((lower, -upper))
        # Vectorised exp is slow at the infinite ends, and exp(−300) is as good as 0 here.
        small = np.exp(-np.minimum(np.abs(ends), 300))
        large = 1 / (1 + small)
        softplus = np.maximum(ends, 0) + np.log1p(small)
        small *= large
        tails, densities = np.where(ends > 0, large, small), small * large
        negative_gap = np.maximum(lower - upper, -300)
        width = -np.expm1(negative_gap)
        gap_gradient = np.exp(negative_gap) / width
        gap_curvature = gap_gradient / width
        return Derivatives(
            softplus[0] + softplus[1] - np.log(width),
            tails[0] + gap_gradient,
            -tails[1] - gap_gradient,
            densities[0] + gap_curvature,
            densities[1] + gap_curvature,
            -gap_curvature,
        )

    def shifted_loss(self, lower: Floats, upper: Floats) -> ShiftedLoss:
        # A shift only multiplies the odds of the two tails, and leaves the gap as it is.
        below, above = self.cdf(lower), self.sf(upper)
        not_below, not_above = self.sf(lower), self.cdf(upper)
        gap_gradient = 1 / np.expm1(np.minimum(upper - lower, 300))

        def at_shift(shift: Floats) -> tuple[Floats, Floats]:
            odds_ratio = np.exp(shift)
            low, high = below / odds_ratio, above * odds_ratio
            low_total, high_total = not_below + low, not_above + high
            gradients = np.array(
                (low / low_total + gap_gradient, -gap_gradient - high / high_total)
            )
            return np.log(low_total * high_total), gradients

        return at_shift


class _Probit(Link):
    variance = 1.0

    def cdf(self, t: Floats) -> Floats:
        return special.ndtr(t)

    def log_cdf(self, t: Floats) -> Floats:
        return special.log_ndtr(t)

    def log_pdf(self, t: Floats) -> Floats:
        return -0.5 * (t * t + np.log(2 * np.pi))

    def log_pdf_slope(self, t: Floats) -> Floats:
        return -t

    def log_pdf_curvature(self, t: Floats) -> Floats:
        return np.full_like(t, -1)

    def quantile(self, p: Floats) -> Floats:
        return special.ndtri(p)


class _Cauchit(Link):
    convex = False

    def cdf(self, t: Floats) -> Floats:
        return np.arctan2(1, -t) / np.pi

    def log_cdf(self, t: Floats) -> Floats:
        tail = self.cdf(-np.minimum(np.abs(t), _FAR))
        return np.where(t > 0, np.log1p(-tail), np.log(tail))

    def log_pdf(self, t: Floats) -> Floats:
        return -np.log1p(t * t) - np.log(np.pi)

    def log_pdf_slope(self, t: Floats) -> Floats:
        return -2 * t / (1 + t * t)

    def log_pdf_curvature(self, t: Floats) -> Floats:
        return 2 * (t * t - 1) / (1 + t * t) ** 2

    def quantile(self, p: Floats) -> Floats:
        return np.tan(np.pi * (p - 0.5))


class _CLogLog(Link):
    variance = np.pi**2 / 6

    def cdf(self, t: Floats) -> Floats:
        return -np.expm1(self.log_sf(t))

    def sf(self, t: Floats) -> Floats:
        return np.exp(self.log_sf(t))

    def log_cdf(self, t: Floats) -> Floats:
        # Below −40, F(t) equals exp(t) to the last digit.
        return np.where(t < -40, t, np.log(self.cdf(np.maximum(t, -40))))

    def log_sf(self, t: Floats) -> Floats:
        return -np.exp(np.minimum(t, 700))

    def log_pdf(self, t: Floats) -> Floats:
        return t + self.log_sf(t)

    def log_pdf_slope(self, t: Floats) -> Floats:
        return 1 + self.log_sf(t)

    def log_pdf_curvature(self, t: Floats) -> Floats:
        return self.log_sf(t)

    def quantile(self, p: Floats) -> Floats:
        return np.log(-np.log1p(-p))


class _Mirrored(Link):
    """The distribution of −T, given that of T."""

    def __init__(self, link: Link) -> None:
        self._link, self.variance = link, link.variance

    def cdf(self, t: Floats) -> Floats:
        return self._link.sf(-t)

    def sf(self, t: Floats) -> Floats:
        return self._link.cdf(-t)

    def log_cdf(self, t: Floats) -> Floats:
        return self._link.log_sf(-t)

    def log_sf(self, t: Floats) -> Floats:
        return self._link.log_cdf(-t)

    def log_pdf(self, t: Floats) -> Floats:
        return self._link.log_pdf(-t)

    def log_pdf_slope(self, t: Floats) -> Floats:
        return -self._link.log_pdf_slope(-t)

    def log_pdf_curvature(self, t: Floats) -> Floats:
        return self._link.log_pdf_curvature(-t)

    def quantile(self, p: Floats) -> Floats:
        return -self._link.quantile(1 - p)


LINKS: dict[str, Link] = {
    "logit": _Logit(),
    "probit": _Probit(),
    "cloglog": _CLogLog(),
    "loglog": _Mirrored(_CLogLog()),
    "cauchit": _Cauchit(),
}
