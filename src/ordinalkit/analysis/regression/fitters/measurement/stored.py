"""What a model file keeps of a measurement: groups of values, and so no single row's value."""

from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.fitters.measurement.fitter import eliminated
from ordinalkit.analysis.regression.fitters.measurement.values import Measurement
from ordinalkit.core.types import Floats, Ints
from ordinalkit.features.kinds.number import round_range
from ordinalkit.inference.record import FitRecord


def stored_fit(
    fit: FitRecord, found: Measurement | None
) -> tuple[FitRecord, dict[str, Floats] | None]:
    """Return the record as a model file holds it, and for a measurement its groups' ends."""
    if found is None:
        return FitRecord.from_plain(fit.to_plain()), None
    return FitRecord.from_plain(_grouped_record(fit, found)), _group_ends(found)


def _grouped_record(fit: FitRecord, found: Measurement) -> dict[str, Any]:
    """Return the plain record of the groups, whose levels are their means."""
    plain = FitRecord(**fit.parts()).to_plain() | {"levels": _levels(found)}
    if found.is_banded:
        return plain
    layout = fit.layout
    by_cut = np.arange(layout.shared.start).reshape(-1, layout.width)[:, found.kept]
    places = np.append(by_cut, np.arange(layout.shared.start, len(fit.estimates)))
    whole = FitRecord.from_plain(plain)
    covariance: Any = whole.covariance
    thinned = replace(
        whole,
        layout=replace(layout, n_classes=len(found.kept) + 1),
        estimates=fit.estimates[places],
        free=fit.free[places],
        null=None if fit.null is None else fit.null[places],
        class_totals=np.bincount(found.groups, found.weights).astype(float),
        covariance=replace(
            covariance, root=covariance.root[places], parameter_df=covariance.parameter_df[places]
        ),
    )
    left_out = {"n_eliminated": fit.n_parameters - thinned.n_parameters}
    return thinned.to_plain() | eliminated(found) | left_out


def _group_ends(found: Measurement) -> dict[str, Floats]:
    """Return the ends of each group's span: its one value, or else halfway to the next mean."""
    means, is_single = np.array(_levels(found), dtype=float), np.bincount(found.groups) == 1
    lowest, highest = round_range(found.values.astype(float)) or means[[0, -1]].tolist()
    edges = np.concatenate(([lowest], (means[1:] + means[:-1]) / 2, [highest]))
    return {
        "lows": np.where(is_single, means, edges[:-1]),
        "highs": np.where(is_single, means, edges[1:]),
    }


def groups_of_values(values: Any, ends: dict[str, Floats]) -> Ints:
    """Return the group that holds each value, or else the nearest one."""
    edges = (ends["highs"][:-1] + ends["lows"][1:]) / 2
    return np.searchsorted(edges, np.asarray(values, dtype=float))


def within_groups(found: Distributions, share: float, ends: dict[str, Floats]) -> Floats:
    """Return each row's quantile, taking a group's values to be spread evenly over its span."""
    groups, parts = found.quantiles(share), []
    for rows, block in found.blocks():
        own = np.arange(len(block)), groups[rows]
        parts.append(1 - (block.cumsum(axis=1)[own] - share) / np.maximum(block[own], 1e-300))
    low, high = ends["lows"][groups], ends["highs"][groups]
    return low + (high - low) * np.concatenate(parts).clip(0, 1)


def _levels(found: Measurement) -> list[float]:
    """Round the means to a hundredth of the gaps between them. Single values stay exact."""
    means, is_single = found.group_means, np.bincount(found.groups) == 1
    gaps = np.diff(means, prepend=-np.inf, append=np.inf)
    digits = 2 - np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]))).astype(int)
    return [
        mean if single else round(mean, kept)
        for mean, single, kept in zip(means.tolist(), is_single, digits.tolist(), strict=True)
    ]
