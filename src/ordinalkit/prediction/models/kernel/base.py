"""What the kernel models share: f(x) = Σ β_i K(x_i, x), and the work a search does only once."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils import Tags, check_random_state

from ordinalkit.core.kernels import KERNELS, Kernel, dense, scale_gamma
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.prediction.models.base import ThresholdClassifier
from ordinalkit.prediction.models.rules import (
    MARGIN_DECISION,
    NUMBER,
    POSITIVE,
    Rule,
    either,
    one_of,
    whole,
)
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.graph.operations import kernel_product
from ordinalkit.solvers.kernel.low_rank import nystroem
from ordinalkit.solvers.rows import distinct_rows

_SHARED_VALUES = 10_000_000  # the largest matrix that is kept for later fits: 80 MB
_MOST_LINEAR_FEATURES = 2000  # with more, the linear kernel goes the way of the others
_FEW_ROWS = 5000  # with fewer, BLAS threads cost more than they gain

KERNEL_PARAMETERS = """kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"}, default="rbf"
        exp(−γ‖x − x′‖²), x·x′, (γ x·x′ + coef0)^degree or tanh(γ x·x′ + coef0).
    gamma : float, "scale" or "auto", default="scale"
        γ. "scale" is 1 / (n_features × the variance of X), and "auto" is 1 / n_features.
    degree : int, default=3
    coef0 : float, default=0
    n_components : int, optional
        Approximate the kernel from this many random rows (Nyström), in time and memory linear in
        the rows. By default the fit is exact.
    decision : {"auto", "threshold", "kappa", "qwk"}
        Cut the projection at the thresholds, or at ``decision_cuts_``, which are tuned for that
        kappa on held-out rows. "auto" follows the metric of a search, and is otherwise "threshold".
    random_state : int, RandomState or None
        Draws the rows for `n_components`. An exact fit draws nothing.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional"""


class DistinctRows(NamedTuple):
    """The distinct training rows: `number` in the caller's data, and each row's `group`."""

    X: Matrix
    number: Ints
    group: Ints
    by_number: Ints


class FeatureMap(NamedTuple):
    """Explicit features of the points. Weights w of `L` are coefficients ``mapping @ w``."""

    L: Floats
    landmarks: Ints | None = None
    mapping: Floats | None = None


class KernelModel(ThresholdClassifier):
    """A threshold model whose projection is a kernel expansion."""

    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    n_components: int | None
    random_state: Any

    _keeps_sparse = True
    path_is_reversible = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "C": POSITIVE,
        "kernel": one_of(*KERNELS),
        "gamma": either(POSITIVE, one_of("scale", "auto")),
        "degree": whole(1),
        "coef0": NUMBER,
        "decision": MARGIN_DECISION,
        "n_components": either(whole(1), one_of(None)),
    }

    def _fit(self, data: TrainingData) -> None:
        self.__dict__.pop("coef_", None)
        with single_blas_thread() if len(data) < _FEW_ROWS else nullcontext():
            points = data.fold.get(("points", self._merges_rows), lambda: self._points(data))
            self.gamma_ = self._gamma(data, points)
            features = data.path.get("features", lambda: self._explicit_features(points))
            self._solve(data, points, features)

    def _solve(self, data: TrainingData, points: DistinctRows, features: FeatureMap | None) -> None:
        """Call `_set_expansion` and `_set_thresholds`."""
        raise NotImplementedError

    @property
    def _merges_rows(self) -> bool:
        return self.kernel != "precomputed"

    @property
    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0)

    @property
    def _training_kernel(self) -> Kernel:
        return self._kernel

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, time: Any = None
    ) -> TrainingData:
        data = super()._training_data(X, y, sample_weight, groups, time)
        if self.kernel == "precomputed" and data.X.shape[1] != data.n_given:
            raise ValueError(
                "A precomputed kernel must be a square matrix, with a column for each training "
                f"row; got {data.X.shape[1]} columns for {data.n_given} rows."
            )
        return data

    def _gamma(self, data: TrainingData, points: DistinctRows) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto" or self.kernel in ("linear", "precomputed"):
            return 1 / data.X.shape[1]
        # From the merged rows, so that weights and repeats give the same value to the last bit.
        return data.fold.get(
            ("gamma", self._merges_rows),
            lambda: scale_gamma(points.X, np.bincount(points.group, data.weights)),
        )

    def _points(self, data: TrainingData) -> DistinctRows:
        if not self._merges_rows:
            each = np.arange(len(data))
            return DistinctRows(data.X, data.origin, each, each)
        first, group = distinct_rows(data.X)
        return DistinctRows(data.X[first], data.origin[first], group, np.argsort(first))

    def _explicit_features(self, points: DistinctRows) -> FeatureMap | None:
        """Return features whose products are the kernel, or stand in for it, if there are few."""
        n_rows, n_features = points.X.shape
        if self.kernel == "linear" and n_features <= min(n_rows, _MOST_LINEAR_FEATURES):
            return FeatureMap(dense(points.X))
        if self.n_components is None or self.n_components >= n_rows:
            return None
        if self.kernel == "precomputed":
            raise ValueError("n_components needs the features. Leave it out, or name the kernel.")
        rng = check_random_state(self.random_state)
        landmarks = rng.choice(n_rows, self.n_components, replace=False)
        return FeatureMap(*nystroem(self._training_kernel, points.X, landmarks))

    def _kernel_matrix(
        self, X: Matrix, points: DistinctRows, data: TrainingData, part: str
    ) -> Floats:
        """Return a new matrix of the kernel between `X`, a `part` of the fold, and the points."""
        if self.kernel == "precomputed":
            return np.ascontiguousarray(dense(X[:, points.number]))
        kernel = self._training_kernel
        if X.shape[0] * len(points.number) > _SHARED_VALUES:
            matrix = np.empty((X.shape[0], len(points.number)))
            for rows, block in kernel.blocks(X, points.X):
                matrix[rows] = block
            return matrix

        def base() -> Floats:
            values = kernel.base(X, points.X)
            if kernel.name == "rbf" and X is points.X:
                np.fill_diagonal(values, 0.0)
            return values

        key = ("base", part, kernel.name == "rbf", self._merges_rows)
        return kernel.from_base(data.fold.get(key, base))

    def _set_expansion(
        self, points: DistinctRows, features: FeatureMap | None, beta: Floats, coef: Floats
    ) -> None:
        """Keep f, from the points' coefficients `beta` or the explicit features' `coef`."""
        if features and features.mapping is not None:
            beta = np.zeros(len(points.number))
            beta[features.landmarks] = features.mapping @ coef
        support = points.by_number[beta[points.by_number] != 0]
        self.support_, self.dual_coef_ = points.number[support], beta[support]
        if self.kernel == "linear":
            self.coef_ = coef if features and features.mapping is None else beta @ points.X
        elif self.kernel != "precomputed":
            self.support_vectors_ = points.X[support]

    def _project(self, X: Matrix) -> Floats:
        if self.kernel == "linear":
            return X @ self.coef_
        if self.kernel == "precomputed":
            return X[:, self.support_] @ self.dual_coef_
        return kernel_product(self._kernel, X, self.support_vectors_, self.dual_coef_)

    def _validation_projection(self, X: Matrix, data: TrainingData) -> Floats:
        shared = self._shared_expansion(X, data)
        return self._project(X) if shared is None else shared

    def _shared_expansion(self, X: Matrix, data: TrainingData) -> Floats | None:
        """Return Σ β_i K(x_i, x) for held-out rows, if it pays to keep their kernel matrix."""
        points = data.fold.get(("points", self._merges_rows), lambda: self._points(data))
        small = X.shape[0] * len(points.number) <= _SHARED_VALUES
        if not small or self.kernel == "linear" or self.n_components is not None:
            return None
        matrix = data.path.get("held out", lambda: self._kernel_matrix(X, points, data, "held out"))
        beta = np.zeros(data.origin[-1] + 1)
        beta[self.support_] = self.dual_coef_
        return np.dot(matrix, beta[points.number])  # @ would hold the GIL for so few rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
