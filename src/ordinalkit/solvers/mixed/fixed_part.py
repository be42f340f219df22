"""The rows of a mixed model: how the fixed parameters place them, and what each one then costs."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.links import LINKS, Derivatives, Falling
from ordinalkit.core.types import Floats, Ints

_BLOCK_ROWS = 8192  # a block's temporary arrays stay in the processor's cache
_OPEN = np.array([[-np.inf], [np.inf]])


class Ends(NamedTuple):
    """Each row's interval of the link's variable, before random effects. An open end is 0 here.

    `precision` is 1 / exp(s·ζ), by which the ends are already multiplied.
    """

    ends: Floats
    precision: Floats | float


class RowLosses(NamedTuple):
    """The rows' weighted losses ρ = −log(F(upper) − F(lower)) at `ends`, and their derivatives.

    Attributes
    ----------
    slopes : array of shape (2, n)
        The derivatives of ρ by the lower and the upper end.
    bends : array of shape (2, n)
        How the slopes change as both ends move together.
    coupling : array of shape (n,)
        The second derivative by the two ends.
    """

    ends: Floats
    loss: Floats
    slopes: Floats
    bends: Floats
    coupling: Floats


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

    def widened(self, position: Floats, factor: float) -> Floats:
        """Return the parameters of a latent variable that is `factor` times as wide."""
        return np.concatenate((position[: self._slopes.stop] * factor, position[self._scales]))

    def ends(self, position: Floats) -> Ends:
        """Place the rows."""
        ends = self._linear(position)
        if self.offset is not None:
            ends -= self.offset
        if not self.scale.shape[1]:
            return Ends(ends, 1.0)
        precision = np.exp(self.log_unit - self.scale @ position[self._scales])
        return Ends(ends * precision, precision)

    def terms(self, placed: Ends, shift: Floats) -> RowLosses:
        """Evaluate the rows, with the random effects' sum `shift` added to each latent value."""
        ends = placed.ends - shift * placed.precision
        terms = RowLosses(ends, *(np.empty(a.shape) for a in (shift, ends, ends, shift)))
        for rows in self._blocks:
            row = self.link.derivatives(*np.where(self._closed[:, rows], ends[:, rows], _OPEN))
            if self._weighted:
                row = Derivatives(*(values * self.weights[rows] for values in row))
            terms.loss[rows], terms.coupling[rows] = row.loss, row.lower_upper
            terms.slopes[0, rows], terms.slopes[1, rows] = row.lower, row.upper
            np.add(row.lower_lower, row.lower_upper, out=terms.bends[0, rows])
            np.add(row.upper_upper, row.lower_upper, out=terms.bends[1, rows])
        return terms

    def falling(self, ends: Floats) -> Falling:
        """Return `Link.falling` for the weighted rows at these `ends`."""
        fallen = self.link.falling(*np.where(self._closed, ends, _OPEN))

        def weighted(by: Floats) -> tuple[Floats, Floats]:
            growth, slopes = fallen(by)
            return growth * self.weights, slopes * self.weights

        return weighted if self._weighted else fallen

    def twists(self, terms: RowLosses) -> Floats:
        """Return how the `bends` change as both ends move together: the third derivatives."""
        twists = np.empty_like(terms.slopes)
        for rows in self._blocks:
            ends, slopes = terms.ends[:, rows] * self._closed[:, rows], terms.slopes[:, rows]
            bends, weights = terms.bends[:, rows], self.weights[rows]
            if self.link is LINKS["logit"]:  # there a bend is the density at its own end
                twists[:, rows] = bends * (2 / (1 + np.exp(ends)) - 1)
                continue
            # A slope is ±F′(end) / (F(upper) − F(lower)), so its logarithm moves at this rate.
            rate = self.link.log_pdf_slope(ends) + (slopes[0] + slopes[1]) / weights
            bend = self.link.log_pdf_bend(ends) + (bends[0] + bends[1]) / weights
            twists[:, rows] = bends * rate + slopes * bend
        return twists

    def push(self, placed: Ends, ends: Floats, step: Floats) -> Floats:
        """Return how far a small `step` in the parameters moves these `ends`."""
        moves = self._linear(step)
        if not self.scale.shape[1]:
            return moves
        return moves * placed.precision - ends * (self.scale @ step[self._scales])

    def pull(self, placed: Ends, by_ends: Floats, by_precision: Floats | None) -> Floats:
        """Carry derivatives by the ends, and by the precision's logarithm, to the parameters."""
        gradient = np.empty(self.size)
        if by_precision is not None:
            by_ends = by_ends * placed.precision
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

    def tightest_gaps(self, position: Floats) -> Floats:
        """Return for each pair of neighbouring cuts the linear form of its least gap in any row."""
        steps = np.diff(self.structure, axis=0)
        forms = np.zeros((len(steps), self.size))
        slopes = position[self._cuts].reshape(-1, steps.shape[1])[1:]
        for form, step in zip(forms, steps, strict=True):
            row = self.nonproportional[np.argmax(self.nonproportional @ (slopes @ step))]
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
