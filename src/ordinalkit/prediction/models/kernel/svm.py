"""The support vector machines for ordered classes."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.utils import Tags

from ordinalkit.prediction.models.kernel.base import KERNEL_PARAMETERS, DistinctRows, FeatureMap
from ordinalkit.prediction.models.kernel.hinge import SOLVER_PARAMETERS, MarginModel
from ordinalkit.prediction.models.rules import NON_NEGATIVE, Rule
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.hinge.pairs import INDEPENDENT, ORDERED, PENALISED, ordinal_pairs

_SECTIONS = f"""
    Parameters
    ----------
    C : float, default=1
        The weight of the hinge losses against ½ βᵀKβ.
    {KERNEL_PARAMETERS}
    jitter : float, default=0
        Added to the training kernel's diagonal. ORCA's SVORIM and SVOREX use 0.001.
    {SOLVER_PARAMETERS}

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_levels - 1,)
    dual_coef_ : ndarray
        The β_i that are not 0. Identical rows share one.
    support_ : ndarray
        Their rows' numbers in the training data.
    coef_ : ndarray of shape (n_features,)
        With the linear kernel only: f(x) = x · coef_.
    gamma_ : float
    n_iter_ : int
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.
    """


class _OrdinalSVM(MarginModel):
    _coupling: ClassVar[int]
    path_parameters = ("C",)
    _rules: ClassVar[Mapping[str, Rule]] = {**MarginModel._rules, "jitter": NON_NEGATIVE}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and cls.__doc__ + _SECTIONS

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        jitter: float = 0.0,
        n_components: int | None = None,
        tol: float = 1e-3,
        max_iter: int = 50_000_000,
        cache_size: float = 200,
        decision: str = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.jitter = jitter
        self.n_components = n_components
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.decision = decision
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    @property
    def _merges_rows(self) -> bool:
        return super()._merges_rows and self.jitter == 0  # jitter acts on each copy of a row

    def _solve(self, data: TrainingData, points: DistinctRows, features: FeatureMap | None) -> None:
        thresholds = self._solve_pairs(
            data,
            points,
            features,
            self._coupling,
            lambda: ordinal_pairs(points.group, data.ranks, data.weights, self._coupling),
            float(self.jitter),
        )
        self._set_thresholds(thresholds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.kernel == "linear"  # on blobs with no order
        return tags


class SVORIM(_OrdinalSVM):
    """Support vector ordinal regression with implicit constraints.

    With f(x) = Σ β_i K(x_i, x), it minimises ½ βᵀKβ + C Σ_i Σ_k max(0, 1 − s_ik (f(x_i) − θ_k)),
    where s_ik is +1 if row i lies above threshold k, and −1 if not. Every row counts at every
    threshold, so the loss grows with the distance of an error, and the thresholds come out ordered.

    Chu and Keerthi (2007), "Support vector ordinal regression", Neural Computation 19.

    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["low", "low", "mid", "mid", "high", "high"]
    >>> SVORIM(C=10, order=["low", "mid", "high"]).fit(X, y).predict([[0.5], [4.5]]).tolist()
    ['low', 'high']
    """

    _coupling = INDEPENDENT


class SVOREX(_OrdinalSVM):
    """Support vector ordinal regression with explicit constraints.

    With f(x) = Σ β_i K(x_i, x), it minimises ½ βᵀKβ + C Σ max(0, 1 − s_ik (f(x_i) − θ_k)) over the
    two thresholds next to each row's class, subject to θ_k ≤ θ_{k+1}. Here s_ik is +1 if row i
    lies above threshold k, and −1 if not.

    Chu and Keerthi (2007), "Support vector ordinal regression", Neural Computation 19.
    """

    _coupling = ORDERED


class REDSVM(_OrdinalSVM):
    """The reduction of ordinal ranking to one binary SVM.

    It minimises the objective of :class:`SVORIM` plus ½ Σ_k (θ_k − mean θ)².

    Lin and Li (2012), "Reduction from cost-sensitive ordinal ranking to weighted binary
    classification", Neural Computation 24.
    """

    _coupling = PENALISED
