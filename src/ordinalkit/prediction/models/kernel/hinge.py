"""What the models with a hinge loss share: the choice of solver, and the warm starts."""

from collections.abc import Callable, Hashable, Mapping
from typing import ClassVar

from ordinalkit.core.kernels import Kernel
from ordinalkit.core.types import Floats
from ordinalkit.prediction.models.kernel.base import DistinctRows, FeatureMap, KernelModel
from ordinalkit.prediction.models.rules import POSITIVE, Rule, whole
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.hinge.pairs import Pairs
from ordinalkit.solvers.kernel.gram import CachedGram, Gram
from ordinalkit.solvers.kernel.low_rank import PivotedCholesky

_MOST_ROWS = 100_000  # an exact fit on more needs a cache of at least `_FEWEST_CACHED` rows
_FEWEST_CACHED = 256

SOLVER_PARAMETERS = """tol : float, default=1e-3
        The largest violation of the optimality conditions that is accepted.
    max_iter : int, default=50_000_000
        A bound on SMO's steps and the interior-point iterations together.
    cache_size : float, default=200
        The megabytes that rows of the kernel matrix may take."""


class MarginModel(KernelModel):
    """A kernel model that solves the problem in `solvers.hinge.pairs`."""

    C: float
    tol: float
    max_iter: int
    cache_size: float

    _rules: ClassVar[Mapping[str, Rule]] = {
        **KernelModel._rules,
        "tol": POSITIVE,
        "max_iter": whole(1),
        "cache_size": POSITIVE,
    }

    @property
    def _training_kernel(self) -> Kernel:
        from ordinalkit.solvers.kernel.exponential import CompiledKernel

        return CompiledKernel(**vars(self._kernel))

    def _solve_pairs(
        self,
        data: TrainingData,
        points: DistinctRows,
        features: FeatureMap | None,
        key: Hashable,
        make_pairs: Callable[[], Pairs],
        jitter: float = 0.0,
    ) -> Floats:
        """Set the expansion and return the thresholds. `key` tells these pairs from others."""
        pairs = data.fold.get(("pairs", key, self._merges_rows), make_pairs)
        if features is None:
            from ordinalkit.solvers.hinge.kernel_path import RegularisationPath

            gram = data.path.get("gram", lambda: self._gram(data, points, jitter))
            factor = data.path.get("factor", lambda: PivotedCholesky(gram))
            path = data.path.get(("path", key), lambda: RegularisationPath(pairs, gram, factor))
            solution = path.solve(float(self.C), self.tol, self.max_iter)
        else:
            from ordinalkit.solvers.hinge.linear import solve_linear

            solution = solve_linear(pairs, features.L, self.C, jitter, self.tol, self.max_iter)
        self._set_expansion(points, features, pairs.by_row(solution.dual), solution.coef)
        self.n_iter_ = max(solution.n_iter, 1)
        if not solution.converged:
            self._warn_stopped_short("Scale the features, lower C, or raise max_iter or tol.")
        return solution.thresholds

    def _gram(self, data: TrainingData, points: DistinctRows, jitter: float) -> Gram:
        n_rows = len(points.number)
        capacity = int(self.cache_size * 2**20 / (8 * n_rows))
        if capacity >= n_rows or self.kernel == "precomputed":
            matrix = self._kernel_matrix(points.X, points, data, "training")
            return Gram(matrix, jitter, may_be_indefinite=self._kernel.may_be_indefinite)
        if n_rows > _MOST_ROWS and capacity < _FEWEST_CACHED:
            raise ValueError(
                f"An exact {type(self).__name__} on {n_rows:,} distinct rows needs more memory "
                f"than cache_size={self.cache_size:g} MB. Set n_components=500, which takes time "
                "and memory linear in the rows, or raise cache_size to "
                f"{_FEWEST_CACHED * 8 * n_rows // 2**20 + 1} and expect a long fit."
            )
        return CachedGram(self._training_kernel, points.X, jitter, min(max(capacity, 8), n_rows))
