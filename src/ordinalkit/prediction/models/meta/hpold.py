"""The hierarchical model for partly ordered labels."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC

from ordinalkit.core.nesting import keys_named
from ordinalkit.core.types import Ints, Matrix
from ordinalkit.data.rows import take_rows
from ordinalkit.prediction.models.kernel.svm import SVORIM
from ordinalkit.prediction.models.meta.base import Wrapper
from ordinalkit.prediction.models.meta.weighted_fits import fit_base
from ordinalkit.prediction.models.rules import POSITIVE, either, one_of
from ordinalkit.prediction.models.training import TrainingData


class HPOLD(Wrapper):
    """Separate the first class from the rest, and then grade the rest.

    This suits a scale whose first level differs in kind, such as a benign lesion before the stages
    of a melanoma. The prediction is the first class where the binary model says so, and otherwise
    that of the ordinal model, which never sees the first class's rows.

    Parameters
    ----------
    estimator : classifier or Pipeline, default ``SVORIM()``
        Grades the classes above the first.
    binary : classifier or Pipeline, default ``SVC()``
        Separates the first class.
    C, gamma : float, optional
        Set on both parts, wherever they have such a parameter, so that one grid tunes both.
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    binary_ : the fitted binary model, which predicts 0 for the first class
    estimator_ : the fitted ordinal model, or None if there are only two classes

    References
    ----------
    Sánchez-Monedero, Pérez-Ortiz, Sáez, Gutiérrez and Hervás-Martínez (2018). Partial order label
    decomposition approaches for melanoma diagnosis.
    """

    _rules: ClassVar = {
        "C": either(POSITIVE, one_of(None)),
        "gamma": either(POSITIVE, one_of("scale", None)),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        binary: Any = None,
        C: float | None = None,
        gamma: float | str | None = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.binary = binary
        self.C = C
        self.gamma = gamma
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVORIM(), "binary": SVC()}

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in self._defaults():
            if not is_classifier(self._member(name)):
                raise ValueError(
                    f"HPOLD's {name} must be a classifier. Wrap a regressor in RoundedRegressor."
                )

    def _fit(self, data: TrainingData) -> None:
        above = data.ranks > 0
        self.binary_ = fit_base(self._part("binary"), data, above.astype(np.intp))
        self.estimator_ = None
        if data.n_classes > 2:
            graded = data.take(np.flatnonzero(above))
            self.estimator_ = fit_base(self._part("estimator"), graded, graded.ranks - 1)

    def _part(self, name: str) -> Any:
        part = clone(self._member(name))
        for shared, value in (("C", self.C), ("gamma", self.gamma)):
            if value is not None:
                part.set_params(**dict.fromkeys(keys_named(part, shared), value))
        return part

    def _predict_ranks(self, X: Matrix) -> Ints:
        ranks = self.binary_.predict(X).astype(np.intp)
        above = np.flatnonzero(ranks)
        if self.estimator_ is not None and len(above):
            ranks[above] += self.estimator_.predict(take_rows(X, above)).astype(np.intp)
        return ranks
