"""Block ridge regression, against dense algebra and known variances."""

import numpy as np
from scipy import sparse

from ordinalkit.solvers.variance_components import BlockRidge


def crossed(n_rows, sizes, spreads):
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(n_rows, 2))]
    blocks += [
        sparse.eye_array(size, format="csr")[rng.integers(size, size=n_rows)] for size in sizes
    ]
    effects = [b @ rng.normal(0, s, b.shape[1]) for b, s in zip(blocks, spreads, strict=True)]
    return blocks, 3 * (sum(effects) + rng.normal(size=n_rows))


def test_the_coefficients_solve_the_normal_equations():
    blocks, y = crossed(300, [20, 30], [1, 1, 1])
    weights, penalties = np.arange(300) % 3.0, np.array([1.0, 2.0, 5.0])
    Z = np.hstack([blocks[0], blocks[1].toarray(), blocks[2].toarray()])
    gram = Z.T * weights @ Z + np.diag(np.repeat(penalties, [2, 20, 30]))
    found = np.concatenate(BlockRidge(blocks).fit(y, weights, penalties))
    np.testing.assert_allclose(found, np.linalg.solve(gram, Z.T @ (weights * y)), atol=0.05)


def test_the_penalties_are_the_ratios_of_the_variances():
    blocks, y = crossed(20_000, [1000, 2000, 500], [1, 1, 0.5, 0])
    penalties = BlockRidge(blocks).learn_penalties(y, np.ones(len(y)))
    np.testing.assert_allclose(penalties[1:3], [1, 4], rtol=0.2)
    assert penalties[3] > 100
