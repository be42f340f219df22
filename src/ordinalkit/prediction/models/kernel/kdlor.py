"""Kernel discriminant learning for ordinal regression."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from ordinalkit.core.kernels import row_blocks
from ordinalkit.core.types import Floats
from ordinalkit.prediction.models.kernel.base import (
    KERNEL_PARAMETERS,
    DistinctRows,
    FeatureMap,
    KernelModel,
)
from ordinalkit.prediction.models.rules import POSITIVE, Rule
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.kernel.discriminant import Discriminant, ShiftedKernelDiscriminant

#: From so many points, and so many for each class, it is quicker not to form the scatter matrix.
_MANY_POINTS, _MANY_POINTS_A_CLASS = 2_500, 300


class KDLOR(KernelModel):
    __doc__ = f"""Kernel discriminant learning for ordinal regression.

    It finds the f(x) = Σ β_i K(x_i, x) that minimises βᵀ(S + uI)β − Cρ, where S is the scatter
    within classes and ρ is the smallest step of f between the means of neighbouring classes. Each
    threshold lies midway between two means. The fit is direct, with no iterations. A row of weight
    w counts as w copies, in the ridge too.

    Sun, Li, Wu, Zhang and Li (2010), "Kernel discriminant learning for ordinal regression", IEEE
    Transactions on Knowledge and Data Engineering 22.

    Parameters
    ----------
    C : float, default=1
        It rescales f and the thresholds, and changes no prediction.
    u : float, default=0.01
        The ridge. Larger values give a smoother f.
    {KERNEL_PARAMETERS}

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_levels - 1,)
    dual_coef_, support_ : ndarray
        The β_i, and their rows' numbers in the training data. Identical rows share one.
    gamma_ : float
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.
    """

    path_parameters = ("u", "C")
    _rules: ClassVar[Mapping[str, Rule]] = {**KernelModel._rules, "u": POSITIVE}

    def __init__(
        self,
        *,
        C: float = 1.0,
        u: float = 0.01,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        n_components: int | None = None,
        decision: str = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.C = C
        self.u = u
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.decision = decision
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _solve(self, data: TrainingData, points: DistinctRows, features: FeatureMap | None) -> None:
        discriminant, root = data.path.get(
            "discriminant", lambda: self._discriminant(data, points, features)
        )
        direction, cuts = data.path.get(("u", self.u), lambda: discriminant.direction(self.u))
        direction = self.C * direction
        beta: Any
        if features is None:
            beta, coef = root * direction, np.empty(0)
        else:
            beta, coef = np.empty(0), root @ direction
            if features.mapping is None:  # the linear kernel: β = W X v, where Xᵀ W X v = coef
                v = np.linalg.lstsq(root.T, direction, rcond=1e-7)[0]
                beta = np.bincount(points.group, data.weights) * (features.L @ v)
        self._set_expansion(points, features, beta, coef)
        self._set_thresholds(self.C * cuts)

    def _discriminant(
        self, data: TrainingData, points: DistinctRows, features: FeatureMap | None
    ) -> tuple[Discriminant | ShiftedKernelDiscriminant, Floats]:
        """Return the discriminant of features whose products are K W K, for the weights W.

        The second value turns its direction into coefficients: √W for the kernel's own columns, or
        a matrix root of Lᵀ W L for explicit features L.
        """
        cells = points.group * data.n_classes + data.ranks
        weights = np.bincount(cells, data.weights, len(points.number) * data.n_classes)
        by_class: Any = weights.reshape(-1, data.n_classes)
        by_point = by_class.sum(axis=1)
        if features is None:
            _check_memory(len(by_point))
            root = np.sqrt(by_point)
            columns = self._kernel_matrix(points.X, points, data, "training")
            columns *= root
            is_large = len(root) >= max(_MANY_POINTS, _MANY_POINTS_A_CLASS * data.n_classes)
            # A search reuses the scatter matrix for every ridge.
            if is_large and self.kernel == "rbf" and not data.for_search:
                columns *= root[:, None]
                return ShiftedKernelDiscriminant(columns, by_class), root
            return Discriminant(columns, by_class), root
        L = features.L
        moments = sum((L[rows].T * by_point[rows]) @ L[rows] for rows in row_blocks(*L.shape))
        values, vectors = np.linalg.eigh(moments)
        root = vectors * np.sqrt(np.maximum(values, 0))
        return Discriminant(L @ root, by_class), root

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def _check_memory(n_rows: int) -> None:
    needed = 2 * 8 * n_rows**2
    if hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    else:  # Windows
        installed = 16 * 2**30
    if needed > 0.8 * installed:
        raise ValueError(
            f"An exact KDLOR on {n_rows:,} distinct rows needs {needed / 2**30:,.0f} GB of memory, "
            "which is more than this machine can spare. Set n_components=500, which takes time "
            "and memory linear in the rows."
        )
