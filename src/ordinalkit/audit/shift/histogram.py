"""A distribution of numbers, as the shares below cuts that are no row's value."""

from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ordinalkit.audit.shift.shares import Aspect, Change, ShareTest
from ordinalkit.core.types import Floats
from ordinalkit.features.base import MIN_SUPPORT

_QUANTILES = np.concatenate([[0, 0.01, 0.025], np.arange(1, 20) / 20, [0.975, 0.99, 1]])


class Histogram(TypedDict):
    """The share of the values `below` each of the `cuts`, and their interquartile mean."""

    cuts: list[float]
    below: list[float]
    typical: float | None


def histogram_of(values: Floats) -> Histogram:
    """Cut between the values at some quantiles, with at least three rows in every bin.

    >>> histogram_of(np.array([1.0, 1, 1, 2, 2, 2, 2, 9]))
    {'cuts': [1.5], 'below': [0.375], 'typical': 1.75}
    """
    ordered = np.sort(values[np.isfinite(values)])
    n_rows = len(ordered)
    if n_rows < 2 * MIN_SUPPORT:
        return {"cuts": [], "below": [], "typical": None}
    places = np.clip((_QUANTILES * n_rows).astype(np.intp), MIN_SUPPORT, n_rows - MIN_SUPPORT)
    starts = np.searchsorted(ordered, ordered[places], side="left")
    ends = np.searchsorted(ordered, ordered[places], side="right")
    counts = [0]
    for count in np.union1d(starts, ends[ends - starts >= MIN_SUPPORT]).tolist():
        if counts[-1] + MIN_SUPPORT <= count <= n_rows - MIN_SUPPORT:
            counts.append(count)
    cuts = [_round_between(ordered[count - 1], ordered[count]) for count in counts[1:]]
    if not cuts:  # nearly constant, so any other value is news
        middle = float(ordered[n_rows // 2])
        cuts = [middle - 1e-6 * (abs(middle) or 1), middle + 1e-6 * (abs(middle) or 1)]
    below = shares_below(ordered, cuts).round(6).tolist()
    return {"cuts": cuts, "below": below, "typical": typical_value(ordered)}


def typical_value(values: Floats) -> float:
    """Return the mean of the middle half, to three digits."""
    ordered = np.sort(values[~np.isnan(values)])
    quarter = len(ordered) // 4
    return float(f"{ordered[quarter : len(ordered) - quarter].mean():.3g}")


def shares_below(values: Floats, cuts: ArrayLike) -> Floats:
    """Return the share of the values, less the blanks, that is below each cut."""
    ordered = np.sort(values[~np.isnan(values)])
    return np.asarray(np.searchsorted(ordered, np.asarray(cuts)) / max(len(ordered), 1))


def compare_with(
    histogram: Histogram, values: Floats, aspect: Aspect, test: ShareTest
) -> list[Change]:
    """Return the change in the distribution, unless either side has too few values for one."""
    if not (cuts := histogram["cuts"]) or np.isnan(values).all():
        return []
    before = np.array(histogram["below"])
    return [test.of_distribution(aspect, cuts, before, shares_below(values, cuts))]


def _round_between(low: float, high: float) -> float:
    decimals = -int(np.floor(np.log10(high / 2 - low / 2 or high - low)))
    rounded = round(float(low / 2 + high / 2), decimals)
    return rounded if low < rounded <= high else float(high)
