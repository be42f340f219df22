import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinalkit.analysis.regression.formulas.bases import Memory
from ordinalkit.analysis.regression.formulas.restricted_splines import rcs

X = np.arange(1.0, 202)


def knots(x, parms, counts=None):
    memory = Memory({}, np.ones(len(x)) if counts is None else counts)
    rcs(memory, x, parms)
    return memory.state["knots"]


@pytest.mark.parametrize(
    ("x", "count", "expected"),
    [
        (X, 3, [21, 101, 181]),
        (X, 4, [11, 71, 131, 191]),
        (X[:41], 3, [5, 21, 37]),  # the fifth from each end
        (np.append(np.zeros(60), X), 4, [1, 11.95, 101.5, 191.05]),  # one beside the heap
        (X % 6, 4, [1, 2, 3, 4]),
    ],
)
def test_knots_lie_at_harrells_quantiles(x, count, expected):
    assert_allclose(knots(x, float(count)), expected)


def test_counts_give_the_knots_of_repeated_rows():
    counts = X % 3 + 1
    assert_allclose(knots(X, 5.0, counts), knots(np.repeat(X, counts.astype(int)), 5.0))


def test_the_basis_is_straight_beyond_the_knots_and_in_the_units_of_x():
    basis = rcs(Memory({}, np.ones(len(X))), X, [50.0, 100.0, 150.0])
    assert_allclose(basis[:, 0], X)
    assert_allclose(basis[[49, 99], 1], [0, 50**3 / 100**2])
    assert_allclose(np.diff(basis[149:], 2, axis=0), 0, atol=1e-9)


def test_a_column_of_few_values_is_refused():
    with pytest.raises(ValueError, match="use factor"):
        knots(X % 3, 4.0)
