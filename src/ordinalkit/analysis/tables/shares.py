"""A column's levels crossed with groups: the shares, and the tests of association and of a shift.

References
----------
Rao and Scott (1984), On chi-squared tests for multiway contingency tables with cell proportions
estimated from survey data. Korn and Graubard (1998), Confidence intervals for proportions with
small expected number of positive counts estimated from survey data.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.tables.ranks import equal_means, kruskal_wallis, ridits
from ordinalkit.analysis.tables.ratios import Totals, degrees_of_freedom
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.inference.estimates import critical_value, wald_table
from ordinalkit.inference.vcov.covariance import Estimates, JointTest

_SMALL_COUNT = 5
_RANDOM_TABLES = 9_999


class Crosstab:
    """A row for each group and a column for each level. A code of −1 leaves a row out."""

    def __init__(self, rows: Selection, levels: Ints, groups: Ints, shape: tuple[int, int]) -> None:
        self._rows, self._shape, size = rows, shape, shape[0] * shape[1]
        self._groups = np.where(levels >= 0, groups, -1)
        cells = np.where(self._groups >= 0, groups * shape[1] + levels, -1)
        self.counts = np.bincount(cells + 1, rows.counts, size + 1)[1:].reshape(shape)
        self._totals = Totals(rows, [(cells, 1.0)], size)
        self._weights = self._totals.value.reshape(shape)
        self._in_group = np.repeat(np.eye(shape[0]), shape[1], axis=1)

    def shares(self, confidence: float) -> pd.DataFrame:
        """Return each level's share of its group, with Wilson's or a design's logit interval."""
        n_groups, n_levels = self._shape
        below = np.repeat(self._in_group, n_levels, axis=0)
        found = self._totals.ratios(np.eye(n_groups * n_levels), below)
        share, sizes = found.value.clip(0, 1), np.repeat(self.counts.sum(axis=1), n_levels)
        is_edge = (self.counts.ravel() == 0) | (self.counts.ravel() == sizes)
        share, errors = np.where(is_edge, share.round(), share), found.std_errors * ~is_edge
        if self._rows.design is None:
            lower, upper = _wilson(share, np.maximum(sizes, 1), critical_value(confidence))
        else:
            df = np.repeat(degrees_of_freedom(self._rows, self._groups, n_groups), n_levels)
            errors = np.where(df > 0, errors, np.nan)
            table = wald_table(
                Estimates(share, errors, np.maximum(df, 1)), None, confidence, "logit"
            )
            effective = self._effective_sizes(share, errors)
            reach = np.where(df > 0, 1 - ((1 - confidence) / 2) ** (1 / effective), np.nan)
            lower = np.where(is_edge, np.maximum(share - reach, 0), table["lower"])
            upper = np.where(is_edge, np.minimum(share + reach, 1), table["upper"])
        counts = self.counts.ravel().astype(np.int64)
        columns = {"estimate": share, "std_error": errors, "lower": lower, "upper": upper}
        return pd.DataFrame({"n": counts} | columns)

    def association(self) -> JointTest | None:
        """Test that the groups have the same shares. None if there is nothing to compare."""
        groups, levels = self._present
        if min(len(groups), len(levels)) < 2:
            return None
        shares = self._weights[np.ix_(groups, levels)] / self._weights.sum()
        expected, n_rows = np.outer(shares.sum(axis=1), shares.sum(axis=0)), self.counts.sum()
        pearson, df = (
            n_rows * np.sum((shares - expected) ** 2 / expected),
            (len(groups) - 1) * (len(levels) - 1),
        )
        if self._rows.design is not None:
            return self._rao_scott(pearson, shares if shares.all() else expected)
        if np.mean(n_rows * expected < _SMALL_COUNT) > 0.2 or n_rows * expected.min() < 1:
            p_value = _by_random_tables(
                self.counts[np.ix_(groups, levels)].astype(float), n_rows * expected, pearson
            )
            return JointTest("Pearson, by random tables", pearson, df, np.inf, p_value)
        return JointTest(
            "Pearson chi-squared", pearson, df, np.inf, float(special.chdtrc(df, pearson))
        )

    def shift(self) -> JointTest | None:
        """Test that no group tends to higher levels than another, by their mean ranks."""
        groups, levels = self._present
        if min(len(groups), len(levels)) < 2:
            return None
        scores = ridits(self._weights.sum(axis=0))
        above = self._in_group * np.tile(scores, self._shape[0])
        means = self._totals.ratios(above[groups], self._in_group[groups])
        if self._rows.design is not None:
            return equal_means(means, self._df)
        return kruskal_wallis(means.value, self.counts.sum(axis=1)[groups], self.counts.sum(axis=0))

    @cached_property
    def _present(self) -> tuple[Ints, Ints]:
        return np.flatnonzero(self.counts.sum(axis=1)), np.flatnonzero(self.counts.sum(axis=0))

    @cached_property
    def _df(self) -> float:
        return float(degrees_of_freedom(self._rows, np.minimum(self._groups, 0), 1)[0])

    def _effective_sizes(self, share: Floats, errors: Floats) -> Floats:
        """Return how many independent rows each group is worth, by its levels or its weights."""
        rows, n_groups = self._rows, self._shape[0]
        squares = np.bincount(self._groups + 1, rows.weights**2 / rows.counts, n_groups + 1)[1:]
        by_weights = self._weights.sum(axis=1) ** 2 / np.maximum(squares, 1e-300)
        spread, variance = (
            v.reshape(self._shape).sum(axis=1) for v in (share * (1 - share), errors**2)
        )
        by_levels = np.divide(spread, variance, out=by_weights.copy(), where=variance > 0)
        return np.repeat(np.maximum(np.minimum(by_weights, by_levels), 1), self._shape[1])

    def _rao_scott(self, pearson: float, shares: Floats) -> JointTest:
        """Scale Pearson's statistic by the design effects of the interaction's contrasts."""
        groups, levels = self._present
        cells = np.eye(self.counts.size)[(groups[:, None] * self._shape[1] + levels).ravel()]
        covariance = self._totals.ratios(cells, np.ones_like(cells)).covariance
        contrasts = np.kron(*(np.diff(np.eye(size)) for size in shares.shape))
        of_logs = contrasts / shares.reshape(-1, 1)
        independent = contrasts.T @ of_logs / self.counts.sum()
        effects = np.linalg.solve(independent, of_logs.T @ covariance @ of_logs)
        if not (total := float(np.trace(effects))) > 1e-9 or self._df < 1:
            return JointTest("Rao-Scott F", np.nan, 0, np.inf, np.nan)
        df = total**2 / float(np.sum(effects * effects.T))
        p_value = float(special.fdtrc(df, df * self._df, pearson / total))
        return JointTest("Rao-Scott F", pearson / total, df, df * self._df, p_value)


def _wilson(share: Floats, n_rows: Floats, critical: float) -> tuple[Floats, Floats]:
    added = critical**2 / n_rows
    centre = (share + added / 2) / (1 + added)
    reach = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
    return np.where(share == 0, 0, centre - reach), np.where(share == 1, 1, centre + reach)


def _by_random_tables(counts: Floats, expected: Floats, pearson: float) -> float:
    """Return the share of tables with the same margins whose statistic is as large."""
    from scipy.stats import random_table

    margins = (counts.sum(axis=axis).astype(np.int64) for axis in (1, 0))
    tables = random_table(*margins, seed=np.random.default_rng(0)).rvs(_RANDOM_TABLES)
    statistics = np.sum((tables - expected) ** 2 / expected, axis=(1, 2))
    return float((1 + np.sum(statistics >= pearson * (1 - 1e-9))) / (1 + _RANDOM_TABLES))
