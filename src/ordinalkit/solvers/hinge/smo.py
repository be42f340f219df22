"""Sequential minimal optimisation (SMO) by decomposition, with shrinking.

Only the n-vector f is kept between rounds. A round's working set is drawn from the pairs that
violate the Karush-Kuhn-Tucker (KKT) conditions, which shrinks the problem near its solution. Each
round returns to Python within a fraction of a second. Where the steps zigzag, a round goes to
`conjugate` instead.

Fan, Chen and Lin (2005), "Working set selection using second order information for training support
vector machines"; Chu and Keerthi (2007), "Support vector ordinal regression".
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.hinge import conjugate, smo_loops
from ordinalkit.solvers.hinge.pairs import PENALISED, Pairs
from ordinalkit.solvers.kernel.gram import Gram

_WORKING_SET = 1024
_STRICTNESS = 0.2
_REDUCTION = 0.1  # a round ends when it has cut the violation to this share
_ZIGZAG = 3  # steps for each member of a working set, from which conjugate directions may pay
_DIRECTIONS = 256


class KKTConditions:
    """The KKT conditions of a dual point, and the thresholds that they imply."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.shift = np.zeros(pairs.n_thresholds)
        self.ties = np.zeros(pairs.n_thresholds - 1)
        self.gradient = np.empty(len(pairs))
        self.limits = np.empty((2, pairs.n_thresholds))
        self._candidates = np.empty(len(pairs), dtype=np.intp)

    def check(self, f: Floats, dual: Floats, bound: Floats) -> tuple[float, Ints, float]:
        """Return the largest violation, the pairs that may have to move, and the spread of `f`."""
        pairs = self.pairs
        violation, count, spread = smo_loops.check_kkt(
            f, dual, bound, pairs.row, pairs.target, pairs.start, pairs.coupling,
            self.shift, self.ties, self.gradient, self.limits, self._candidates,
        )  # fmt: skip
        return violation, self._candidates[:count], spread

    def thresholds(self) -> Floats:
        """Return the middle of each threshold's interval, as of the last check."""
        return np.maximum.accumulate((self.limits[0] + self.limits[1]) / 2 - self.shift)


class SMO:
    """A dual point that moves towards the optimum.

    Attributes
    ----------
    cost : float
        An estimate of the nanoseconds spent since `warm_start`, from counts alone, so that choices
        which rest on it are the same on every run.
    """

    def __init__(self, pairs: Pairs, gram: Gram) -> None:
        self.pairs, self.gram = pairs, gram
        self.kkt = KKTConditions(pairs)
        self.dual = np.zeros(len(pairs))
        self.f = np.zeros(pairs.n_rows)
        self.C = 0.0
        self._max_size = min(_WORKING_SET, len(pairs))
        if gram.capacity < len(gram):
            self._max_size = min(self._max_size, gram.capacity)
        # A round costs a pass over all the pairs, and a step one over the working set.
        self._min_size = min(self._max_size, 32 + int(5 * len(pairs) ** 0.5))
        padding = smo_loops.LANES * min(pairs.n_thresholds, self._max_size)
        self._scratch = np.empty(self._max_size * (self._max_size + padding))
        self.largest_kernel = float(np.abs(gram.diagonal).max())
        self._recent = np.zeros(len(pairs), dtype=bool)

    def warm_start(self, C: float) -> None:
        """Move to another C, and start from the last solution."""
        bound = C * self.pairs.signed_weight
        if self.C:
            # While the bounds hold most variables back, the solution grows with C. The dual
            # objective along the solution's own direction peaks at gain / norm.
            ratio, gain = C / self.C, self.dual @ self.pairs.target
            norm = self.dual @ (self.kkt.gradient + self.pairs.target)
            if ratio < 1 or gain > norm * ratio ** (1 / 8):
                self.f *= ratio
                self.dual = np.where(self.dual == self.bound, bound, self.dual * ratio)
        self.C, self.cost, self.steps = C, 0.0, 0
        self._zigzags = self._conjugate_failed = False
        self.bound: Floats = bound

    def set_dual(self, dual: Floats) -> None:
        """Go on from another feasible point."""
        self.dual = dual
        self.f = self.gram.times(self.pairs.by_row(dual))

    def run(self, tol: float, max_steps: int, budget: float, *, strict: bool = True) -> bool:
        """Go on until optimal, and say so, or until `steps` or `cost` pass their limits.

        If `strict`, aim well below `tol`. At a large C, the error in f is many times the violation,
        and at a small C, f varies by less than the margin but still decides the classes.
        """
        least_spread = 0.01 * min(self.C * self.largest_kernel, 1.0)  # the optimum can be f = 0
        pairs, state = self.pairs, self.kkt
        while True:
            smo_loops.coupling_terms(
                self.dual, pairs.start, pairs.coupling, state.shift, state.ties
            )
            violation, working_set, spread = state.check(self.f, self.dual, self.bound)
            share = _STRICTNESS * min(max(spread, least_spread), 1.0) if strict else 1.0
            self.target_violation = max(share * tol, 1e-11)
            if violation <= self.target_violation or (
                violation < 1e-3 and violation <= self._rounding_error()
            ):
                return True
            if self.steps >= max_steps or self.cost >= budget:
                return False
            working_set = self._select_working_set(working_set)
            if self._zigzags and not state.ties.any():
                self._conjugate_round(working_set, max_steps - self.steps)
            elif not self._smo_round(
                working_set, violation, max_steps - self.steps, budget - self.cost
            ):
                # The violation is below what the loops' keys resolve.
                return violation <= 1e-9 * np.abs(state.limits).max()

    def _select_working_set(self, working_set: Ints) -> Ints:
        """Choose among the candidates, and have their kernel rows ready."""
        pairs, gram, state = self.pairs, self.gram, self.kkt
        if len(working_set) > self._min_size:
            count = smo_loops.select_working_set(
                working_set, self._min_size, self._max_size, self.dual, self.bound, state.gradient,
                pairs.threshold, pairs.coupling, state.ties, state.limits, self._recent,
            )  # fmt: skip
            working_set = working_set[:count]
        computed = gram.hold(pairs.row[working_set]) if gram.capacity < len(gram) else 0
        self.cost += 1e4 + 8 * len(pairs) + 3 * computed * len(gram)
        return working_set

    def _smo_round(
        self, working_set: Ints, violation: float, max_steps: int, budget: float
    ) -> bool:
        """Take a round of steps, and say whether any was possible."""
        pairs, gram, state, size = self.pairs, self.gram, self.kkt, len(working_set)
        step_cost = 80 + size
        enough = (20 if self._conjugate_failed else _ZIGZAG + 1) * size + 100
        steps, gathered = smo_loops.solve_working_set(
            working_set, gram.values, gram.slot, gram.diagonal, pairs.row, pairs.threshold,
            pairs.coupling, self.bound, state.gradient, state.ties, self.dual, self.f,
            self._scratch, max(0.9 * self.target_violation, _REDUCTION * violation),
            int(min(max_steps, max(budget, 0) / step_cost + 1, enough)),
        )  # fmt: skip
        self.steps += steps
        self.cost += steps * step_cost + gathered * (size + 0.3 * len(gram))
        if steps >= _ZIGZAG * size and not self._conjugate_failed:
            values = self.dual[working_set]
            free = int(np.count_nonzero(values * (values - self.bound[working_set])))
            # Switch once these steps have cost as much as the other method is likely to.
            self._zigzags = free < 1.3 * _DIRECTIONS and self.cost >= 0.3 * size * free**2
        return steps > 0

    def _conjugate_round(self, working_set: Ints, max_steps: int) -> None:
        """Solve the working set by conjugate directions. After one failure, leave it to SMO."""
        pairs, gram, size = self.pairs, self.gram, len(working_set)
        rows, values = pairs.row[working_set], self.dual[working_set]
        steps, work, solved = conjugate.minimise(
            gram.values, gram.slot[rows], rows, pairs.threshold[working_set],
            pairs.coupling == PENALISED, self.bound[working_set], values,
            self.kkt.gradient[working_set], np.empty((min(_DIRECTIONS, size), 2 * size)),
            0.5 * self.target_violation, int(min(max_steps, 2 * size + 200)),
        )  # fmt: skip
        smo_loops.update_dual(
            working_set, values, gram.values, gram.slot, pairs.row, self.dual, self.f
        )
        self.steps += steps
        self.cost += 1e4 + 0.2 * work + 0.3 * size * len(gram)
        self._zigzags = solved and steps > 0
        self._conjugate_failed = not self._zigzags

    def _rounding_error(self) -> float:
        """Return the size of the rounding error in f."""
        return 1e-15 * self.largest_kernel * float(np.abs(self.dual).sum())
