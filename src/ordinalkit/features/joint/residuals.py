"""Residual features, for numbers that other columns nearly determine, such as a price by a size.

With P the inverse of the columns' correlation matrix, P_jj is column j's variance inflation
factor, and Z P_j / √P_jj is its standardized residual from a regression on all the others. Trees
and kernels are slow to find such a direction, since the rows hardly vary along it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import Training
from ordinalkit.features.joint.encoders import RESIDUAL_LIMIT, PlainNumber, Residual
from ordinalkit.features.joint.evidence import clear_gain
from ordinalkit.features.joint.layout import Layout, standardized

#: Past the upper factor, a column is a formula of the others, and its residual is rounding.
_INFLATION_FACTORS = 5, 5_000
_RIDGE = 1e-5
_FEWEST_ROWS, _MOST_ROWS, _ROWS_PER_FEATURE, _MOST_FEATURES = 200, 20_000, 5, 400
_FEWEST_VALUES = 10  # that a number must have, to get a residual
_LEAST_GAIN = 0.01
#: Residuals come with those of the columns that have this partial correlation with theirs,
#: if there are so many rows for each.
_RELATED, _ROWS_PER_RELATED = 0.3, 1000
#: A blank in a column with this standardized weight would swamp a residual.
_NEEDED_WEIGHT = 0.5
_N_FOLDS = 5


class _Found(NamedTuple):
    """The `chosen` features' residuals, as `weights` of the `used` ones, and their best gain."""

    gain: float
    used: Ints
    chosen: Ints
    means: Floats
    spreads: Floats
    weights: Floats


def add_residuals(layout: Layout, training: Training) -> None:
    """Append the residuals of related columns, if one of them predicts held-out ranks."""
    columns = layout.columns
    names = [name for name in columns if layout.schema[name].kind == "number"]
    others = layout.of_kinds("category", "ordered category", "check box", "multiple response")
    width, n_rows = len(names) + sum(map(layout.width, others)), len(training.units)
    if len(names) < 2 or width > _MOST_FEATURES or n_rows < _FEWEST_ROWS:
        return
    rows = np.sort(np.random.default_rng(0).permutation(n_rows)[:_MOST_ROWS])

    sampled = [layout.features(number)[rows] for number in others]

    def find_with(encoders: list[PlainNumber]) -> _Found | None:
        numbers = [encoder.encode(columns[encoder.column][rows]) for encoder in encoders]
        return _find(np.hstack([*numbers, *sampled]), len(names), training, rows)

    # A relation may be a sum or a product, so both the numbers and their logarithms are tried.
    trials = [[PlainNumber(name, logarithm=False) for name in names]]
    logarithms = [PlainNumber(name, _suits_logarithm(columns[name][rows])) for name in names]
    if logarithms != trials[0]:
        trials.append(logarithms)
    results = [(find_with(each), each) for each in trials]
    if not (paying := [(found, each) for found, each in results if found is not None]):
        return
    found, encoders = max(paying, key=lambda pair: pair[0].gain)

    positions = [layout.add(encoder) for encoder in encoders]
    for number in others:
        first = layout.position(number)
        positions += range(first, first + layout.width(number))
    for place, weights in zip(found.chosen, found.weights.T, strict=True):
        encoder = Residual(
            names[place],
            "residual",
            [positions[each] for each in found.used],
            found.means,
            weights / found.spreads,
            np.abs(weights) > _NEEDED_WEIGHT,
            0.0 if training.fill else None,
        )
        layout.add(encoder)


def _suits_logarithm(values: Floats) -> bool:
    """Tell whether a column is positive, but for a few zeros, and less skewed in logarithms."""
    values = values[~np.isnan(values)]
    positive = values[values > 0]
    if len(positive) <= 0.99 * len(values) or values.min() < 0:
        return False
    plain, logged = np.mean(standardized(np.column_stack((positive, np.log(positive)))) ** 3, 0)
    return bool(abs(logged) < abs(plain))


def _find(inputs: Floats, n_numbers: int, training: Training, rows: Ints) -> _Found | None:
    """Judge the residuals of the first `n_numbers` of the inputs, which are those of some rows."""
    used, complete = _mostly_complete(np.isnan(inputs))
    if complete.sum() < _FEWEST_ROWS:
        return None
    used = used[np.ptp(inputs[complete][:, used], axis=0) > 0]
    values, rows = inputs[complete][:, used], rows[complete]
    if not 1 < len(used) <= len(rows) / _ROWS_PER_FEATURE:
        return None
    weights = training.weights[rows] / training.weights[rows].mean()
    means = np.average(values, axis=0, weights=weights)
    spreads = np.sqrt(np.average((values - means) ** 2, axis=0, weights=weights))
    if not np.all(np.isfinite(spreads) & (spreads > 0)):
        return None
    Z = (values - means) / spreads
    precision = np.linalg.inv((Z.T * weights) @ Z / len(Z) + _RIDGE * np.eye(len(used)))
    factors = precision.diagonal()
    is_determined = (factors > _INFLATION_FACTORS[0]) & (factors < _INFLATION_FACTORS[1])
    candidates = [
        place
        for place in np.flatnonzero(is_determined & (used < n_numbers))
        if len(np.unique(values[:, place])) >= _FEWEST_VALUES
    ]
    if not candidates:
        return None

    directions = precision[:, candidates] / np.sqrt(factors[candidates])
    residuals = np.clip(Z @ directions, -RESIDUAL_LIMIT, RESIDUAL_LIMIT)
    target, parts = training.targets()[rows, 0], training.parts(_N_FOLDS)[rows]
    gains = np.array([_gain(residual, target, weights, parts) for residual in residuals.T])
    if not gains.any():
        return None
    partial_correlations = directions[candidates] / np.sqrt(factors[candidates])[:, None]
    families = connected_components(np.abs(partial_correlations) > _RELATED, directed=False)[1]
    kept = np.isin(families, families[gains > 0])
    if kept.sum() > len(rows) / _ROWS_PER_RELATED:
        kept = gains > 0
    return _Found(gains.max(), used, used[candidates][kept], means, spreads, directions[:, kept])


def _mostly_complete(blank: Array) -> tuple[Ints, Array]:
    """Return the fullest columns that leave half of the rows complete, and mark those rows."""
    order = np.argsort(blank.sum(axis=0), kind="stable")
    incomplete = np.logical_or.accumulate(blank[:, order], axis=1)
    used = np.sort(order[incomplete.mean(axis=0) <= 0.5])
    return used, np.asarray(~blank[:, used].any(axis=1))


def _gain(residual: Floats, target: Floats, weights: Floats, parts: Ints) -> float:
    """Return how much a residual and its size predict of held-out ranks, or 0 if not clearly."""
    design = np.column_stack((np.ones(len(residual)), residual, np.abs(residual)))
    errors, root = target.copy(), np.sqrt(weights)
    for part in np.unique(parts):
        train = parts != part
        coef = np.linalg.lstsq(design[train] * root[train, None], (target * root)[train])[0]
        errors[~train] -= design[~train] @ coef
    return clear_gain(target - np.average(target, weights=weights), errors, weights, _LEAST_GAIN)
