"""Stacking: the weights of a linear opinion pool, from its members' out-of-fold predictions."""

import numpy as np
from scipy.optimize import nnls

from ordinalkit.core.types import Floats
from ordinalkit.data.splits import Split

_SHRINKAGE = 5.0  # towards equal weights
_NEGLIGIBLE = 0.02


def stacking_weights(
    cumulatives: list[Floats], noises: Floats, indicators: Floats, weights: Floats
) -> Floats:
    """Return the weights w ≥ 0, summing to 1, of the pool with the least out-of-fold RPS.

    They minimise the summed RPS plus 5 ‖w − 1/M‖². `noises` are the parts of the members' mean
    errors that their out-of-fold predictions have and their final ones lack.
    """
    roots = np.sqrt(weights)[:, None]
    errors = np.array([((each - indicators) * roots).ravel() for each in cumulatives])
    # Where the weights sum to 1, the whole objective is wᵀ gram w, less a constant.
    gram = errors @ errors.T + np.diag(_SHRINKAGE - noises * weights.sum())
    values, vectors = np.linalg.eigh(gram / gram.diagonal().max())
    root = np.sqrt(np.maximum(values, 1e-12))[:, None] * vectors.T
    # Any solution of this problem is a multiple of the one on the simplex.
    found = nnls(np.vstack((root, np.ones(len(root)))), np.append(np.zeros(len(root)), 1))[0]
    found[found < _NEGLIGIBLE * found.sum()] = 0  # such a member would only slow each prediction
    return found / found.sum()


def pooled_out_of_fold(
    cumulatives: list[Floats],
    noises: Floats,
    indicators: Floats,
    weights: Floats,
    splits: list[Split],
) -> Floats:
    """Return the pool's P(y ≤ k) for each split's rows, with weights learnt from the other splits.

    A single split is so large that it may weigh its own rows.
    """
    members = np.array(cumulatives)
    split_of = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    pooled = np.empty(indicators.shape)
    for number in range(len(splits)):
        own = split_of == number
        others = ~own if len(splits) > 1 else own
        shares = stacking_weights(
            list(members[:, others]), noises, indicators[others], weights[others]
        )
        pooled[own] = np.tensordot(shares, members[:, own], axes=1)
    return pooled
