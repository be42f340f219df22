"""The estimated random effects in plain values, and their tables.

A fit's parameters end with each block's standard deviations, and then its correlations.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.mixed.structure import INTERCEPT
from ordinalkit.analysis.regression.formulas.functions import spelt
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.record import FitRecord

MAX_QUADRATURE_POINTS = 100
#: Whom a prediction is for: each row's own group, one whose effects are 0, or all on average.
GROUPS = ("own", "typical", "average")
#: Gets the number of a fit's evaluations so far, and the last log-likelihood.
Progress = Callable[[int, float], Any]
CORRELATION = "correlation with "


class Spread(NamedTuple):
    """A block's estimates, and where its columns and its parameters lie among all blocks'."""

    group: str
    names: list[str]
    deviations: Floats
    correlations: Floats
    columns: slice
    parameters: slice

    @property
    def covariance(self) -> Floats:
        return self.correlations * np.outer(self.deviations, self.deviations)


@dataclass(frozen=True, eq=False)
class Components:
    """What a model file keeps of the random effects.

    Attributes
    ----------
    blocks : list of dict
        Each block's ``group``, its effects' ``names``, its ``text``, the ``rank`` of its covariance
        matrix, and the groups' ``modes`` and their ``errors``, with a column for each effect.
    keys : dict
        For each grouping, the groups' values in each of its columns.
    within : dict
        For each grouping, those that contain it, itself among them.
    against_fixed : list
        The test of all the random effects: its statistic, its p-value, and whether that is a bound.
    """

    blocks: list[dict[str, Any]]
    keys: dict[str, dict[str, Array]]
    within: dict[str, list[str]]
    quadrature_points: int
    against_fixed: list[Any]

    @property
    def n_groups(self) -> dict[str, int]:
        return {block["group"]: len(block["modes"]) for block in self.blocks}

    def spreads(self, fit: FitRecord) -> Iterator[Spread]:
        """Yield each block's estimates."""
        return spreads(fit, [(block["group"], block["names"]) for block in self.blocks])

    def table(self, fit: FitRecord, limits: Floats | None = None) -> pd.DataFrame:
        """Return the variance components. `limits` are those of the standard deviations."""
        found, rows = list(self.spreads(fit)), {}
        errors = fit.combinations(np.eye(len(fit.estimates))).std_error
        variances = dict.fromkeys(self.keys, 0.0)
        for each in found:
            if INTERCEPT in each.names:
                variances[each.group] += each.deviations[0] ** 2
        total = sum(variances.values()) + LINKS[fit.layout.link].variance
        for each in found:
            shared = sum(variances[group] for group in self.within[each.group])
            for j, (name, deviation) in enumerate(zip(each.names, each.deviations, strict=True)):
                rows[each.group, name] = {
                    "std_dev": deviation,
                    "std_error": errors[each.parameters][j] if deviation else np.nan,
                    "n_groups": self.n_groups[each.group],
                    "icc": shared / total if name == INTERCEPT else np.nan,
                } | {
                    CORRELATION + each.names[k]: each.correlations[j, k]
                    if deviation * each.deviations[k]
                    else np.nan
                    for k in range(j)
                }
        index = pd.MultiIndex.from_tuples(list(rows), names=["group", "term"])
        table = pd.DataFrame(list(rows.values()), index=index)
        if limits is not None:
            table.insert(2, "lower", limits[:, 0])
            table.insert(3, "upper", limits[:, 1])
        return table

    def effects(self) -> dict[str, pd.DataFrame]:
        """Return each grouping's modes, followed by their standard errors."""
        tables = {}
        for group, keys in self.keys.items():
            own = [block for block in self.blocks if block["group"] == group]
            names = [name for block in own for name in block["names"]]
            tables[group] = pd.DataFrame(
                np.hstack([block[part] for part in ("modes", "errors") for block in own]),
                index=pd.Index(_labels(keys), name=group),
                columns=[*names, *(f"std_error of {name}" for name in names)],
            )
        return tables


def spreads(fit: FitRecord, blocks: list[tuple[str, list[str]]]) -> Iterator[Spread]:
    """Yield the estimates of blocks, each given as its group and its effects' names."""
    column, start = 0, fit.layout.size
    for group, names in blocks:
        k = len(names)
        own = slice(start, start + k * (k + 1) // 2)
        below = np.zeros((k, k))
        deviations, below[np.tril_indices(k, -1)] = np.split(fit.estimates[own], [k])
        correlations = below + below.T + np.eye(k)
        yield Spread(group, names, deviations, correlations, slice(column, column + k), own)
        column, start = column + k, own.stop


def parameter_names(group: str, names: list[str]) -> list[str]:
    """Return the names of a block's parameters."""
    pairs = zip(*np.tril_indices(len(names), -1), strict=True)
    return [f"std_dev: {name} | {group}" for name in names] + [
        f"correlation: {names[k]}, {names[j]} | {group}" for j, k in pairs
    ]


def natural(root: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """Return a block's parameters for the covariance ΛΛᵀ, and their changes as Λ `moves`.

    `moves` has the shape (m, k, k). What is undefined, beside a variance of 0, is given as 0.
    """
    covariance, (j, k) = root @ root.T, np.tril_indices(len(root), -1)
    changes = moves @ root.T
    changes = changes + changes.swapaxes(1, 2)
    deviations = np.sqrt(covariance.diagonal())
    inverse = np.divide(1, deviations, out=np.zeros(len(root)), where=deviations > 0)
    growth = changes.diagonal(axis1=1, axis2=2) * inverse**2 / 2
    correlations = np.clip(covariance[j, k] * inverse[j] * inverse[k], -1, 1)
    turns = changes[:, j, k] * inverse[j] * inverse[k] - correlations * (
        growth[:, j] + growth[:, k]
    )
    return np.append(deviations, correlations), np.hstack((growth * deviations, turns)).T


def _labels(keys: dict[str, Array]) -> list[Any]:
    """Name the groups: by whole numbers where a column holds those, and else by text."""
    texts = [
        ":".join(map(spelt, key)) for key in zip(*(v.tolist() for v in keys.values()), strict=True)
    ]
    try:
        numbers = list(map(int, texts))
    except ValueError:
        return texts
    return numbers if list(map(str, numbers)) == texts else texts


def profiled(fit: FitRecord, random: Components | None) -> Ints:
    """Return where the slopes, the scale's coefficients and the standard deviations lie."""
    spreads = () if random is None else random.spreads(fit)
    deviations = (each.parameters.start + np.arange(len(each.names)) for each in spreads)
    return np.concatenate((fit.slopes, fit.scales, *deviations))
