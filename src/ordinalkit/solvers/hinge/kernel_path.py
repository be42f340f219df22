"""Solve the problem in `pairs` for a kernel matrix: by SMO, then interior points if it is slow."""

import numpy as np

from ordinalkit.solvers.hinge.interior import InteriorPoint
from ordinalkit.solvers.hinge.interior_systems import FeatureSystem, KernelSystem, NewtonSystem
from ordinalkit.solvers.hinge.pairs import Pairs, Solution
from ordinalkit.solvers.hinge.smo import SMO
from ordinalkit.solvers.kernel.gram import Gram
from ordinalkit.solvers.kernel.low_rank import PivotedCholesky

# The cost model, in nanoseconds. Only its ratios to the costs in `smo` matter.
_ITERATIONS = 16
_OVERHEAD = 7e4
_PER_PAIR = 15.0
_PER_FLOP = 0.03
_PATIENCE = 0.9  # SMO may spend this share of what the interior-point method would cost
_MU = 0.2  # about how far SMO's margins are from the optimum's when it hands over
_MAX_ITERATIONS = 100
_FACTOR_VALUES = 12_000_000  # a low-rank factor may take about 100 MB, or as much as the cache


class RegularisationPath:
    """The regularisation path of one kernel: each C is warm-started from the last."""

    def __init__(self, pairs: Pairs, gram: Gram, factor: PivotedCholesky) -> None:
        self._pairs, self._gram, self._factor = pairs, gram, factor
        self._smo = SMO(pairs, gram)
        self._needed_interior_point = False

    def solve(self, C: float, tol: float, max_iter: int) -> Solution:
        """Return the solution at `C`. `max_iter` bounds the steps of both methods together."""
        smo = self._smo
        smo.warm_start(C)
        patience = _PATIENCE / 3 if self._needed_interior_point else _PATIENCE
        self._needed_interior_point = False
        budget = self._iteration_cost(0) * _ITERATIONS * 1.5
        while not (converged := smo.run(tol, max_iter, patience * budget)):
            if smo.steps >= max_iter or smo.cost < patience * budget:
                break
            if (system := self._newton_system(C, budget)) is not None:
                self._needed_interior_point = True
                converged = self._interior_point_phase(system, tol, max_iter, budget)
                break
            budget *= 2
        return Solution(smo.dual, smo.kkt.thresholds(), smo.steps, converged, np.empty(0))

    def _iteration_cost(self, flops: float) -> float:
        return _OVERHEAD + _PER_PAIR * len(self._pairs) + _PER_FLOP * flops

    def _newton_system(self, C: float, budget: float) -> NewtonSystem | None:
        """Return the cheaper form of the Newton system, if the method is affordable with it."""
        gram, n = self._gram, len(self._gram)
        flops = (budget / _ITERATIONS - self._iteration_cost(0)) / _PER_FLOP
        whole = n**3 / 3 + 150 * n**2 if gram.capacity == n else np.inf
        # A factor of rank r costs n r² for the product, and about 100 n r for passes over memory.
        max_rank = int(np.sqrt(2500 + min(flops, whole) / n) - 50)
        max_rank = min(max_rank, max(_FACTOR_VALUES // n, gram.capacity // 2))
        size = C * float(np.linalg.norm(self._pairs.signed_weight))
        L = self._factor.within(self._smo.target_violation / size, max_rank)
        if L is not None:
            return FeatureSystem(L, gram.jitter, self._smo.largest_kernel)
        if whole <= flops and not self._factor.indefinite:
            return KernelSystem(gram.values, self._smo.largest_kernel)
        return None

    def _interior_point_phase(
        self, system: NewtonSystem, tol: float, max_iter: int, cost: float
    ) -> bool:
        """Run the interior-point method, and let SMO check its answer on the true kernel."""
        smo = self._smo
        system.start_at(self._pairs.by_row(smo.dual))
        theta = smo.kkt.thresholds()
        point = InteriorPoint(self._pairs, smo.C, system, theta, _MU, near=smo.target_violation)
        while point.n_iter < min(_MAX_ITERATIONS, max_iter - smo.steps) and point.iterate():
            if point.relative_gap < 1e-5 and point.rounding_bound < 4 * point.near:
                break
        smo.steps += point.n_iter
        if point.relative_gap < 1e-5:
            smo.set_dual(point.dual())
        if smo.run(tol, max_iter, smo.cost + cost):
            return True
        # Both methods have met the limits of double precision, and more steps would be in vain.
        return smo.run(tol, max_iter, smo.cost + 20 * cost, strict=False)
