import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from ordinalkit.solvers.nearest.flat_search import mutual_nearest

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(1500, 20))
TABLES = {
    "normal": NORMAL,
    "long": RNG.normal(size=(3000, 14)),
    "wide": RNG.normal(size=(1500, 130)),
    "ties and duplicates": RNG.integers(0, 2, (1500, 14)).astype(float),
    "constant": np.ones((1500, 13)),
    "too close for 32 bits": NORMAL * 1e-6 + RNG.choice([-1e3, 1e3], (1500, 1)),
    "an outlier": np.vstack([NORMAL[1:], np.full(20, 1e25)]),
    "huge": NORMAL * 1e100,
    "tiny": NORMAL * 1e-100,
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("n_first", [1, 700])
def test_it_finds_what_measuring_every_pair_finds(name, n_first):
    A, B = np.split(TABLES[name], [n_first])
    distances = cdist(A, B, "sqeuclidean")
    in_b, in_a = mutual_nearest(A, B)
    assert_array_equal(in_b, distances.argmin(axis=1))
    assert_array_equal(in_a, distances.argmin(axis=0))
