"""Replicate weights: V = Σ c_r (θ_r − θ)(θ_r − θ)ᵀ, about the full sample's estimate θ."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.weights import checked_weights

#: Each kind, with its name in a summary.
KINDS = {
    "jk1": "JK1 jackknife",
    "jkn": "JKn jackknife",
    "brr": "balanced repeated replication",
    "fay": "Fay's method",
    "sdr": "successive differences",
    "bootstrap": "bootstrap",
}
_RANK_TOLERANCE = 1e-5
_ROWS_FOR_RANK = 2_000
_MOST_RATIO_OF_TOTALS = 20


class ReplicateColumns(NamedTuple):
    """The columns of replicate weights, with their kind and each one's factor c."""

    columns: tuple[pd.Series, ...]
    kind: str
    factors: Floats

    @classmethod
    def of(cls, columns: tuple[pd.Series, ...], kind: Any, scale: Any) -> "ReplicateColumns":
        """Work out the factors from the user's `replicate_type` and `replicate_scale`."""
        if len(columns) < 2:
            raise ValueError(
                argument("replicate_weights") + f" needs two columns or more; got {len(columns)}. "
                "Give a list, or a pattern such as 'rep*'."
            )
        if str(kind).lower() not in KINDS:
            raise ValueError(
                argument("replicate_type") + " must say how the replicate weights were made, as "
                f"the survey's guide does; got {kind!r}. {suggestion(kind, KINDS)}"
            )
        return cls(columns, kind.lower(), _factors(kind.lower(), len(columns), scale))


def _factors(kind: str, count: int, scale: Any) -> Floats:
    try:
        given = np.array(np.nan if scale is None else scale, dtype=float).ravel()
    except (TypeError, ValueError):
        given = np.array([np.nan])
    if kind == "jkn":
        if len(given) not in (1, count) or not np.all(np.isfinite(given) & (given >= 0)):
            got = f"{len(given)} values" if len(given) not in (1, count) else repr(scale)
            raise ValueError(
                "JKn needs " + argument("replicate_scale") + f": a factor for each of the {count} "
                f"replicates, or one for all; got {got}. It is (n − 1)/n for a replicate that "
                "leaves out one of a stratum's n clusters, and 1 for the paired jackknife."
            )
        return given * np.ones(count)
    if kind == "fay":
        if len(given) != 1 or not 0 <= given[0] < 1:
            raise ValueError(
                "Fay's method needs its ρ, from 0 to below 1, such as "
                + argument("replicate_scale", 0.5)
                + f"; got {scale!r}."
            )
        return np.full(count, 1 / (count * (1 - given[0]) ** 2))
    if scale is not None:
        raise ValueError(
            argument("replicate_scale") + f" is for 'fay' and 'jkn', and {kind!r} has a factor of "
            "its own. To give other factors, use " + argument("replicate_type", "jkn") + "."
        )
    factor = {"jk1": (count - 1) / count, "brr": 1 / count, "sdr": 4 / count}
    return np.full(count, factor.get(kind, 1 / (count - 1)))


@dataclass(frozen=True, eq=False)
class Replicates:
    """The replicates of some rows.

    Attributes
    ----------
    ratios : (replicates, rows) array
        Each replicate's weights, over the full sample's.
    factors : float array
    names : list of str
    are_multipliers : bool
        Whether the table held the ratios, rather than whole weights.
    """

    ratios: Floats
    factors: Floats
    names: list[str]
    are_multipliers: bool

    @classmethod
    def of(cls, given: ReplicateColumns, sampling_weights: Floats, kept: Ints) -> "Replicates":
        """Take the `kept` rows of the table."""
        needed = np.zeros(len(sampling_weights), dtype=bool)
        needed[kept] = True
        ratios, totals = np.empty((len(given.columns), len(kept))), np.empty(len(given.columns))
        for place, column in enumerate(given.columns):
            # Calibration leaves a few negative weights in files of successive differences.
            weights = checked_weights(column, needed, signed=given.kind == "sdr")
            ratios[place], totals[place] = weights[kept], np.nansum(weights)
        names = [str(column.name) for column in given.columns]
        _check_totals(totals, names)
        are_multipliers = _are_multipliers(ratios.mean(axis=0), sampling_weights[kept])
        if are_multipliers:
            totals = np.array([np.nansum(c.to_numpy() * sampling_weights) for c in given.columns])
        else:
            ratios /= sampling_weights[kept]
        # The full sample's weights may have been scaled to another sum than the replicates'.
        if not 0.8 < (unit := totals.mean() / np.nansum(sampling_weights)) < 1.25:
            ratios /= unit
        return cls(ratios, given.factors, names, are_multipliers)

    def restrict(self, rows: Array) -> "Replicates":
        """Keep some of the rows."""
        return replace(self, ratios=self.ratios[:, rows])

    def deviations(self, shifts: Floats) -> Floats:
        """Return D, where DᵀD is the variance, from θ_r − θ with a row for each replicate."""
        return shifts * np.sqrt(self.factors)[:, None]

    def rank(self, rows: Array | slice = slice(None), most: int | None = None) -> int:
        """Return the rank of the weights of some rows, which is known to be at `most` so high."""
        places = np.arange(self.ratios.shape[1])[rows]
        if len(places) > 2 * _ROWS_FOR_RANK:
            rank = _rank(self.ratios[:, places[:: len(places) // _ROWS_FOR_RANK]])
            if rank >= (most or len(self.ratios)):
                return rank
        return _rank(self.ratios[:, rows])


def _rank(ratios: Floats) -> int:
    values = np.linalg.eigvalsh(ratios @ ratios.T)
    return int(np.sum(values > _RANK_TOLERANCE**2 * values.mean()))


def _are_multipliers(means: Floats, sampling_weights: Floats) -> bool:
    """Tell whether the rows' mean replicate weights are all near 1, rather than like their own."""
    seen = means > 0
    if not (seen.any() and 0.5 < means.mean() < 2):
        return False
    as_weights = np.log(means[seen] / sampling_weights[seen])
    return bool(np.log(means[seen]).std() < as_weights.std() - 1e-6)


def _check_totals(totals: Floats, names: list[str]) -> None:
    usual = np.median(totals)
    odd = ~((totals * _MOST_RATIO_OF_TOTALS > usual) & (totals < usual * _MOST_RATIO_OF_TOTALS))
    for place in np.flatnonzero(odd):
        raise ValueError(
            f"{names[place]!r} adds up to {totals[place]:,.6g}, and the other replicate weights to "
            f"about {usual:,.6g}, so it is not one of them. Narrow "
            + argument("replicate_weights")
            + "."
        )
