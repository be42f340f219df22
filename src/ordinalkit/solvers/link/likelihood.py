"""The likelihood of a cumulative link model, with its gradient and Hessian, in one pass.

The parameters act on centred and scaled columns. For K = Q − 1 thresholds, m non-proportional
columns and d columns in all, they lie in one vector: K thresholds, then K slopes for each
non-proportional column, then d shared slopes. A non-proportional column's shared slope stays 0.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ordinalkit.core.links import LINKS, Derivatives, Link
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.solvers.link.families import Cumulative
from ordinalkit.solvers.link.newton import HessianProducts, Operator, Point
from ordinalkit.solvers.link.scaled_columns import ScaledColumns

#: Above this many parameters the Hessian is never formed.
MAX_HESSIAN_SIZE = 2000


class LinkLikelihood:
    """The objective (−log-likelihood + α/2 ‖β‖²) / Σ weights.

    A non-proportional column's part of ‖β‖² is the mean of its squared slopes.
    """

    #: Whether each row's cuts must rise, and the number of scale parameters that end the vector.
    needs_order, n_scale = True, 0

    def __init__(
        self,
        X: Matrix,
        ranks: Ints,
        weights: Floats,
        n_classes: int,
        *,
        link: Link,
        alpha: float,
        nonproportional: Ints,
    ) -> None:
        self.link, self.alpha, self.nonproportional = link, alpha, nonproportional
        self.ranks, self.n_classes, self.n_cuts = ranks, n_classes, n_classes - 1
        #: The thresholds are this matrix times their parameters.
        self.basis: Floats = np.eye(self.n_cuts)
        self.total_weight = float(weights.sum())
        self.shares = weights / self.total_weight
        self.n_cut_parameters = self.n_cuts * (1 + len(nonproportional))
        self.size = self.n_cut_parameters + X.shape[1]
        self.has_hessian = self.size <= MAX_HESSIAN_SIZE or X.shape[1] < self.n_cuts
        if len(nonproportional) and self.size > MAX_HESSIAN_SIZE:
            raise ValueError(
                f"With these nonproportional columns the model has {self.size} parameters, and "
                f"the limit is {MAX_HESSIAN_SIZE}. Name fewer columns, or merge levels."
            )
        self.design = ScaledColumns(X, weights, n_classes + 1)
        #: What each row's cuts are linear in, if that is more than a constant.
        self.cut_features: Floats | None = None
        if len(nonproportional):
            columns = self.design.columns(nonproportional)
            self.cut_features = np.column_stack((np.ones(len(ranks)), -columns))

        ridge = alpha / self.total_weight / self.design.scale**2
        own = np.repeat(ridge[nonproportional] / self.n_cuts, self.n_cuts)
        self.ridge = np.concatenate((np.zeros(self.n_cuts), own, ridge))

    def start(self, link: Link) -> Floats:
        """Return the best parameters that use no column: the thresholds of the frequencies."""
        position = np.zeros(self.size)
        position[: self.n_cuts] = Cumulative().start(link, np.bincount(self.ranks, self.shares))
        return position

    def metric(self, start: Point) -> Floats | Operator:
        """Return a Hessian that is singular in just the directions that change no cut."""
        if self.link.convex:
            return start.hessian
        return self(self.start(LINKS["logit"]), LINKS["logit"]).hessian

    def log_likelihood(self, point: Point) -> float:
        """Return the log-likelihood at a point of this objective."""
        return -self.total_weight * float(point.value - self.ridge @ point.position**2 / 2)

    def __call__(self, position: Floats, link: Link | None = None) -> Point:
        """Evaluate the objective, under another `link` if one is given."""
        link = link or self.link
        value = float(self.ridge @ position**2) / 2
        gradient = self.ridge * position
        hessian = np.diag(self.ridge) if self.has_hessian else np.empty((0, 0))
        curvatures = np.empty((3, 0 if self.has_hessian else len(self.ranks)))
        with np.errstate(all="ignore"):  # a trial step may cross two thresholds
            for rows, block, lower, upper in self._ends(position, np.inf):
                terms = np.array(link.derivatives(lower, upper))
                terms *= self.shares[rows]
                row = Derivatives(*terms)
                value += float(row.loss.sum())
                if not value < np.inf:
                    return Point(position, np.inf, gradient, hessian)
                self._add_gradient(gradient, rows, block, row.lower, row.upper)
                if self.has_hessian:
                    self._add_hessian(hessian, rows, block, row, link.convex)
                else:
                    curvatures[:, rows] = terms[3:]
        return Point(
            position,
            value,
            gradient,
            hessian if self.has_hessian else self._hessian_operator(*curvatures),
        )

    def _ends(self, position: Floats, far: float) -> Iterator[tuple[slice, Matrix, Floats, Floats]]:
        """Yield each block with θ_{y−1} − f and θ_y − f. The outermost thresholds are ±`far`."""
        cuts = np.zeros((1 + len(self.nonproportional), self.n_classes + 1))
        cuts[:, 1:-1] = position[: self.n_cut_parameters].reshape(-1, self.n_cuts)
        cuts[0, 0], cuts[0, -1] = -far, far
        for rows, block in self.design.blocks():
            ranks = self.ranks[rows]
            projection = block @ position[self.n_cut_parameters :]
            lower, upper = cuts[0][ranks] - projection, cuts[0, 1:][ranks] - projection
            if self.cut_features is not None:
                features = self.cut_features[rows, 1:]
                lower += np.einsum("ij,ji->i", features, cuts[1:, ranks])
                upper += np.einsum("ij,ji->i", features, cuts[1:, ranks + 1])
            yield rows, block, lower, upper

    def _class_sums(self, rows: slice, values: Floats) -> Floats:
        """Sum `values` times each cut feature within each class, to the shape (1 + m, Q)."""
        ranks = self.ranks[rows]
        if self.cut_features is None:
            return np.asarray(np.bincount(ranks, values, self.n_classes), dtype=float)[None]
        spread = np.zeros((len(ranks), self.n_classes))
        spread[np.arange(len(ranks)), ranks] = values
        return self.cut_features[rows].T @ spread

    def _add_gradient(
        self, gradient: Floats, rows: slice, block: Matrix, lower: Floats, upper: Floats
    ) -> None:
        """Apply the chain rule from derivatives by the rows' two ends to the parameters."""
        by_cut = self._class_sums(rows, upper)[:, :-1] + self._class_sums(rows, lower)[:, 1:]
        gradient[: self.n_cut_parameters] += by_cut.ravel()
        gradient[self.n_cut_parameters :] -= (lower + upper) @ block

    def _add_hessian(
        self, hessian: Floats, rows: slice, block: Matrix, row: Derivatives, convex: bool
    ) -> None:
        n_cuts, split, ranks = self.n_cuts, self.n_cut_parameters, self.ranks[rows]
        by_lower, by_upper = row.lower_lower + row.lower_upper, row.upper_upper + row.lower_upper
        hessian[split:, split:] += weighted_gram(block, by_lower + by_upper, convex)

        mixed = np.zeros((self.n_classes + 1, len(ranks)))
        each = np.arange(len(ranks))
        mixed[ranks, each], mixed[ranks + 1, each] = by_lower, by_upper
        places = np.arange(split).reshape(-1, n_cuts)
        for feature, own in enumerate(places):
            curvatures: tuple[Floats, ...] = (mixed[1:-1], *row[3:])
            if self.cut_features is not None:
                curvatures = tuple(
                    curvature * self.cut_features[rows, feature] for curvature in curvatures
                )
            cross = curvatures[0] @ block
            hessian[own[0] : own[-1] + 1, split:] -= cross
            hessian[split:, own[0] : own[-1] + 1] -= cross.T
            # A row touches two neighbouring cuts, so each block among the cuts is tridiagonal.
            lower, upper, both = (self._class_sums(rows, curvature) for curvature in curvatures[1:])
            hessian[own, places] += upper[:, :-1] + lower[:, 1:]
            hessian[own[:-1], places[:, 1:]] += both[:, 1:-1]
            hessian[own[1:], places[:, :-1]] += both[:, 1:-1]

    def _hessian_operator(
        self, lower_lower: Floats, upper_upper: Floats, lower_upper: Floats
    ) -> Operator:
        def product(vector: Floats) -> Floats:
            result = self.ridge * vector
            for rows, block, lower, upper in self._ends(vector, 0.0):
                by_lower = lower_lower[rows] * lower + lower_upper[rows] * upper
                by_upper = lower_upper[rows] * lower + upper_upper[rows] * upper
                self._add_gradient(result, rows, block, by_lower, by_upper)
            return result

        # Every scaled column has a mean square of 1, so their diagonal entries are much alike.
        typical = np.abs(lower_lower + upper_upper + 2 * lower_upper).sum()
        diagonal = np.full(self.size, typical)
        diagonal[: self.n_cuts] = (
            np.bincount(self.ranks, np.abs(upper_upper))[:-1]
            + np.bincount(self.ranks, np.abs(lower_lower))[1:]
        )
        return HessianProducts(product, np.maximum(diagonal + self.ridge, 1e-100))


def weighted_gram(block: Matrix, weights: Floats, non_negative: bool) -> Floats:
    """Return Xᵀ diag(weights) X."""
    if sparse.issparse(block):
        return (block.T @ block.multiply(weights[:, None]).tocsr()).toarray()
    if not non_negative:
        return block.T @ (block * weights[:, None])
    rooted = block * np.sqrt(np.maximum(weights, 0))[:, None]
    return rooted.T @ rooted  # NumPy sees the symmetry, and does half the work
