"""Look for clustering that a regression ignores, and measure its effect on the standard errors."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.distributions import distributions_of
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.audit.groups import find_groups, is_named_as_a_unit, unused_column
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.selection import select_rows
from ordinalkit.inference.estimates import parameter_table

_MOST_CELLS = 500_000  # past which only the columns that are named as units are looked at
_WORTH_SAYING = 1.1


def describe_ignored_groups(analysis: Analysis, table: Table, used: Collection[str]) -> list[str]:
    """Return a note on such a column, if the errors take the rows as independent."""
    one, fitter = analysis.each[0], analysis.fitter
    sample = one.sample
    is_modelled = "cluster" in sample.roles or "replicate_weights" in sample.roles
    if is_modelled or not isinstance(fitter, FixedEffects) or one.fit.status != "converged":
        return []
    names = [name for name in table.columns if name not in used]
    if len(names) * len(table.rows) > _MOST_CELLS:
        names = list(filter(is_named_as_a_unit, names))
    if not names or not len(one.fit.slopes):
        return []
    candidates = ((name, unused_column(table, name).iloc[sample.origin]) for name in names)
    if (found := find_groups(candidates, sample.X, _residuals(one))) is None:
        return []

    roles = Roles(
        pd.Series(sample.counts, name="counts"), cluster=pd.Series(found.groups, name=found.column)
    )
    design = select_rows(roles, np.ones(len(found.groups), dtype=bool)).design
    clustered = replace(sample, survey=design, roles=sample.roles | {"cluster": found.column})
    before, after = (
        parameter_table(fit, fit.slopes, 0.95)["std_error"]
        for fit in (one.fit, replace(fitter, sample=clustered).fit(one.predictors))
    )
    if not (ratios := after / before).max() > _WORTH_SAYING:
        return []
    return [
        f"The rows of one {found.column!r} are alike, and these errors take them as independent. "
        f"With that column as the cluster, they are up to {ratios.max():.1f} times as wide (for "
        f"{ratios.idxmax()!r}). Name it as the cluster, or give it a random intercept."
    ]


def _residuals(analysis: Analysis) -> Floats:
    """Return P(Y ≤ y) less half of P(Y = y), which has the mean ½ whatever the row."""
    ranks, parts = analysis.sample.ranks, []
    for rows, block in distributions_of(analysis.fit, analysis.predictors.rows).blocks():
        parts.append((block.cumsum(axis=1) - block / 2)[np.arange(len(block)), ranks[rows]])
    return np.concatenate(parts)
