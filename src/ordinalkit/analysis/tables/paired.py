"""Paired tests of a change between two visits of the same subjects."""

import numpy as np
from scipy import special

from ordinalkit.analysis.tables.ratios import degrees_of_freedom, group_means
from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.selection import Selection


def paired_test(rows: Selection, changes: Floats, *, is_binary: bool) -> tuple[str, float]:
    """Return a test's name and p-value. `changes` has one for each row, and NaN for no pair."""
    from scipy import stats

    is_paired = ~np.isnan(changes)
    is_moved = is_paired & (changes != 0)
    moved = changes[is_moved]
    if rows.design is not None:
        scores, groups = np.zeros(len(changes)), np.where(is_paired, 0, -1)
        scores[is_moved] = np.sign(moved) * stats.rankdata(np.abs(moved))
        mean, (df,) = group_means(rows, scores, groups, 1), degrees_of_freedom(rows, groups, 1)
        p_value = np.nan
        if df > 0 and mean.std_errors[0] > 0:
            p_value = 2 * special.stdtr(df, -abs(mean.value[0]) / mean.std_errors[0])
        return "design-based signed-rank t", float(p_value)
    name = "exact McNemar" if is_binary else "Wilcoxon signed-rank"
    if not len(moved):
        return name, 1.0 if is_paired.any() else np.nan
    if is_binary:
        return name, float(stats.binomtest(int(np.sum(moved > 0)), len(moved)).pvalue)
    return name, float(stats.wilcoxon(moved).pvalue)
