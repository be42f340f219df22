"""Sequential minimal optimisation in rounds, each on a working set of the pairs.

Only the n-vector f is kept between rounds. A round takes the pairs that violate the optimality
conditions, which shrinks the problem as it nears its solution, and returns to Python within a
fraction of a second. Where the steps zigzag, a round goes to `conjugate` instead.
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


class Optimality:
    """The optimality conditions of a dual point, and the thresholds that they imply."""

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
        violation, count, spread = smo_loops.bracket(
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
        An estimate of the nanoseconds spent since `restart`, from counts alone, so that choices
        which rest on it are the same on every run.
    """

    def __init__(self, pairs: Pairs, gram: Gram) -> None:
        self.pairs, self.gram = pairs, gram
        self.optimality = Optimality(pairs)
        self.dual = np.zeros(len(pairs))
        self.f = np.zeros(pairs.n_rows)
        self.C = 0.0
        self._most = min(_WORKING_SET, len(pairs))
        if gram.capacity < len(gram):
            self._most = min(self._most, gram.capacity)
        # A round costs a pass over all the pairs, and a step one over the working set.
        self._least = min(self._most, 32 + int(5 * len(pairs) ** 0.5))
        padding = smo_loops.LANES * min(pairs.n_thresholds, self._most)
        self._scratch = np.empty(self._most * (self._most + padding))
        self.largest_kernel = float(np.abs(gram.diagonal).max())
        self._recent = np.zeros(len(pairs), dtype=bool)

    def restart(self, C: float) -> None:
        """Move to another C, and start from the last solution."""
        bound = C * self.pairs.signed_weight
        if self.C:
            # While the bounds hold most variables back, the solution grows with C. The dual
            # objective along the solution's own direction peaks at gain / norm.
            ratio, gain = C / self.C, self.dual @ self.pairs.target
            norm = self.dual @ (self.optimality.gradient + self.pairs.target)
            if ratio < 1 or gain > norm * ratio ** (1 / 8):
                self.f *= ratio
                self.dual = np.where(self.dual == self.bound, bound, self.dual * ratio)
        self.C, self.cost, self.steps = C, 0.0, 0
        self._zigzags = self._gave_up = False
        self.bound: Floats = bound

    def jump(self, dual: Floats) -> None:
        """Go on from another feasible point."""
        self.dual = dual
        self.f = self.gram.times(self.pairs.by_row(dual))

    def run(self, tol: float, most_steps: int, budget: float, *, strict: bool = True) -> bool:
        """Go on until optimal, and say so, or until `steps` or `cost` pass their limits.

        If `strict`, aim well below `tol`. At a large C, the error in f is many times the violation,
        and at a small C, f varies by less than the margin but still decides the classes.
        """
        least_spread = 0.01 * min(self.C * self.largest_kernel, 1.0)  # the optimum can be f = 0
        pairs, state = self.pairs, self.optimality
        while True:
            smo_loops.couple(self.dual, pairs.start, pairs.coupling, state.shift, state.ties)
            violation, members, spread = state.check(self.f, self.dual, self.bound)
            share = _STRICTNESS * min(max(spread, least_spread), 1.0) if strict else 1.0
            self.goal = max(share * tol, 1e-11)
            if violation <= self.goal or (violation < 1e-3 and violation <= self._rounding()):
                return True
            if self.steps >= most_steps or self.cost >= budget:
                return False
            members = self._working_set(members)
            if self._zigzags and not state.ties.any():
                self._conjugate(members, most_steps - self.steps)
            elif not self._descend(members, violation, most_steps - self.steps, budget - self.cost):
                # The violation is below what the loops' keys resolve.
                return violation <= 1e-9 * np.abs(state.limits).max()

    def _working_set(self, members: Ints) -> Ints:
        """Choose among the candidates, and have their kernel rows ready."""
        pairs, gram, state = self.pairs, self.gram, self.optimality
        if len(members) > self._least:
            count = smo_loops.narrow(
                members, self._least, self._most, self.dual, self.bound, state.gradient,
                pairs.threshold, pairs.coupling, state.ties, state.limits, self._recent,
            )  # fmt: skip
            members = members[:count]
        computed = gram.hold(pairs.row[members]) if gram.capacity < len(gram) else 0
        self.cost += 1e4 + 8 * len(pairs) + 3 * computed * len(gram)
        return members

    def _descend(self, members: Ints, violation: float, most_steps: int, budget: float) -> bool:
        """Take a round of steps, and say whether any was possible."""
        pairs, gram, state, size = self.pairs, self.gram, self.optimality, len(members)
        step_cost = 80 + size
        enough = (20 if self._gave_up else _ZIGZAG + 1) * size + 100
        steps, gathered = smo_loops.descend(
            members, gram.values, gram.slot, gram.diagonal, pairs.row, pairs.threshold,
            pairs.coupling, self.bound, state.gradient, state.ties, self.dual, self.f,
            self._scratch, max(0.9 * self.goal, _REDUCTION * violation),
            int(min(most_steps, max(budget, 0) / step_cost + 1, enough)),
        )  # fmt: skip
        self.steps += steps
        self.cost += steps * step_cost + gathered * (size + 0.3 * len(gram))
        if steps >= _ZIGZAG * size and not self._gave_up:
            values = self.dual[members]
            free = int(np.count_nonzero(values * (values - self.bound[members])))
            # Switch once these steps have cost as much as the other method is likely to.
            self._zigzags = free < 1.3 * _DIRECTIONS and self.cost >= 0.3 * size * free**2
        return steps > 0

    def _conjugate(self, members: Ints, most_steps: int) -> None:
        """Solve the working set by conjugate directions. After one failure, leave it to SMO."""
        pairs, gram, size = self.pairs, self.gram, len(members)
        rows, values = pairs.row[members], self.dual[members]
        steps, work, solved = conjugate.minimise(
            gram.values, gram.slot[rows], rows, pairs.threshold[members],
            pairs.coupling == PENALISED, self.bound[members], values,
            self.optimality.gradient[members], np.empty((min(_DIRECTIONS, size), 2 * size)),
            0.5 * self.goal, int(min(most_steps, 2 * size + 200)),
        )  # fmt: skip
        smo_loops.commit(members, values, gram.values, gram.slot, pairs.row, self.dual, self.f)
        self.steps += steps
        self.cost += 1e4 + 0.2 * work + 0.3 * size * len(gram)
        self._zigzags = solved and steps > 0
        self._gave_up = not self._zigzags

    def _rounding(self) -> float:
        """Return the size of the rounding error in f."""
        return 1e-15 * self.largest_kernel * float(np.abs(self.dual).sum())
