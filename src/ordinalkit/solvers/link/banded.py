"""The cumulative model with any number of levels, in time and memory linear in the rows.

A row touches two neighbouring thresholds, so their block T of the Hessian is tridiagonal. With the
slopes' block B and the border C between them, a Newton step solves T as a band and then the Schur
complement B − Cᵀ T⁻¹ C. The vector holds the thresholds, then the slopes of scaled columns.

Liu, Shepherd, Li and Harrell (2017), Modeling continuous response variables using ordinal
regression.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv, dpttrf, dpttrs

from ordinalkit.core.links import LINKS, Derivatives, Link
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link import newton
from ordinalkit.solvers.link.families import Cumulative
from ordinalkit.solvers.link.likelihood import weighted_gram
from ordinalkit.solvers.link.newton import Operator, Point
from ordinalkit.solvers.link.scaled_columns import ScaledColumns, independent_columns

_BLOCK_VALUES = 100_000
_COMPILED_VALUES = 10_000_000  # of the border, from which Numba is worth loading
_PILOT_ROWS, _PILOT_LEVELS = 20_000, 16


class Tridiagonal:
    """The LDLᵀ factors of a tridiagonal matrix. Raises LinAlgError unless it is definite."""

    def __init__(self, diagonal: Floats, off_diagonal: Floats) -> None:
        # SciPy's wrappers want a value beside the diagonal even for a matrix of one entry.
        self.pivots, self._multipliers, failed = dpttrf(
            diagonal, off_diagonal if len(off_diagonal) else [0.0]
        )
        if failed:
            raise np.linalg.LinAlgError("The thresholds' Hessian is not positive definite.")

    def solve(self, rhs: Floats) -> Floats:
        """Solve for a vector, or for each column of a matrix."""
        return dpttrs(self.pivots, self._multipliers, rhs)[0] if rhs.size else rhs.copy()

    def inverse_quadratic_form(self, coupling: sparse.csr_array, X: Floats) -> Floats:
        """Return Cᵀ T⁻¹ C for C = `coupling` X, of which only a block at a time is made."""
        if len(self.pivots) * X.shape[1] >= _COMPILED_VALUES:
            return self._compiled_quadratic_form(coupling, X)
        total, carry = np.zeros((X.shape[1], X.shape[1])), np.zeros(X.shape[1])
        multipliers = np.append(self._multipliers, 0.0)
        for rows in blocks(len(self.pivots), X.shape[1]) if X.shape[1] else ():
            border, pivots = np.asfortranarray(coupling[rows] @ X), self.pivots[rows]
            border[0] -= carry  # what eliminating the blocks before leaves in this one
            solved = dpttrs(pivots, multipliers[rows][: max(len(pivots) - 1, 1)], border)[0]
            total += border.T @ solved
            carry = multipliers[rows.start + len(pivots) - 1] * pivots[-1] * solved[-1]
        return total

    def _compiled_quadratic_form(self, coupling: sparse.csr_array, X: Floats) -> Floats:
        """The same. LAPACK takes the columns one by one, and each step waits for the last."""
        from ordinalkit.solvers.link.elimination import eliminate

        total, carry = np.zeros((X.shape[1], X.shape[1])), np.zeros(X.shape[1])
        multipliers = np.append(self._multipliers, 0.0)
        for rows in blocks(len(self.pivots), X.shape[1]):
            root = np.empty((len(self.pivots[rows]), X.shape[1]))
            entries = coupling.indptr[rows.start :], coupling.indices, coupling.data
            eliminate(*entries, X, multipliers[rows], self.pivots[rows], carry, root)
            total += root.T @ root
        return total


@dataclass(frozen=True, eq=False)
class BorderedBand(Operator):
    """The Hessian [[T, C], [Cᵀ, B]]. Its border C = `coupling` X is never made whole."""

    diagonal: Floats
    off_diagonal: Floats
    coupling: sparse.csc_array
    X: Floats
    corner: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        cuts, slopes = np.split(vector, [len(self.diagonal)])
        by_cut = self.diagonal * cuts + self.coupling @ (self.X @ slopes)
        by_cut[1:] += self.off_diagonal * cuts[:-1]
        by_cut[:-1] += self.off_diagonal * cuts[1:]
        return np.append(by_cut, (self.coupling.T @ cuts) @ self.X + self.corner @ slopes)

    def step(self, gradient: Floats, free: Array, metric: "Floats | Operator") -> Floats:
        assert isinstance(metric, BorderedBand)
        for damping in (0.0, *10.0 ** np.arange(-8, 30)):
            try:
                step = self._damped(damping, metric).solve(-gradient, free)
            except np.linalg.LinAlgError:
                continue
            # Levenberg-Marquardt damping, doubled since a barely definite matrix gives huge steps.
            return self._damped(2 * damping, metric).solve(-gradient, free) if damping else step
        return np.zeros_like(gradient)

    def solve(self, rhs: Floats, free: Array) -> Floats:
        """Solve for the `free` entries, among which are all the thresholds."""
        n_cuts, band = len(self.diagonal), Tridiagonal(self.diagonal, self.off_diagonal)
        solution, kept = np.zeros_like(rhs), free[n_cuts:]
        solution[:n_cuts] = band.solve(rhs[:n_cuts])
        if kept.any():
            schur = self.corner - band.inverse_quadratic_form(self.coupling.tocsr(), self.X)
            rest = rhs[n_cuts:] - (self.coupling.T @ solution[:n_cuts]) @ self.X
            _, slopes, failed = dposv(schur[np.ix_(kept, kept)], rest[kept])
            if failed:
                raise np.linalg.LinAlgError("The Schur complement is not positive definite.")
            solution[n_cuts:][kept] = slopes
            solution[:n_cuts] -= band.solve(self.coupling @ (self.X @ solution[n_cuts:]))
        return solution

    def _damped(self, factor: float, other: "BorderedBand") -> "BorderedBand":
        if factor == 0:
            return self
        return BorderedBand(
            self.diagonal + factor * other.diagonal,
            self.off_diagonal + factor * other.off_diagonal,
            self.coupling + factor * other.coupling,
            self.X,
            self.corner + factor * other.corner,
        )


class BandedLikelihood:
    """The objective −log-likelihood / Σ weights. Every rank up to the highest must have weight.

    Attributes
    ----------
    places : int array
        Where each given row lies in `X`, `ranks` and `shares`, which are sorted by rank.
    X : float array
        The columns less `centre`, over `spread`.
    """

    def __init__(
        self, X: Floats, ranks: Ints, weights: Floats, link: Link, offset: Floats | None = None
    ) -> None:
        self.link, order = link, np.argsort(ranks)
        self.ranks, self.total_weight = ranks[order], float(weights.sum())
        self.shares = weights[order] / self.total_weight
        self.offset = None if offset is None else offset[order]
        self.n_cuts = int(self.ranks[-1])
        self.size = self.n_cuts + X.shape[1]

        columns = ScaledColumns(X, weights, 1)
        self.centre, self.spread = columns.centre, columns.scale
        self.places = np.empty_like(order)
        self.places[order] = np.arange(len(order))
        self.X, self.gram = np.empty(X.shape), np.zeros((X.shape[1], X.shape[1]))
        for rows, block in columns.blocks():
            self.X[self.places[rows]] = block
            self.gram += weighted_gram(block, weights[rows] / self.total_weight, True)
        #: The parameters that the rows determine.
        self.free = np.ones(self.size, dtype=bool)
        if X.shape[1]:
            self.free[self.n_cuts :] = independent_columns(self.gram, columns.rounding)
        ends = np.column_stack((self.ranks - 1, self.ranks)).clip(0, self.n_cuts - 1)
        self._pattern = ends.ravel(), np.arange(0, ends.size + 1, 2)

    def __call__(self, position: Floats, link: Link | None = None) -> Point:
        """Evaluate the objective, under another `link` if one is given."""
        link, n_columns = link or self.link, np.size(self.X, 1)
        value, by_slope, corner = 0.0, np.zeros(n_columns), np.zeros((n_columns, n_columns))
        terms, cuts = np.empty((6, len(self.ranks))), self._padded(position)
        with np.errstate(all="ignore"):  # a trial step may cross two thresholds
            for rows in blocks(len(self.X), n_columns):
                terms[:, rows] = self._derivatives(link, cuts, position[self.n_cuts :], rows)
                terms[:, rows] *= self.shares[rows]
                row, block = Derivatives(*terms[:, rows]), self.X[rows]
                value += float(row.loss.sum())
                if not value < np.inf:
                    return Point(position, np.inf, position, corner)
                by_slope -= (row.lower + row.upper) @ block
                curvature = (row.lower_lower + row.lower_upper) + (
                    row.upper_upper + row.lower_upper
                )
                corner += weighted_gram(block, curvature, link.convex)
        row = Derivatives(*terms)
        hessian = BorderedBand(
            self._by_cut(row.lower_lower, row.upper_upper),
            np.asarray(np.bincount(self.ranks, row.lower_upper), dtype=float)[1:-1],
            self._at_ends(-row.lower_lower - row.lower_upper, -row.upper_upper - row.lower_upper),
            self.X,
            corner,
        )
        gradient = np.append(self._by_cut(row.lower, row.upper), by_slope)
        return Point(position, value, gradient, hessian)

    def maximise(self, tol: float, max_iter: int) -> newton.Result:
        """Find the best parameters by Newton's method. Aliased slopes stay 0."""
        position = self._pilot_start(max_iter) if len(self.ranks) > 2 * _PILOT_ROWS else None
        start = None if position is None else self(position)
        if start is None or not start.value < np.inf:
            start = self(self._start(self.link))
        if not start.value < np.inf:
            return newton.Result(start, 0, "stopped")
        logit = LINKS["logit"]
        metric = start.hessian if self.link.convex else self(self._start(logit), logit).hessian
        return self._minimise(start, self.free, metric, tol, max_iter)

    def maximise_from(
        self, position: Floats, free: Array, tol: float, max_iter: int
    ) -> newton.Result:
        """Find the best of the `free` parameters, with the others held as in `position`."""
        logit = LINKS["logit"]
        metric = self(self._start(logit), logit).hessian
        return self._minimise(self(position), free, metric, tol, max_iter)

    def _minimise(
        self, start: Point, free: Array, metric: Floats | Operator, tol: float, max_iter: int
    ) -> newton.Result:
        return newton.minimise(
            self,
            start,
            free=free,
            metric=metric,
            tol=tol,
            max_iter=max_iter,
            may_be_unbounded=True,
        )

    def row_scores(self, position: Floats) -> tuple[sparse.csr_array, Floats]:
        """Return the gradient of each row's log-likelihood, unweighted and in the given order.

        The first part is by the thresholds. The second, times the row's x, is by the slopes.
        """
        cuts = self._padded(position)
        with np.errstate(all="ignore"):
            row = self._derivatives(self.link, cuts, position[self.n_cuts :], slice(None))
        places = self.places
        return self._at_ends(-row.lower, -row.upper).T[places], (row.lower + row.upper)[places]

    def _padded(self, position: Floats) -> Floats:
        return np.concatenate(([-np.inf], position[: self.n_cuts], [np.inf]))

    def _derivatives(self, link: Link, cuts: Floats, slopes: Floats, rows: slice) -> Derivatives:
        projection, ranks = self.X[rows] @ slopes, self.ranks[rows]
        if self.offset is not None:
            projection += self.offset[rows]
        return link.derivatives(cuts[ranks] - projection, cuts[ranks + 1] - projection)

    def _by_cut(self, lower: Floats, upper: Floats) -> Floats:
        """Sum the rows' values at the thresholds below and above them."""
        sums = np.bincount(self.ranks, upper)[:-1] + np.bincount(self.ranks, lower)[1:]
        return np.asarray(sums, dtype=float)

    def _at_ends(self, lower: Floats, upper: Floats) -> sparse.csc_array:
        """Return a column for each row, with its two values at its thresholds."""
        values = np.column_stack((lower, upper))
        values[self.ranks == 0, 0] = values[self.ranks == self.n_cuts, 1] = 0
        return sparse.csc_array((values.ravel(), *self._pattern), (self.n_cuts, len(self.ranks)))

    def _start(self, link: Link) -> Floats:
        """Return the thresholds of the levels' shares, with no slopes."""
        position, shares = np.zeros(self.size), np.bincount(self.ranks, self.shares)
        position[: self.n_cuts] = Cumulative().start(link, shares)
        if self.offset is not None:
            position[: self.n_cuts] += self.shares @ self.offset
        return position

    def _pilot_start(self, max_iter: int) -> Floats | None:
        """Take the slopes of a few rows in a few grades, and thresholds that keep the shares."""
        rows = slice(None, None, len(self.ranks) // _PILOT_ROWS)
        ranks, X = self.ranks[rows], self.X[rows]
        grades = np.searchsorted(ranks, ranks) * _PILOT_LEVELS // len(ranks)
        grades = np.unique(grades, return_inverse=True)[1]
        if grades[-1] == 0:
            return None
        offset = None if self.offset is None else self.offset[rows]
        pilot = BandedLikelihood(X, grades, self.shares[rows], self.link, offset)
        found = pilot.maximise(1e-4, max_iter)
        if found.status != "converged":
            return None
        slopes = found.point.position[pilot.n_cuts :] / pilot.spread * self.free[self.n_cuts :]
        projection = X @ slopes + (0 if offset is None else offset)

        # Both ends of the map are on the link's scale, where it is close to a straight line.
        marginal = Cumulative().start(self.link, np.bincount(self.ranks, self.shares))
        ends = marginal[0] + projection.min(), marginal[-1] + projection.max()
        low, high = np.arcsinh(ends)
        grid = np.sinh(np.linspace(low, high, 80))
        below = self.link.cdf(grid[:, None] - projection) @ self.shares[rows]
        reached = self.link.quantile(np.clip(below / self.shares[rows].sum(), 1e-15, 1 - 1e-15))
        return np.append(np.interp(marginal, reached, grid), slopes)


def blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Split rows into blocks that fit the processor's cache."""
    size = max(512, _BLOCK_VALUES // (n_columns + 4))
    return [slice(start, start + size) for start in range(0, n_rows, size)]
