"""Two-sample tests of shares. A change counts only if it is both significant and large."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ordinalkit.core.types import Floats

#: The least change that counts: Cohen's h, whose "small" effect this is, and a part of the rows.
SMALLEST_EFFECT, _SMALLEST_CHANGE = 0.2, 0.02

Aspect = Literal[
    "blanks", "values", "level", "unseen", "earlier", "range", "unknown words", "length", "word"
]


@dataclass(frozen=True)
class Change:
    """The share of the rows with some property, in training and now.

    Attributes
    ----------
    label : str or float
        The category, or the cut that the rows lie below.
    p_value : float
        It allows for the other shares of its kind, and is 1 if the change is too small to count.
    """

    aspect: Aspect
    label: str | float
    before: float
    now: float
    p_value: float

    @property
    def size(self) -> float:
        return abs(self.now - self.before)


@dataclass(frozen=True)
class ShareTest:
    """The effective sizes of two samples, and the `tolerance` within which shares are equal."""

    n_before: float
    n_now: float
    tolerance: float = 0.0

    def of_part(self, before: float, now: float) -> "ShareTest":
        """Return the test within these shares of the rows."""
        return replace(self, n_before=self.n_before * before, n_now=self.n_now * now)

    def clearest(
        self, aspect: Aspect, labels: ArrayLike, before: ArrayLike, now: ArrayLike
    ) -> Change:
        """Return the largest clear change, by Fisher's exact test and Bonferroni's bound."""
        before, now = np.atleast_1d(before), np.atleast_1d(now)
        p_values = np.minimum(self._p_values(before, now) * len(before), 1)
        are_clearest = p_values <= max(p_values.min(), 1e-6)
        place = int(np.argmax(np.where(are_clearest, np.abs(now - before), -1)))
        label = np.atleast_1d(np.asarray(labels, dtype=object))[place]
        return Change(aspect, label, float(before[place]), float(now[place]), p_values.min())

    def rise(self, aspect: Aspect, before: float, now: float) -> Change:
        """Return the change of a share that does no harm by falling."""
        return self.clearest(aspect, "", before, max(now, before))

    def of_distribution(
        self, aspect: Aspect, cuts: ArrayLike, before: Floats, now: Floats
    ) -> Change:
        """Compare the shares below some cuts: at each cut, and by the Wilcoxon rank-sum test."""
        change = self.clearest(aspect, cuts, before, now)
        if len(before) < 4 or self.tolerance:  # the rank sum is too far from normal
            return change
        return replace(change, p_value=min(2 * change.p_value, 2 * self._rank_sum(before, now), 1))

    def _p_values(self, before: Floats, now: Floats) -> Floats:
        from scipy.stats import hypergeom

        now = np.clip(before, now - self.tolerance, now + self.tolerance)
        angles = 2 * np.arcsin(np.sqrt(np.clip([before, now], 0, 1)))
        are_large = np.abs(angles[1] - angles[0]) >= SMALLEST_EFFECT
        are_large &= np.abs(now - before) >= _SMALLEST_CHANGE
        p_values, n_before, n_now = np.ones(len(before)), round(self.n_before), round(self.n_now)
        if are_large.any() and n_before and n_now:
            count = np.round(now[are_large] * n_now)
            shape = n_before + n_now, count + np.round(before[are_large] * n_before), n_now
            tail = np.minimum(hypergeom.cdf(count, *shape), hypergeom.sf(count - 1, *shape))
            p_values[are_large] = 2 * tail
        return p_values

    def _rank_sum(self, before: Floats, now: Floats) -> float:
        from scipy.special import ndtr

        if min(self.n_before, self.n_now) < 20:
            return 1.0
        old, new = (np.diff(below, prepend=0, append=1) for below in (before, now))
        pooled = np.average([old, new], axis=0, weights=[self.n_before, self.n_now])
        midranks = np.cumsum(pooled) - pooled / 2 - 0.5
        effect = abs((new - old) @ midranks) / np.sqrt(pooled @ midranks**2 + 1e-12)
        if effect < SMALLEST_EFFECT or pooled.max() > 0.8:
            return 1.0
        return float(2 * ndtr(-effect / np.sqrt(1 / self.n_before + 1 / self.n_now)))
