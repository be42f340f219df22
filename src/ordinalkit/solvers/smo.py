"""Sequential minimal optimisation in rounds, each on a working set of the pairs.

Only the n-vector f is kept between rounds. A round takes the pairs that violate the optimality
conditions, which shrinks the problem as it nears its solution, and returns to Python within a
fraction of a second.
"""

import numpy as np

from ordinalkit._types import Floats, Ints
from ordinalkit.solvers import smo_loops
from ordinalkit.solvers.gram import Gram
from ordinalkit.solvers.pairs import Pairs

_WORKING_SET = 1024
_STRICTNESS = 0.2
_REDUCTION = 0.1  # a round ends when it has cut the violation to this share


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
        self._size = min(_WORKING_SET, len(pairs))
        if gram.capacity < len(gram):
            self._size = min(self._size, gram.capacity)
        self._scratch = np.empty(self._size**2)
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
            if ratio < 1 or gain > norm * ratio ** (1 / 3):
                self.f *= ratio
                self.dual = np.where(self.dual == self.bound, bound, self.dual * ratio)
        self.C, self.cost, self.steps = C, 0.0, 0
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
        pairs, gram, state = self.pairs, self.gram, self.optimality
        while True:
            smo_loops.couple(self.dual, pairs.start, pairs.coupling, state.shift, state.ties)
            violation, members, spread = state.check(self.f, self.dual, self.bound)
            share = _STRICTNESS * min(max(spread, least_spread), 1.0) if strict else 1.0
            self.goal = max(share * tol, 1e-11)
            if violation <= self.goal or (violation < 1e-3 and violation <= self._rounding()):
                return True
            if self.steps >= most_steps or self.cost >= budget:
                return False
            if len(members) > self._size:
                members = self._most_violating(members)
            computed = gram.hold(pairs.row[members]) if gram.capacity < len(gram) else 0
            step_cost = 80 + 1.0 * len(members)
            affordable = (min(budget - self.cost, 5e7)) / step_cost + 1
            steps, gathered = smo_loops.descend(
                members, gram.values, gram.slot, gram.diagonal, pairs.row, pairs.threshold,
                pairs.coupling, self.bound, state.gradient, state.ties, self.dual, self.f,
                self._scratch, max(0.9 * self.goal, _REDUCTION * violation),
                int(min(most_steps - self.steps, affordable, 20 * len(members) + 500)),
            )  # fmt: skip
            if steps == 0:  # the violation is below what the loops' keys resolve
                return violation <= 1e-9 * np.abs(state.limits).max()
            self.steps += steps
            self.cost += (
                1e4
                + 3 * len(pairs)
                + steps * step_cost
                + gathered * (len(members) + 0.3 * len(gram))
                + 3 * computed * len(gram)
            )

    def _rounding(self) -> float:
        """Return the size of the rounding error in f."""
        return 1e-15 * self.largest_kernel * float(np.abs(self.dual).sum())

    def _most_violating(self, candidates: Ints) -> Ints:
        """Take equal numbers of the worst from each side of each threshold."""
        state, dual, bound = self.optimality, self.dual[candidates], self.bound[candidates]
        gradient = state.gradient[candidates]
        edges = np.searchsorted(candidates, self.pairs.start)
        rising = np.where(dual < np.maximum(bound, 0), gradient, np.inf)
        falling = np.where(dual > np.minimum(bound, 0), -gradient, np.inf)
        worst_first = np.argsort(state.limits[1] - state.limits[0])
        chosen = np.zeros(len(candidates), dtype=bool)
        # Free pairs of the last round stay, or the rounds would undo each other's work.
        stay = np.flatnonzero(self._recent[candidates] & (dual != 0) & (dual != bound))
        chosen[stay[:: 1 + 2 * len(stay) // self._size]] = True
        room = self._size - int(chosen.sum())
        quota = max(1, room // (2 * len(worst_first)))
        for k in worst_first[: room // (2 * quota)]:
            for side in (rising, falling):
                values = side[edges[k] : edges[k + 1]]
                best = np.argpartition(values, quota)[:quota] if quota < len(values) else ...
                chosen[edges[k] : edges[k + 1]][best] = True
        members = candidates[chosen]
        self._recent[:] = False
        self._recent[members] = True
        return members
