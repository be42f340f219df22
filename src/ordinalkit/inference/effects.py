"""Predicted probabilities and marginal effects, with standard errors by the delta method."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit._types import Floats, Ints, Matrix
from ordinalkit._weights import check_weights
from ordinalkit.inference import estimates
from ordinalkit.links import LINKS
from ordinalkit.scale import sorting

if TYPE_CHECKING:
    from ordinalkit.models.cumulative.pom import POM

_BLOCK_VALUES = 500_000
_STEP = 1e-4  # of a column's spread, for central differences


def probability_std_errors(model: "POM", X: Matrix) -> Floats:
    """Return the standard errors of the class probabilities, with columns as in ``classes_``."""
    root, n_cuts = estimates.covariance_root(model), len(model._cuts)
    by_cut, shared = np.split(root, [len(root) - model.n_features_in_])
    by_cut = by_cut.reshape(1 + len(model._nonproportional), -1)
    errors = np.empty((X.shape[0], n_cuts + 1))
    for rows, block in _dense_blocks(X, n_cuts * len(root)):
        cuts, places, scaled, cut_features = _linearise(model, block)
        # How each row's cuts move with each independent source of error in the parameters.
        moves = (cut_features @ by_cut).reshape(len(block), n_cuts, -1) - (scaled @ shared)[:, None]
        moves = np.take_along_axis(moves, places[:, :, None], axis=1)
        moves *= LINKS[model.link].pdf(cuts)[:, :, None]
        errors[rows] = np.linalg.norm(np.diff(moves, axis=1, prepend=0, append=0), axis=2)
    return errors[:, sorting(model.order_[model._present])]


def marginal_effects(
    model: "POM", X: Matrix, sample_weight: Any, terms: Any, confidence: float
) -> pd.DataFrame:
    """Return the average effect of each column on each level's probability."""
    critical, root = estimates.critical_value(confidence), estimates.covariance_root(model)
    shares = check_weights(sample_weight, X.shape[0])
    shares /= shares.sum()
    names, levels = estimates.feature_names(model), estimates.levels(model)
    used = np.setdiff1d(estimates.parameter_columns(model)[model._estimated], [-1])
    binary = np.ones(X.shape[1], dtype=bool)
    for _, block in _dense_blocks(X, X.shape[1]):
        binary &= np.all((block == 0) | (block == 1), axis=0)
    siblings = {
        j: columns[binary[columns]]
        for columns in estimates.term_columns(model, terms).values()
        for j in columns
    }

    # For each column and level: the effect, then its gradient in the parameters.
    totals = np.zeros((len(used), len(levels), 1 + len(root)))
    for rows, block in _dense_blocks(X, X.shape[1] + len(levels)):
        for total, j in zip(totals, used, strict=True):
            changed = block.copy()
            if binary[j]:
                changed[:, siblings[j]] = 0
                width = 1.0
            else:
                width = _STEP * model._scale[j]
                changed[:, j] -= width / 2
            before = _summed_probabilities(model, changed, shares[rows])
            changed[:, j] += width
            total += (_summed_probabilities(model, changed, shares[rows]) - before) / width

    index = pd.MultiIndex.from_product(
        [[names[j] for j in used], levels], names=["feature", "level"]
    )
    errors = np.linalg.norm(totals[:, :, 1:] @ root, axis=2)
    table = estimates.wald_table(model, index, totals[:, :, 0].ravel(), errors.ravel(), critical)
    table["change"] = np.repeat(np.where(binary[used], "0 to 1", "per unit"), len(levels))
    return table


def _summed_probabilities(model: "POM", X: Floats, weights: Floats) -> Floats:
    """Return a row for each level: its weighted sum of probabilities, and that sum's gradient."""
    link, n_cuts = LINKS[model.link], len(model._cuts)
    cuts, places, scaled, cut_features = _linearise(model, X)
    density = link.pdf(cuts) * weights[:, None]
    cells = (np.arange(n_cuts) * n_cuts + places).ravel()
    by_cut = [
        np.bincount(cells, (density * feature[:, None]).ravel(), n_cuts**2).reshape(n_cuts, n_cuts)
        for feature in cut_features.T
    ]
    gradient = np.diff(np.hstack([*by_cut, -density.T @ scaled]), axis=0, prepend=0, append=0)
    return np.column_stack((weights @ link.probabilities(cuts), gradient))


def _linearise(model: "POM", X: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """Return the rows' sorted cuts, the threshold behind each, and what the parameters multiply."""
    cuts = model._row_cuts(X)
    places = np.argsort(cuts, axis=1, kind="stable")
    scaled = (X - model._centre) / model._scale
    cut_features = np.column_stack((np.ones(len(X)), -scaled[:, model._nonproportional]))
    return np.take_along_axis(cuts, places, axis=1), places, scaled, cut_features


def _dense_blocks(X: Matrix, width: int) -> Iterator[tuple[slice, Floats]]:
    size = max(1, _BLOCK_VALUES // width)
    for start in range(0, X.shape[0], size):
        rows = slice(start, start + size)
        yield rows, X[rows].toarray() if sparse.issparse(X) else X[rows]
