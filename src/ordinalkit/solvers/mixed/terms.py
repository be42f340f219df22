"""Random terms, and how their parameters make the matrix A of η = Xβ + Au, for u ~ N(0, I)."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.mixed.components import split


class GroupEffects(NamedTuple):
    """Correlated effects for each group. Independent effects are separate terms.

    Attributes
    ----------
    groups : int array of shape (n,)
        Each row's group, numbered from 0 without gaps.
    columns : array of shape (n, k)
        What the effects multiply: ones, for an intercept. The columns are linearly independent.
    """

    groups: Ints
    columns: Floats


class RandomPart:
    """The terms together. A term's effects in a group are Λu, and their covariance is ΛΛᵀ.

    Λ = BL, where the parameters are the lower triangle of L, and the fixed triangle B makes the
    term's columns orthonormal. So the parameters are alike in size whatever the columns' units,
    and the first of them is proportional to the first effect's standard deviation.

    Raises `TooDenseError` if the groups are crossed past the limit.
    """

    def __init__(self, terms: Sequence[GroupEffects]) -> None:
        self.widths = [term.columns.shape[1] for term in terms]
        self.n_groups = [int(term.groups.max()) + 1 for term in terms]
        self.has_one_grouping = all(np.array_equal(t.groups, terms[0].groups) for t in terms[1:])
        sizes = np.multiply(self.widths, self.n_groups)
        n_rows, width = len(terms[0].groups), sum(self.widths)
        self.columns = np.empty((n_rows, width))
        effects = np.empty((n_rows, width), dtype=np.uint32)
        #: For each term, its place among the columns and among the effects.
        self.own_columns, self.own_effects = [slice(0)] * len(terms), [slice(0)] * len(terms)
        column = effect = 0
        for t in np.argsort(sizes, kind="stable"):
            (groups, columns), k = terms[t], self.widths[t]
            own = self.own_columns[t] = slice(column, column + k)
            self.own_effects[t] = slice(effect, effect + sizes[t])
            self.columns[:, own] = columns
            effects[:, own] = effect + k * groups[:, None] + np.arange(k)
            column, effect = column + k, effect + int(sizes[t])
        self.n_effects, for_grid = effect, self.has_one_grouping and width == 2
        self.components = split(effects, effect, self.columns, for_grid=for_grid)

        ends = np.cumsum([k * (k + 1) // 2 for k in self.widths])
        self.own_parameters = [slice(a, b) for a, b in zip([0, *ends[:-1]], ends, strict=True)]
        self.size = int(ends[-1])
        triangles = [
            np.add(np.tril_indices(k), own.start)
            for k, own in zip(self.widths, self.own_columns, strict=True)
        ]
        #: The row and the column of L at which each parameter lies.
        self.entries = tuple(np.concatenate(triangles, axis=1))
        self.basis = np.zeros((width, width))
        for own in self.own_columns:
            self.basis[own, own] = _whitening(self.columns[:, own])

    def start(self, variance: float) -> Floats:
        """Return parameters that share a latent `variance` equally among the columns."""
        return (self.entries[0] == self.entries[1]) * np.sqrt(variance / len(self.basis))

    def triangle(self, parameters: Floats) -> Floats:
        """Return every term's L, along the diagonal of one matrix."""
        triangle = np.zeros_like(self.basis)
        triangle[self.entries] = parameters
        return triangle

    def root(self, parameters: Floats) -> Floats:
        """Return every term's Λ, along the diagonal of one matrix."""
        return self.basis @ self.triangle(parameters)

    def parameters(self, root: Floats) -> Floats:
        """Return parameters that give the same covariances as `root`, which may be singular."""
        whitened, triangle = np.linalg.solve(self.basis, root), np.zeros_like(root)
        for own in self.own_columns:
            upper = np.linalg.qr(whitened[own, own].T).R
            triangle[own, own] = upper.T * np.where(upper.diagonal() < 0, -1, 1)
        return triangle[self.entries]

    def gradient(self, by_root: Floats) -> Floats:
        """Carry derivatives by the entries of `root` over to the parameters."""
        return (self.basis.T @ by_root)[self.entries]

    def reordered(self, term: int, column: int) -> "RandomPart":
        """Return the same model, with a term's first parameter sizing the effect of `column`."""
        own, clone = self.own_columns[term], copy(self)
        order = np.roll(np.arange(self.widths[term]), -column)
        clone.basis = self.basis.copy()
        clone.basis[own, own][order] = _whitening(self.columns[:, own][:, order])
        return clone


def _whitening(columns: Floats) -> Floats:
    """Return the lower triangle B that gives `columns` @ B mean squares of 1 and no correlation."""
    upper = np.linalg.qr(columns[:, ::-1], mode="r") / np.sqrt(len(columns))
    upper *= np.sign(upper.diagonal())[:, None]
    return solve_triangular(upper, np.eye(len(upper)))[::-1, ::-1]
