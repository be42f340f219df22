"""Conditional probabilities for known groups, and marginal (population-averaged) ones.

A row's unknown effects add up to one normal variable, so each average is an integral in one
dimension: P(y ≤ k) = E F(c_k − τ t) for t ~ N(0, 1). The trapezoid rule takes it, since its error
falls exponentially with the step for these integrands.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.mixed.components import Components, Spread
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.layout import Covariates, Factored, assemble

_STEP, _REACH, _MOST_NODES = 0.6, 6.0, 1000
_BLOCK_VALUES = 200_000


def groups_of(components: Components, data: pd.DataFrame, *, own: bool) -> dict[str, Array]:
    """Return each row's `own` group in each grouping, with −1 for one to average over."""
    if not own:
        return {name: np.full(len(data), -1) for name in components.keys}
    groups = {name: _find(keys, data) for name, keys in components.keys.items()}
    for name, codes in groups.items():
        if count := int(np.sum(codes < 0)):
            warnings.warn(
                f"{count:,} of the rows have no {name!r}, or one that the fit did not see. Their "
                "predictions are averaged over the population of those groups.",
                stacklevel=5,
            )
    return groups


def _find(keys: dict[str, Array], data: pd.DataFrame) -> Array:
    wanted = pd.MultiIndex.from_arrays([np.asarray(data[name]) for name in keys])
    return np.asarray(pd.MultiIndex.from_arrays(list(keys.values())).get_indexer(wanted))


def probabilities(
    fit: FitRecord,
    components: Components,
    rows: Covariates,
    columns: Floats,
    groups: dict[str, Array],
) -> Floats:
    """Put in the modes of the rows' `groups`, and average over the effects of the rest."""
    shift, variance = np.zeros((2, len(columns)))
    for block, each in zip(components.blocks, components.spreads(fit), strict=True):
        own, codes = columns[:, each.columns], groups[each.group]
        shift += np.where(codes >= 0, (own * block["modes"][codes]).sum(axis=1), 0)
        variance += np.where(codes >= 0, 0, (own @ each.covariance * own).sum(axis=1))
    return _integrated(fit, rows, shift, variance)


def population(fit: FitRecord, spreads: list[Spread], rows: Covariates, columns: Floats) -> Floats:
    """Average over all the effects."""
    variance = np.zeros(len(columns))
    for each in spreads:
        own = columns[:, each.columns]
        variance += (own @ each.covariance * own).sum(axis=1)
    return _integrated(fit, rows, np.zeros(len(columns)), variance)


def _integrated(fit: FitRecord, rows: Covariates, shift: Floats, variance: Floats) -> Floats:
    cuts, shrink = fit.layout.cuts(fit.estimates, rows)
    cuts = np.sort(cuts - shift[:, None] * shrink, axis=1)
    widths, link = np.sqrt(np.maximum(variance, 0))[:, None] * shrink, LINKS[fit.layout.link]
    return np.asarray(
        sum(mass * link.probabilities(cuts - t * widths) for t, mass in _nodes(widths))
    )


def linearise(
    fit: FitRecord, spreads: list[Spread], rows: Covariates, columns: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """Do as `ParameterLayout.linearise`, for the average over groups and by every parameter."""
    step = max(1, _BLOCK_VALUES // len(fit.levels) ** 2)
    spans = [slice(start, start + step) for start in range(0, len(columns), step)]
    parts = (_linearise_block(fit, spreads, rows.take(span), columns[span]) for span in spans)
    return assemble(zip(spans, parts, strict=True), weights)


def _linearise_block(
    fit: FitRecord, spreads: list[Spread], rows: Covariates, columns: Floats
) -> Factored:
    layout, link = fit.layout, LINKS[fit.layout.link]
    variance, by_parameter = np.zeros(len(columns)), []
    for each in spreads:
        own, (j, k) = columns[:, each.columns], np.tril_indices(len(each.names), -1)
        sized = own * each.deviations
        variance += (sized @ each.correlations * sized).sum(axis=1)
        by_parameter += [2 * own * (sized @ each.correlations), 2 * sized[:, j] * sized[:, k]]

    cuts, shrink = layout.cuts(fit.estimates, rows)
    deviation = np.sqrt(np.maximum(variance, 1e-16))
    widths = deviation[:, None] * shrink
    below, density, by_width = np.zeros((3, *cuts.shape))
    for t, mass in _nodes(widths):
        moved = cuts - t * widths
        below += mass * link.cdf(moved)
        here = mass * link.pdf(moved)
        density += here
        by_width -= t * here
    value = np.diff(np.sort(np.minimum(below, 1), axis=1), prepend=0, append=1)

    # A cut adds to the level below it, and takes from the level above.
    places = np.argsort(np.argsort(cuts, axis=1, kind="stable"), axis=1)[:, None, :]
    levels = np.arange(len(fit.levels))[:, None]
    signs = (places == levels).astype(float) - (places + 1 == levels)
    factors = layout.chain(signs * density[:, None], rows, cuts, shrink)
    stretch = signs @ (by_width * widths)[:, :, None]  # by the logarithm of τ
    if rows.scale is not None:
        factors[-1] = (factors[-1][0] - stretch, rows.scale)
    return value, [*factors, (stretch, np.hstack(by_parameter) / (2 * deviation[:, None] ** 2))]


def _nodes(widths: Floats) -> Iterator[tuple[float, float]]:
    """Return the values of t and their weights, close enough together for the widest row."""
    widest = float(widths.max(initial=0))
    if widest == 0:
        return iter([(0.0, 1.0)])
    count = min(int(_REACH / _STEP * np.hypot(0.7, widest)) + 1, _MOST_NODES)
    nodes = np.linspace(-_REACH, _REACH, 2 * count + 1)
    masses = np.exp(-(nodes**2) / 2)
    return zip(nodes.tolist(), (masses / masses.sum()).tolist(), strict=True)
