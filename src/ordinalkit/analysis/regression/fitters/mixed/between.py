"""Find the fixed effects that only the differences between groups can estimate."""

import numpy as np
from scipy import linalg, sparse

from ordinalkit.analysis.regression.analysis import Predictors
from ordinalkit.core.types import Floats
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Covariance
from ordinalkit.inference.vcov.few_groups import Between, FewGroups

_MANY = 1_000  # groups for each column between them, past which nothing is corrected
_NEARLY_CONSTANT = 0.05  # the most of a column's variance that may lie within the groups


def corrected(fit: FitRecord, predictors: Predictors, counts: Floats) -> Covariance:
    """Return a mixed model's covariance, with the correction for few groups if that matters."""
    covariance, layout = fit.checked_covariance(), fit.layout
    used = np.unique(fit.slope_columns[fit.free[fit.slopes]])
    centre = counts @ predictors.rows.X[:, used] / counts.sum()
    X = np.column_stack(
        (np.ones(len(counts)), (predictors.rows.X[:, used] - centre) / fit.spread[used])
    )
    # Each column of `shifts` moves the parameters so as to add one of X to the latent value.
    every_cut = np.linalg.lstsq(layout.basis, np.ones(len(layout.basis)), rcond=None)[0]
    shifts = np.zeros((len(fit.estimates), X.shape[1]))
    shifts[: layout.width] = np.outer(every_cut, np.append(-1, centre / fit.spread[used]))
    for place, j in enumerate(used.tolist(), 1):
        own = every_cut if j in layout.nonproportional else 1
        shifts[layout.places(j), place] = own / fit.spread[j]
    shifts[~fit.free] = 0

    total, effects = (X.T * counts) @ X, []
    for block in predictors.random:
        for column in block.columns.T:
            by_group = sparse.csc_array(
                (counts * column, block.grouping.codes, np.arange(len(counts) + 1))
            )
            squares = by_group @ column
            means = (by_group @ X)[squares > 0] / np.sqrt(squares[squares > 0, None])
            within, axes = linalg.eigh(total - means.T @ means, total + 1e-12 * np.eye(len(total)))
            # In large groups, even a little variation within them outweighs that between.
            constant = within < min(_NEARLY_CONSTANT, len(means) / counts.sum())
            if len(means) < _MANY * constant.sum():
                effects.append(Between(shifts @ axes[:, constant], len(means)))
    return FewGroups.of(covariance.root, effects) if effects else covariance
