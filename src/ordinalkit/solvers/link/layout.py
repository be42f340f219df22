"""Where each parameter of a link model lies in one vector, and the probabilities that they give.

A row's cuts are c_k = (θ_k − x·β − z·γ_k − offset) / exp(s·ζ), where z is the non-proportional
part of x. The thresholds are θ = Jα for a fixed basis J, and each column's γ has the same form. The
vector holds α, then as many values for each non-proportional column, then β, then ζ. The entry of β
for a non-proportional column stays 0.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link.families import FAMILIES

THRESHOLDS = ("flexible", "equidistant", "symmetric")

_BLOCK_VALUES = 500_000

#: Some rows' probabilities, and their gradients as the factors that `ParameterLayout.chain` gives.
Factored = tuple[Floats, list[tuple[Floats, Floats]]]


class Covariates(NamedTuple):
    """The rows' x and, if the model has them, their s and their offsets."""

    X: Floats
    scale: Floats | None = None
    offset: Floats | None = None

    def take(self, rows: slice | Array) -> "Covariates":
        """Return some of the rows."""
        scale, offset = (None if part is None else part[rows] for part in self[1:])
        return Covariates(self.X[rows], scale, offset)


@dataclass(frozen=True, eq=False)
class ParameterLayout:
    """The form of a link model. Its methods ignore any parameters past the first `size`."""

    n_classes: int
    n_columns: int
    nonproportional: Ints
    n_scale: int = 0
    family: str = "cumulative"
    link: str = "logit"
    thresholds: str = "flexible"

    @cached_property
    def basis(self) -> Floats:
        """J: all thresholds; the first and a spacing; or a centre and mirrored offsets."""
        n_cuts = self.n_classes - 1
        if self.thresholds == "flexible" or n_cuts == 1:
            return np.eye(n_cuts)
        if self.thresholds == "equidistant":
            return np.column_stack((np.ones(n_cuts), np.arange(n_cuts)))
        upper = np.eye(n_cuts)[:, n_cuts - n_cuts // 2 :]
        return np.column_stack((np.ones(n_cuts), upper - upper[::-1]))

    @property
    def width(self) -> int:
        """The length of α."""
        return self.basis.shape[1]

    @property
    def shared(self) -> slice:
        """Where β lies."""
        start = self.width * (1 + len(self.nonproportional))
        return slice(start, start + self.n_columns)

    @property
    def scale(self) -> slice:
        """Where ζ lies."""
        return slice(self.shared.stop, self.size)

    @property
    def size(self) -> int:
        """The length of the vector."""
        return self.shared.stop + self.n_scale

    def places(self, column: int) -> Ints:
        """Return where a column's slopes lie: there are several if it is non-proportional."""
        own = np.flatnonzero(self.nonproportional == column)
        if len(own):
            return self.width * (1 + own[0]) + np.arange(self.width)
        return np.array([self.shared.start + column])

    def slopes_at_cuts(self, x: Floats) -> Floats:
        """Return the matrix (K, size) that takes the parameters to x·β + z·γ_k."""
        result = np.zeros((self.n_classes - 1, self.size))
        result[:, self.width : self.shared.start] = np.kron(x[self.nonproportional], self.basis)
        result[:, self.shared] = x
        result[:, self.shared.start + self.nonproportional] = 0
        return result

    @property
    def has_one_axis(self) -> bool:
        """Whether P(y ≤ k) = F(θ_k − projection)."""
        return self.family == "cumulative" and not (len(self.nonproportional) or self.n_scale)

    @property
    def is_plain(self) -> bool:
        """Whether it `has_one_axis`, with free thresholds."""
        return self.has_one_axis and self.thresholds == "flexible"

    def projection(self, parameters: Floats, rows: Covariates) -> Floats:
        """Return x·β + offset."""
        shift = rows.X @ parameters[self.shared]
        return shift if rows.offset is None else shift + rows.offset

    def cuts(self, parameters: Floats, rows: Covariates) -> tuple[Floats, Floats]:
        """Return the rows' cuts (n, K), and their exp(−s·ζ) as a column."""
        by_cut = parameters[: self.shared.start].reshape(-1, self.width) @ self.basis.T
        cuts = self.cut_features(rows) @ by_cut - self.projection(parameters, rows)[:, None]
        if rows.scale is None:
            return cuts, np.ones((len(cuts), 1))
        inverse_scale = np.exp(-rows.scale @ parameters[self.scale])[:, None]
        return cuts * inverse_scale, inverse_scale

    def cut_features(self, rows: Covariates) -> Floats:
        """Return what multiplies α and each column's γ: 1 and −z."""
        return np.column_stack((np.ones(len(rows.X)), -rows.X[:, self.nonproportional]))

    def probabilities(self, parameters: Floats, rows: Covariates) -> Floats:
        """Return a column for each class, in rank order."""
        cuts, _ = self.cuts(parameters, rows)
        return FAMILIES[self.family].probabilities(LINKS[self.link], cuts)

    def linearise(
        self, parameters: Floats, rows: Covariates, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the probabilities (n, Q) and their gradients (n, Q, size).

        With `weights`, return their weighted sums over the rows: (Q,) and (Q, size).
        """
        family, link = FAMILIES[self.family], LINKS[self.link]
        step = max(1, _BLOCK_VALUES // (self.n_classes**2 + self.n_columns))

        def parts() -> Iterator[tuple[slice, Factored]]:
            for start in range(0, len(rows.X), step):
                block = rows.take(span := slice(start, start + step))
                cuts, inverse_scale = self.cuts(parameters, block)
                factors = self.chain(family.slopes(link, cuts), block, cuts, inverse_scale)
                yield span, (family.probabilities(link, cuts), factors)

        return assemble(parts(), weights)

    def chain(
        self, by_cut: Floats, rows: Covariates, cuts: Floats, inverse_scale: Floats
    ) -> list[tuple[Floats, Floats]]:
        """Apply the chain rule from derivatives by the cuts, (n, m, K), to the parameters.

        Return two factors for each part of the vector, of shapes (n, m, a) and (n, b). A row's
        derivatives by that part are their outer product, laid out as (b, a).
        """
        n_rows, count, n_cuts = by_cut.shape
        unscaled = (by_cut * inverse_scale[:, :, None]).reshape(-1, n_cuts)
        factors = [
            ((unscaled @ self.basis).reshape(n_rows, count, -1), self.cut_features(rows)),
            ((unscaled @ -np.ones(n_cuts)).reshape(n_rows, count, 1), rows.X),
        ]
        if rows.scale is not None:
            factors.append((-np.einsum("imk,ik->im", by_cut, cuts)[:, :, None], rows.scale))
        return factors

    def to_units(self, centre: Floats, spread: Floats) -> Floats:
        """Return the matrix that takes parameters for scaled columns to those for the raw ones.

        The scaled columns are (x − centre) / spread and s / spread, where `spread` covers both.
        """
        own = np.repeat(spread[self.nonproportional], self.width)
        matrix = np.diag(1 / np.concatenate((np.ones(self.width), own, spread)))
        moves = self.slopes_at_cuts(centre / spread[: self.n_columns])
        matrix[: self.width] += np.linalg.pinv(self.basis) @ moves
        return matrix


def assemble(
    blocks: Iterable[tuple[slice, Factored]], weights: Floats | None
) -> tuple[Floats, Floats]:
    """Multiply out the gradients of blocks of rows and, given `weights`, sum over the rows."""
    values, gradients = [], []
    for span, (value, factors) in blocks:
        if weights is None:
            values.append(value)
            parts = [left[:, :, None] * right[:, None, :, None] for left, right in factors]
        else:
            values.append((weights[span] @ value)[None])
            parts = [
                np.tensordot(right.T * weights[span], left, 1).swapaxes(0, 1)[None]
                for left, right in factors
            ]
        flat = [part.reshape(*part.shape[:2], part.shape[2] * part.shape[3]) for part in parts]
        gradients.append(np.concatenate(flat, axis=2))
    value, gradient = np.concatenate(values), np.concatenate(gradients)
    return (value, gradient) if weights is None else (value.sum(axis=0), gradient.sum(axis=0))
