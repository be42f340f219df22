"""Binary SVMs for a search, which share one kernel matrix and warm-start from the last C.

They solve the problem of scikit-learn's SVC with our own solver. They are only ever scored: the
search's refit, which is the model that the caller keeps, has real SVCs.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from ordinalkit.core.kernels import Kernel
from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.models.meta.weighted_fits import merged_rows
from ordinalkit.prediction.models.rules import POSITIVE
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.hinge.pairs import INDEPENDENT, Pairs, ordinal_pairs
from ordinalkit.solvers.kernel.gram import Gram
from ordinalkit.solvers.kernel.low_rank import PivotedCholesky
from ordinalkit.solvers.rows import distinct_rows

_MOST_ROWS = 4_000  # a kernel matrix of 128 MB
_KEPT_VALUES = 25_000_000  # past 200 MB of matrices, further SVMs start afresh at each C
#: Where the decision values span fewer tolerances than this, libsvm stops far from the optimum. The
#: exact solution would then promise a score that the refit can't keep.
_RESOLVED = 30
_MOST_STEPS = 50_000_000


class SharedSVMs:
    """The SVMs of one fold and one kernel, each known by a key."""

    def __init__(self, data: TrainingData, kernel: Kernel) -> None:
        self._weights, self._fold, self._kernel = data.weights, data.fold, kernel
        self._points, self.group = data.fold.get("distinct rows", lambda: _distinct(data.X))
        self.matrix = kernel(self._points, self._points)
        self._paths: dict[Hashable, tuple[Ints, Pairs, Any]] = {}
        self._kept_values = 0
        self._last: tuple[Any, Floats] | None = None

    def fit(self, key: Hashable, svc: SVC, targets: Ints, costs: Floats) -> "SharedSVM":
        """Solve for `svc`'s C, on the rows whose cost is not 0. A key stands for the other two."""
        used, pairs, path = self._paths.get(key) or self._start(key, targets, costs)
        solution = path.solve(float(svc.C), svc.tol, _MOST_STEPS)
        beta = np.zeros(len(self._points))
        beta[used] = pairs.by_row(solution.dual)
        if np.ptp(np.dot(self.matrix, beta)) > _RESOLVED * svc.tol:
            return SharedSVM(self, beta, float(solution.thresholds[0]))
        return self._by_libsvm(key, svc, targets, costs)

    def _by_libsvm(self, key: Hashable, svc: SVC, targets: Ints, costs: Floats) -> "SharedSVM":
        """Solve just as the refit would, with the rows in the same order."""

        def merge() -> tuple[Ints, Floats]:
            rows = np.flatnonzero(costs)
            X = self._points[self.group[rows]]
            first, weights = merged_rows(X, targets[rows], costs[rows], self._weights[rows])
            return rows[first], weights

        rows, weights = self._fold.get(("merged", key), merge)
        points = self.group[rows]
        model = SVC(kernel="precomputed", C=svc.C, tol=svc.tol, shrinking=svc.shrinking)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(self.matrix[np.ix_(points, points)], targets[rows], weights * costs[rows])
        beta = np.bincount(points[model.support_], model.dual_coef_[0], len(self._points))
        return SharedSVM(self, beta.astype(float), -float(model.intercept_[0]))

    def _start(self, key: Hashable, targets: Ints, costs: Floats) -> tuple[Ints, Pairs, Any]:
        from ordinalkit.solvers.hinge.kernel_path import RegularisationPath

        rows = np.flatnonzero(costs)
        used, group = np.unique(self.group[rows], return_inverse=True)
        pairs = ordinal_pairs(group, targets[rows], (self._weights * costs)[rows], INDEPENDENT)
        whole = len(used) == len(self._points)
        matrix = self.matrix if whole else self.matrix[np.ix_(used, used)]
        gram = Gram(matrix, 0.0, may_be_indefinite=False)
        started = used, pairs, RegularisationPath(pairs, gram, PivotedCholesky(gram))
        if self._kept_values + matrix.size <= _KEPT_VALUES:
            self._paths[key] = started
            self._kept_values += matrix.size
        return started

    def kernel_of(self, X: Any) -> Floats:
        """Return the kernel between some rows and the fold's. The same rows come many times."""
        if self._last is None or self._last[0] is not X:
            self._last = X, self._kernel(_floats(X), self._points)
        return self._last[1]


class SharedSVM(NamedTuple):
    """One solution, which answers as a fitted SVC does."""

    family: SharedSVMs
    beta: Floats
    threshold: float

    def decision_function(self, X: Any) -> Floats:
        return np.dot(self.family.kernel_of(X), self.beta) - self.threshold

    def training_values(self, rows: Ints) -> Floats:
        """Return the decision values of some of the fold's own rows."""
        return np.dot(self.family.matrix[self.family.group[rows]], self.beta) - self.threshold


def shared_svms(template: Any, data: TrainingData) -> SharedSVMs | None:
    """Return what stands in for `template`, if that is a plain SVC with the RBF kernel."""
    if not (data.for_search and type(template) is SVC and len(data.ranks) <= _MOST_ROWS):
        return None
    plain = template.kernel == "rbf" and template.class_weight is None and template.max_iter == -1
    numbers = all(POSITIVE.allows(value) for value in (template.C, template.gamma, template.tol))
    if not (plain and numbers) or data.params or hasattr(template, "predict_proba"):
        return None
    kernel = Kernel("rbf", float(template.gamma), 0, 0.0)
    return data.path.get(("svms", kernel), lambda: SharedSVMs(data, kernel))


def _floats(X: Any) -> Floats:
    return np.ascontiguousarray(X, dtype=np.float64)


def _distinct(X: Any) -> tuple[Floats, Ints]:
    first, group = distinct_rows(X := _floats(X))
    return X[first], group
