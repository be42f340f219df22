"""The distribution that a fit predicts for each of some rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordinalkit.core.links import LINKS, Link
from ordinalkit.core.ranked_probability import rps_by_row
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.layout import Covariates
from ordinalkit.solvers.link.smooth_sums import InterpolationNodes, over_cuts

#: How far rounding may leave a cumulative probability short of a share that it equals.
ROUNDING = 1e-9

_BLOCK_VALUES = 1_000_000


class Distributions(ABC):
    """Each row's distribution over the levels, whose ranks count from 0.

    Attributes
    ----------
    projection : float array
        The linear predictor, or what stands for it. It rises with the level.
    """

    projection: Floats
    n_levels: int

    @abstractmethod
    def probabilities(self, rows: slice = slice(None)) -> Floats:
        """Return a column for each level."""

    @abstractmethod
    def quantiles(self, share: float) -> Ints:
        """Return each row's lowest rank whose cumulative probability reaches `share`."""

    @abstractmethod
    def means(self, scores: Floats) -> Floats:
        """Return each row's mean, given a number for each level."""

    def modes(self) -> Ints:
        """Return each row's most probable rank."""
        return np.concatenate([np.argmax(block, axis=1) for _, block in self.blocks()])

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield a few rows at a time, with their probabilities."""
        size = max(1, _BLOCK_VALUES // self.n_levels)
        for start in range(0, max(len(self.projection), 1), size):
            rows = slice(start, start + size)
            yield rows, self.probabilities(rows)

    def rps(self, ranks: Ints, gaps: Floats) -> Floats:
        """Return each row's ranked probability score, where the levels lie `gaps` apart."""
        return np.concatenate(
            [
                rps_by_row(block.cumsum(axis=1)[:, :-1], ranks[rows], gaps)
                for rows, block in self.blocks()
            ]
        )


@dataclass(eq=False)
class Shifted(Distributions):
    """P(y ≤ k) = F(θ_k − projection), of which no table of rows by levels is needed."""

    thresholds: Floats
    projection: Floats
    link: Link

    def __post_init__(self) -> None:
        self.n_levels = len(self.thresholds) + 1

    def probabilities(self, rows: slice = slice(None)) -> Floats:
        return self.link.probabilities(self.thresholds - self.projection[rows, None])

    def quantiles(self, share: float) -> Ints:
        reach = self.link.quantile(np.array(max(share - ROUNDING, ROUNDING)))
        return np.searchsorted(self.thresholds, self.projection + reach)

    def means(self, scores: Floats) -> Floats:
        cuts, rows = InterpolationNodes(self.thresholds), InterpolationNodes(self.projection)
        return scores[0] + over_cuts(self.link.sf, cuts, rows, np.diff(scores))


@dataclass(eq=False)
class Tabled(Distributions):
    """Any distributions, as a table of probabilities."""

    table: Floats
    projection: Floats

    def __post_init__(self) -> None:
        self.n_levels = self.table.shape[1]

    def probabilities(self, rows: slice = slice(None)) -> Floats:
        return self.table[rows]

    def quantiles(self, share: float) -> Ints:
        return np.sum(self.table.cumsum(axis=1)[:, :-1] < share - ROUNDING, axis=1)

    def means(self, scores: Floats) -> Floats:
        return self.table @ scores


def distributions_of(fit: FitRecord, rows: Covariates) -> Distributions:
    """Return what the fixed effects predict. Where cuts have slopes of their own, take the mean."""
    layout = fit.layout
    if not layout.is_plain:
        cuts, _ = layout.cuts(fit.estimates, rows)
        return Tabled(layout.probabilities(fit.estimates, rows), -cuts.mean(axis=1))
    projection = layout.projection(fit.estimates, rows)
    return Shifted(fit.estimates[: layout.width], projection, LINKS[layout.link])


def from_probabilities(table: Floats, link: Link) -> Distributions:
    """Take the mean cut, on the link's scale, for the projection."""
    below = np.clip(table.cumsum(axis=1)[:, :-1], 1e-15, 1 - 1e-15)
    return Tabled(table, -link.quantile(below).mean(axis=1))
