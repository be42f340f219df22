"""The stages of a sample: strata, the units drawn in each, and the populations behind them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.roles import Roles


@dataclass(frozen=True, eq=False)
class Stage:
    """One stage. Its strata are the design's, or after the first stage the units of the last.

    Attributes
    ----------
    units : int array or None
        Each row's unit. With none, each row is as many units as its count.
    strata : int array
        The stratum of each unit or, if there are no `units`, of each row.
    sizes : float array
        n, the number of units drawn in each stratum, with those that have no row to analyse.
    shares : float array
        The part of each stratum's variance that counts: 1 − n/N, times the earlier stages' n/N.
    """

    units: Ints | None
    strata: Ints
    sizes: Floats
    shares: Floats

    @property
    def lonely(self) -> Array:
        """Whether each stratum has one unit, which was not certain to be drawn."""
        return (self.sizes <= 1) & (self.shares > 0)

    @property
    def factors(self) -> Floats:
        """What each stratum's sum of squares is multiplied by."""
        several = self.sizes > 1
        return self.shares * np.where(several, self.sizes / np.where(several, self.sizes - 1, 1), 1)

    def restrict(self, rows: Array) -> "Stage":
        """Keep some of the rows. The others' units stay in `sizes`."""
        if self.units is None:
            return replace(self, strata=self.strata[rows])
        units = self.units[rows]
        present = np.bincount(units, minlength=len(self.strata)) > 0
        return replace(self, units=(np.cumsum(present) - 1)[units], strata=self.strata[present])


def read_stages(roles: Roles, counts: Floats, drawn: Array) -> tuple[list[Stage], Floats, Array]:
    """Return the stages of the `drawn` rows, their chances of being drawn, and the strata's names.

    A stage after one with no population size adds nothing to the variance, and is left out.
    """
    counts = counts[drawn]
    strata, names = np.zeros(len(counts), dtype=np.intp), np.array([""])
    if roles.strata is not None:
        strata, names = _codes(roles.strata, drawn)
    stages: list[Stage] = []
    chances, earlier = np.ones(len(counts)), np.ones(len(names))
    n_stages = max(min(len(roles.clusters), len(roles.population_size) + 1), 1)
    for depth in range(max(n_stages, len(roles.population_size))):
        units, homes, sizes = None, strata, np.bincount(strata, counts, len(earlier))
        if depth < len(roles.clusters):
            codes = _codes(roles.clusters[depth], drawn)[0]
            span = codes.max() + 1  # a unit's code may be used again in another stratum
            units, pairs = pd.factorize(strata * span + codes)
            homes = pairs // span
            sizes = np.bincount(homes).astype(float)
        fractions = np.zeros(len(sizes))
        if depth < len(roles.population_size):
            within = roles.clusters[depth - 1] if depth else roles.strata
            fractions = _fractions(
                roles.population_size[depth], within, drawn, strata, sizes.astype(float)
            )
            chances *= fractions[strata]
        stages.append(Stage(units, homes, sizes.astype(float), earlier * (1 - fractions)))
        if units is not None:
            strata, earlier = units, (earlier * fractions)[homes]
    return stages, chances, names


def _codes(column: pd.Series, drawn: Array) -> tuple[Ints, Array]:
    codes, names = pd.factorize(column[drawn])
    return codes.astype(np.intp), np.asarray(names, dtype=object)


def _fractions(
    column: pd.Series, within: pd.Series | None, drawn: Array, strata: Ints, sizes: Floats
) -> Floats:
    """Return each stratum's n/N. A column with nothing above 1 holds those fractions already."""

    def where(stratum: int | np.integer) -> str:
        if within is None:
            return ""
        return (
            f" where {within.name!r} is {_spelt(within[drawn].iloc[np.argmax(strata == stratum)])}"
        )

    values = column.to_numpy(dtype=float)[drawn]
    lowest, highest = np.full(len(sizes), np.nan), np.full(len(sizes), np.nan)
    np.fmin.at(lowest, strata, values)
    np.fmax.at(highest, strata, values)
    start = f"The population size {column.name!r} "
    for stratum in np.flatnonzero(~(lowest > 0)):
        found = "blank" if np.isnan(lowest[stratum]) else f"{lowest[stratum]:g}"
        raise ValueError(start + f"is {found}{where(stratum)}. It must be a number above 0.")
    for stratum in np.flatnonzero(highest > lowest * (1 + 1e-6)):
        raise ValueError(
            start + f"runs from {lowest[stratum]:g} to {highest[stratum]:g}{where(stratum)}, but a "
            "stratum has one population. Check "
            + argument("strata")
            + ", and that "
            + argument("population_size")
            + " lists the stages in their order."
        )
    if highest.max() <= 1:
        return lowest
    for stratum in np.flatnonzero(lowest * (1 + 1e-6) < sizes):
        raise ValueError(
            start + f"is {lowest[stratum]:g}{where(stratum)}, which is smaller than its sample of "
            f"{sizes[stratum]:,.10g}. It must count all the units that this stage could have drawn."
        )
    return np.minimum(sizes / lowest, 1)


def _spelt(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else listing([value])
