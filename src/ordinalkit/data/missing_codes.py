"""Missing-value codes among numbers: values that a gap parts from the run of the others."""

from itertools import product
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints

_FEWEST_ROWS = 20  # in which a code can be told from the tail of a count
_MOST_POINTS = 11  # of a rating scale
_MOST_CODES = 6  # at one end of a scale
_FAR = 3  # times a scale's length
_MOST_SENTINELS = 4  # at one end of a measurement
_FEWEST_VALUES = 7  # of a measurement


def runs(codes: Floats, step: float = 1) -> list[Floats]:
    """Split sorted codes wherever they skip a step."""
    return np.split(codes, np.flatnonzero(np.diff(codes) > 1.5 * step) + 1)


def missing_value_codes(values: Floats) -> list[Any]:
    """Return the numbers that lie off a column's scale, or far outside its measurements.

    >>> answers = np.repeat([1, 2, 3, 4, 5], 10)
    >>> missing_value_codes(np.append(answers, [-9, 55, 99]))
    [-9, 55, 99]
    >>> missing_value_codes(np.append(answers, [6, 7, 8, 9]))
    []
    """
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    if not any(end % 1 == 0 or np.count_nonzero(values == end) > 2 for end in ends):
        return []
    if ends[1] - ends[0] <= 2 and ends[0] % 1 == 0:
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return []
    codes = _off_a_scale(distinct, counts)
    if codes is None:
        codes = _outside_measurements(distinct, counts)
    codes = np.union1d(codes, _far_off_a_scale(distinct, counts))
    return [int(code) if code.is_integer() else code for code in map(float, codes)]


def _off_a_scale(distinct: Floats, counts: Ints) -> Floats | None:
    """Return the codes beyond a short run of whole numbers, or None if there is no such run."""
    if len(distinct) > _MOST_POINTS + 2 * _MOST_CODES or np.any(distinct % 1):
        return None
    count_of = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    scales = [
        run for run in runs(distinct) if 1 < len(run) <= _MOST_POINTS and _starts_a_scale(run)
    ]
    if not scales:
        return None
    run = max(scales, key=lambda run: sum(map(count_of.__getitem__, run)))
    low, high = distinct < run[0], distinct > run[-1]
    on_scale = counts[~low & ~high]
    if 2 * on_scale.sum() < counts.sum():
        return None
    is_unsigned = bool(run[0] >= 0 and np.all(distinct[low] < 0))
    below = _are_codes(run[0] - distinct[low][::-1], counts[low], on_scale[::-1], is_unsigned)
    above = _are_codes(distinct[high] - run[-1], counts[high], on_scale, False)
    if is_unsigned and low.any() and -distinct[0] <= run[-1] and low.sum() == len(run):
        below = False  # -2, -1, 1, 2 is a scale with no midpoint
    return distinct[((low & below) | (high & above)) & (distinct != 0)]


def _far_off_a_scale(distinct: Floats, counts: Ints) -> Floats:
    """Return the codes far beyond a scale that has unused points, wide steps or few of the rows."""
    if len(distinct) > _MOST_POINTS + _MOST_CODES or np.any(distinct % 1):
        return distinct[:0]
    step = np.quantile(np.diff(distinct), 0.25, method="lower")
    run = max(runs(distinct, 2 * step), key=len)
    is_off = (distinct < run[0]) | (distinct > run[-1])
    is_scale = len(run) >= 3 and abs(run[0]) <= 5 * step and np.ptp(run) < _MOST_POINTS * step
    if not is_scale or np.any(np.diff(run) % step) or is_off.sum() > min(len(run), _MOST_CODES):
        return distinct[:0]
    gaps = np.maximum(run[0] - distinct, distinct - run[-1])[is_off]
    is_far = np.all(gaps > _FAR * np.ptp(run) + 10) and counts[is_off].sum() > 2
    return distinct[is_off & is_far]


def _starts_a_scale(run: Floats) -> bool:
    """A scale starts at 0 or 1, or has its middle at 0. Nobody may have chosen an end."""
    return bool(
        0 <= run[0] <= (2 if len(run) > 3 else 1) or (run[0] < 0 and abs(run[0] + run[-1]) <= 1)
    )


def _are_codes(distances: Floats, counts: Ints, on_scale: Ints, change_sign: bool) -> bool:
    """Judge the values past one end of a run, by their `distances` from it.

    `on_scale` has the run's counts, towards that end.
    """
    if not 0 < len(distances) <= _MOST_CODES:
        return False
    gap, n_points, n_rows = distances[0], len(on_scale), on_scale.sum()
    if gap > _FAR * n_points + 10 and (counts.sum() > 2 or on_scale[-1] > 1):
        return True
    if n_rows < _FEWEST_ROWS:
        return False
    if change_sign:
        return n_points > 2 or gap > 2
    if 5 * counts.sum() > 2 * n_rows and gap <= max(n_points, 3):
        return False
    # A count thins out towards its top, and rows may well lie beyond. A rating ends.
    if on_scale[-1] >= max(10, n_rows / 20):
        return bool(gap > 2 or (5 <= n_points <= 8 and counts.sum() >= 5 and len(distances) <= 2))
    # After a thin end, codes are a pile that a tail would not leave so far out.
    is_apart = gap > 2 * n_points or (gap > 2 and np.ptp(distances) < len(distances))
    return bool(is_apart and counts.max() >= max(5, on_scale[-1] / 2, n_rows / 100))


def _outside_measurements(distinct: Floats, counts: Ints) -> Floats:
    """Return the sentinel values, such as -999, at both ends of a measurement.

    Those at one end would hide those at the other, so each end is judged without the other's.
    """
    most = min(_MOST_SENTINELS, len(distinct) - _FEWEST_VALUES)
    if most < 1:
        return distinct[:0]
    lows = _sizes_beyond_a_gap(-distinct[::-1], most)
    highs = _sizes_beyond_a_gap(distinct, most)
    for n_low, n_high in product([*lows, 0], [*highs, 0]):
        stop = len(distinct) - n_high
        if stop - n_low < _FEWEST_VALUES:
            continue
        rest, rest_counts = distinct[n_low:stop], counts[n_low:stop]
        ends = (distinct[:n_low], counts[:n_low]), (distinct[stop:], counts[stop:])
        if all(_are_sentinels(*end, rest, rest_counts) for end in ends if len(end[0])):
            return np.concatenate([distinct[:n_low], distinct[stop:]])
    return distinct[:0]


def _sizes_beyond_a_gap(distinct: Floats, most: int) -> list[int]:
    """Return each number of highest values that lie thrice as far out as their neighbours part."""
    steps = np.diff(distinct[-most - 10 :]).tolist()
    return [size for size in range(most, 0, -1) if steps[-size] > 3 * max(steps[:-size][-9:])]


def _are_sentinels(codes: Floats, counts: Ints, rest: Floats, rest_counts: Ints) -> bool:
    """Judge values beyond a gap by its width, their rows, and the tail of the `rest`."""
    if 0 in codes or np.any(np.round(codes, 2) != codes):
        return False
    gap = max(codes[0] - rest[-1], rest[0] - codes[-1])
    spans = gap / (rest[-1] - rest[0])
    is_pile, are_whole = counts.sum() >= 3 * len(codes), not np.any(codes % 1)
    if codes[-1] < 0 <= rest[0] and are_whole:  # nothing else is negative
        return bool(gap > 2 and (is_pile or spans > 0.5))
    if gap < abs(rest[-1]) / 8:  # another series of numbers, as 32001 is after 30094
        return False
    if is_pile and spans > 8:
        return True
    shares = np.cumsum(rest_counts) / rest_counts.sum()
    low, high = rest[np.searchsorted(shares, [0.1, 0.9])]
    has_long_tail = rest[-1] - rest[0] > 3.5 * (high - low)
    if has_long_tail or len(rest) <= _MOST_POINTS or 4 * counts.sum() > rest_counts.sum():
        return False
    if not is_pile:
        # Structure can't tell so few rows from outliers, so the digits break the tie.
        return bool(are_whole and spans > 2 and f"{abs(codes[-1]):.0f}".startswith("99"))
    is_run = not np.any(rest % 1) and len(rest) > 0.9 * (rest[-1] - rest[0])
    return bool(spans > (0.25 if is_run and are_whole else 2))
