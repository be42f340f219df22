"""The ordinal SVMs' primal problems, stated from their definitions and solved by Clarabel."""

import clarabel
import numpy as np
from scipy import sparse


def _pairs(name, ranks):
    row, k = np.divmod(np.arange(len(ranks) * ranks.max()), ranks.max())
    keep = np.isin(ranks[row] - k, (0, 1)) | (name != "SVOREX")
    return row[keep], k[keep], np.where(ranks[row] > k, 1.0, -1.0)[keep]


def objective(name, K, ranks, C, beta, thresholds, weights=None):
    row, k, sign = _pairs(name, ranks)
    hinge = np.maximum(0, 1 - sign * ((K @ beta)[row] - thresholds[k]))
    spread = (name == "REDSVM") * np.sum((thresholds - thresholds.mean()) ** 2)
    return (beta @ K @ beta + spread) / 2 + C * hinge @ _weights(weights, ranks)[row]


def _weights(weights, ranks):
    return np.ones(len(ranks)) if weights is None else weights


def solve(name, K, ranks, C, weights=None):
    """Return the least objective, and f at the training rows."""
    values, vectors = np.linalg.eigh(K)
    keep = values > 1e-13 * values.max()
    L = vectors[:, keep] * np.sqrt(values[keep])
    row, k, sign = _pairs(name, ranks)
    rank, q, m = L.shape[1], ranks.max(), len(row)
    P = sparse.block_diag(
        (np.eye(rank), (name == "REDSVM") * (np.eye(q) - 1 / q), sparse.csc_matrix((m, m)))
    )
    linear = np.concatenate((np.zeros(rank + q), C * _weights(weights, ranks)[row]))
    order = -np.diff(np.eye(q), axis=0) if name == "SVOREX" else np.zeros((0, q))
    A = np.block(
        [
            [-sign[:, None] * L[row], sign[:, None] * np.eye(q)[k], -np.eye(m)],
            [np.zeros((m, rank + q)), -np.eye(m)],
            [np.zeros((len(order), rank)), order, np.zeros((len(order), m))],
        ]
    )
    b = np.concatenate((-np.ones(m), np.zeros(len(A) - m)))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.NonnegativeConeT(len(b))]
    problem = sparse.triu(P).tocsc(), linear, sparse.csc_matrix(A), b, cones, settings
    solution = clarabel.DefaultSolver(*problem).solve()
    assert "Solved" in str(solution.status)
    return solution.obj_val, L @ solution.x[:rank]


def full_beta(model, n_rows):
    return np.bincount(model.support_, model.dual_coef_, n_rows)
