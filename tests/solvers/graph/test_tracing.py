from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinalkit.solvers.graph.copies import Copies
from ordinalkit.solvers.graph.operations import interpolate, on_rows
from ordinalkit.solvers.graph.program import Program
from ordinalkit.solvers.graph.tracing import NotTraceable, placeholder

CURVES = [np.array([[-1, 0, 2.0], [5, 1, 3]]), np.array([[0, 1.0], [-6, 6]])] * 2
FUNCTIONS = [
    lambda X: np.diff(X, axis=1, prepend=-1, append=2),
    lambda X: np.diff(np.hstack([X] * 10), axis=1, prepend=-1, append=2),
    lambda X: np.searchsorted(np.array([-1.0, 0, 1]), np.floor(X[:, 0])),
    lambda X: np.searchsorted(np.array([-1.0, 0, 1]), np.floor(X[:, 1]), "right"),
    lambda X: np.pad(np.cumsum(X[:, ::-1][:, 1:], axis=1), ((0, 0), (1, 2)), constant_values=3),
    lambda X: np.vecdot(X[:, :, None] * np.arange(3), np.ones(3)),
    lambda X: np.nan_to_num(np.where(X > 1, np.nan, X)),
    lambda X: on_rows(X[:, 0] > 0, np.exp, X, X),
    lambda X: interpolate(X, CURVES),
    lambda X: interpolate(np.floor(X[:, :1]), [np.array([[-1, 0, 0, 1, 1, 2], np.arange(6.0)])]),
    lambda X: interpolate(X[:, :1], CURVES[1:2]),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_graph_computes_what_numpy_does(function):
    X, x = np.random.default_rng(0).normal(size=(30, 4)), placeholder("x", np.zeros((1, 4)))
    assert_allclose(Program([x], [function(x)])(X)[0], function(X), atol=1e-14)


@pytest.mark.parametrize(
    "function", [len, bool, np.asarray, lambda x: x[:1], lambda x: np.sum(x, axis=0), np.median]
)
def test_what_needs_the_rows_is_refused(function):
    with pytest.raises(NotTraceable):
        function(placeholder("x", np.zeros((1, 4))))


def test_copies_give_the_mean_over_every_combination_of_the_candidates_that_are_tried():
    codes, marks = np.array([[7, 8]] * 3), np.array([[0, 0], [0, 1], [1, 1]], dtype=bool)
    candidates, shares = (
        np.array([[1, 2, 0], [3, 4, 5]]),
        np.array([[0.6, 0.4, 0], [0.5, 0.3, 0.2]]),
    )
    copies = Copies.of(codes, marks, candidates, shares, most=4)
    both = product([(1, 0.6), (2, 0.4)], [(3, 0.5 / 0.8), (4, 0.3 / 0.8)])
    expected = [56, 7 * (1.5 + 1.2 + 1), sum(a * p * b * q for (a, p), (b, q) in both)]
    assert_allclose(copies.mean(copies.codes.prod(axis=1, keepdims=True))[:, 0], expected)
