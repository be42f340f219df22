"""The fixed effects of a mixed model: each row's latent interval, its loss and derivatives."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.links import LINKS, Derivatives, ShiftedLoss
from ordinalkit.core.types import Floats, Ints

_BLOCK_ROWS = 8192  # a block's temporary arrays stay in the processor's cache
_UNBOUNDED = np.array([[-np.inf], [np.inf]])


class Intervals(NamedTuple):
    """Each row's interval of the link's variable, before random effects. An open end is 0 here.

    `precision` is 1 / exp(s·ζ), by which the ends are already multiplied.
    """

    ends: Floats
    precision: Floats | float


class RowLosses(NamedTuple):
    """The rows' weighted losses ρ = −log(F(upper) − F(lower)) at `ends`, and their derivatives.

    Attributes
    ----------
    first_derivatives : array of shape (2, n)
        The derivatives of ρ by the lower and the upper end.
    second_derivatives : array of shape (2, n)
        Their derivatives along a shift of both ends.
    cross_derivative : array of shape (n,)
        The mixed second derivative by the two ends.
    """

    ends: Floats
    loss: Floats
    first_derivatives: Floats
    second_derivatives: Floats
    cross_derivative: Floats


class FixedPart:
    """P(y ≤ k) = F((θ_k − z·γ_k − x·β − offset − random effects) / exp(s·ζ − log_unit)).

    The parameters lie in one vector: those of θ, those of γ for each column of z, β and ζ. θ and
    each γ are `structure` times their parameters. The columns should be centred and scaled.
    """

    def __init__(
        self,
        X: Floats,
        ranks: Ints,
        weights: Floats,
        *,
        link: str,
        structure: Floats,
        nonproportional: Floats | None = None,
        scale: Floats | None = None,
        offset: Floats | None = None,
        log_unit: float = 0.0,
    ) -> None:
        none = np.empty((len(ranks), 0))
        self.X, self.ranks, self.weights, self.structure = X, ranks, weights, structure
        self.link = LINKS[link]
        self.nonproportional = none if nonproportional is None else nonproportional
        self.scale = none if scale is None else scale
        self.offset, self.log_unit, self._link_name = offset, log_unit, link
        self.n_cuts = len(structure)
        n_cut_parameters = structure.shape[1] * (1 + self.nonproportional.shape[1])
        self._cuts = slice(n_cut_parameters)
        self._slopes = slice(n_cut_parameters, n_cut_parameters + X.shape[1])
        self.size = self._slopes.stop + self.scale.shape[1]
        self._scales = slice(self._slopes.stop, self.size)
        self._sides = np.array((ranks, ranks + 1))
        self._closed = np.array((ranks > 0, ranks < self.n_cuts))
        self._weighted = bool((weights != 1).any())
        self._blocks = [slice(i, i + _BLOCK_ROWS) for i in range(0, len(ranks), _BLOCK_ROWS)]

    def subset(self, rows: Ints) -> "FixedPart":
        """Return the same model of some of the rows."""
        return FixedPart(
            self.X[rows],
            self.ranks[rows],
            self.weights[rows],
            link=self._link_name,
            structure=self.structure,
            nonproportional=self.nonproportional[rows],
            scale=self.scale[rows],
            offset=None if self.offset is None else self.offset[rows],
            log_unit=self.log_unit,
        )

    def start(self) -> Floats:
        """Return parameters that use no column: thresholds near those of the frequencies."""
        shares = np.cumsum(np.bincount(self.ranks, self.weights))
        cuts = self.link.quantile(shares[:-1] / shares[-1])
        position = np.zeros(self.size)
        position[: self.structure.shape[1]] = np.linalg.lstsq(self.structure, cuts)[0]
        return position

    def rescaled(self, position: Floats, factor: float) -> Floats:
        """Return the parameters of a latent variable that is `factor` times as wide."""
        return np.concatenate((position[: self._slopes.stop] * factor, position[self._scales]))

    def ends(self, position: Floats) -> Intervals:
        """Return the rows' intervals at these parameters."""
        ends = self._linear(position)
        if self.offset is not None:
            ends -= self.offset
        if not self.scale.shape[1]:
            return Intervals(ends, 1.0)
        precision = np.exp(self.log_unit - self.scale @ position[self._scales])
        return Intervals(ends * precision, precision)

    def row_losses(self, intervals: Intervals, shift: Floats) -> RowLosses:
        """Evaluate the rows, with the random effects' sum `shift` added to each latent value."""
        ends = intervals.ends - shift * intervals.precision
        losses = RowLosses(ends, *(np.empty(a.shape) for a in (shift, ends, ends, shift)))
        for rows in self._blocks:
            row = self.link.derivatives(*np.where(self._closed[:, rows], ends[:, rows], _UNBOUNDED))
            if self._weighted:
                row = Derivatives(*(values * self.weights[rows] for values in row))
            losses.loss[rows], losses.cross_derivative[rows] = row.loss, row.lower_upper
            losses.first_derivatives[0, rows], losses.first_derivatives[1, rows] = (
                row.lower,
                row.upper,
            )
            np.add(row.lower_lower, row.lower_upper, out=losses.second_derivatives[0, rows])
            np.add(row.upper_upper, row.lower_upper, out=losses.second_derivatives[1, rows])
        return losses

    def shifted_loss(self, ends: Floats) -> ShiftedLoss:
        """Return `Link.shifted_loss` for the weighted rows at these `ends`."""
        at_shift = self.link.shifted_loss(*np.where(self._closed, ends, _UNBOUNDED))

        def weighted(shift: Floats) -> tuple[Floats, Floats]:
            change, first_derivatives = at_shift(shift)
            return change * self.weights, first_derivatives * self.weights

        return weighted if self._weighted else at_shift

    def third_derivatives(self, losses: RowLosses) -> Floats:
        """Differentiate the `second_derivatives` along a shift of both ends."""
        third = np.empty_like(losses.first_derivatives)
        for rows in self._blocks:
            ends, weights = losses.ends[:, rows] * self._closed[:, rows], self.weights[rows]
            first, second = losses.first_derivatives[:, rows], losses.second_derivatives[:, rows]
            if self.link is LINKS["logit"]:  # there `second` is the density at its own end
                third[:, rows] = second * (2 / (1 + np.exp(ends)) - 1)
                continue
            # `first` is ±F′(end) / (F(upper) − F(lower)). Differentiate its logarithm twice.
            log_slope = self.link.log_pdf_slope(ends) + (first[0] + first[1]) / weights
            log_curvature = self.link.log_pdf_curvature(ends) + (second[0] + second[1]) / weights
            third[:, rows] = second * log_slope + first * log_curvature
        return third

    def jacobian_product(self, intervals: Intervals, ends: Floats, step: Floats) -> Floats:
        """Return the Jacobian of these `ends` in the parameters, times `step`."""
        moves = self._linear(step)
        if not self.scale.shape[1]:
            return moves
        return moves * intervals.precision - ends * (self.scale @ step[self._scales])

    def transposed_jacobian_product(
        self, intervals: Intervals, by_ends: Floats, by_precision: Floats | None
    ) -> Floats:
        """Chain derivatives by the ends, and by the log precision, back to the parameters."""
        gradient = np.empty(self.size)
        if by_precision is not None:
            by_ends = by_ends * intervals.precision
            gradient[self._scales] = -(by_precision @ self.scale)
        by_cuts = [
            np.bincount(self._sides.ravel(), values.ravel(), self.n_cuts + 2)[1:-1]
            for values in (by_ends, *(by_ends * -column for column in self.nonproportional.T))
        ]
        gradient[self._cuts] = (by_cuts @ self.structure).ravel()
        gradient[self._slopes] = -((by_ends[0] + by_ends[1]) @ self.X)
        return gradient

    @property
    def has_scale(self) -> bool:
        return bool(self.scale.shape[1])

    def tightest_constraints(self, position: Floats) -> Floats:
        """Return for each pair of neighbouring cuts the linear form of its least gap in any row."""
        steps = np.diff(self.structure, axis=0)
        forms = np.zeros((len(steps), self.size))
        gammas = position[self._cuts].reshape(-1, steps.shape[1])[1:]
        for form, step in zip(forms, steps, strict=True):
            row = self.nonproportional[np.argmax(self.nonproportional @ (gammas @ step))]
            form[self._cuts] = np.outer(np.append(1, -row), step).ravel()
        return forms

    def _linear(self, position: Floats) -> Floats:
        cuts = np.zeros((1 + self.nonproportional.shape[1], self.n_cuts + 2))
        cuts[:, 1:-1] = position[self._cuts].reshape(len(cuts), -1) @ self.structure.T
        ends = cuts[0].take(self._sides)
        for column, own in zip(self.nonproportional.T, cuts[1:], strict=True):
            ends -= column * own.take(self._sides)
        ends -= self.X @ position[self._slopes]
        return ends
