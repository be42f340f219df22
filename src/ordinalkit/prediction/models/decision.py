"""A model's `decision`: which rule it names, and the cuts that the kappas tune."""

import warnings
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints, Matrix
from ordinalkit.data.splits import folds_or_hold_out, with_every_class
from ordinalkit.prediction.models.held_out import cross_fit, tested_rows
from ordinalkit.prediction.models.rules import KAPPAS
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.kappa_cuts import kappa_cuts

_CUT_FOLDS = 5


class DecisionMixin:
    """The part of every model that reads `decision`, and keeps ``decision_cuts_``.

    No rule on a row's probabilities alone is best for a kappa, which also rewards predictions that
    spread over the scale. So "kappa" and "qwk" cut a score where held-out rows show it best.
    """

    order_: Array
    _order_declared: bool
    _present: Ints

    #: What ``decision="auto"`` means where no metric is tuned.
    usual_decision: ClassVar[str | None] = None

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    @property
    def _rule(self) -> str | None:
        """The name of the decision rule, or None for a matrix of costs or a model with no rule."""
        decision = getattr(self, "decision", None)
        if not isinstance(decision, str):
            return None
        return self.usual_decision if decision == "auto" else decision

    @property
    def _tunes_cuts(self) -> bool:
        return self._rule in KAPPAS

    def _fit_with_decision(self, data: TrainingData) -> None:
        """Fit and, for a kappa, tune the cuts on the held-out scores of five further fits.

        A model that holds rows out anyway does better to tune them on those.
        """
        if not self._tunes_cuts:
            self._fit(data)
            return

        def fit_copy(part: TrainingData) -> tuple[Any, Floats]:
            model = copy(self)
            model._fit(part)
            return model, _mean_and_spread(model._decision_scores(part.X), part.weights)

        def standardized(fitted: tuple[Self, Floats], X: Matrix) -> Floats:
            model, (mean, spread) = fitted  # fits differ in the offset and scale of their scores
            return (model._decision_scores(X) - mean) / spread

        self._fit(data)
        cases = data.as_cases()
        splits = with_every_class(folds_or_hold_out(_CUT_FOLDS, cases, 0), cases.ranks)
        with warnings.catch_warnings(action="ignore"):  # don't repeat the first fit's warnings
            scores = cross_fit(fit_copy, standardized, cases, splits)[1]
        mean, spread = _mean_and_spread(self._decision_scores(data.X), data.weights)
        self._tune_cuts(mean + spread * scores, cases, tested_rows(splits))

    def _decision_scores(self, X: Matrix) -> Floats:
        """Return the score of each row that ``decision_cuts_`` cut into levels."""
        raise NotImplementedError

    def _tune_cuts(self, scores: Floats, data: TrainingData, tested: Ints) -> None:
        """Set the cuts from the held-out `scores` of the `tested` rows."""
        distances = np.abs(self._positions[:, None] - self._positions)
        disagreement = distances ** KAPPAS[str(self._rule)]
        self._set_decision_cuts(
            kappa_cuts(scores, data.ranks[tested], data.weights[tested], disagreement)
        )

    def _set_decision_cuts(self, cuts: Floats) -> None:
        self.decision_cuts_, self._cuts_tuned_for = cuts, self._rule

    def _tuned_cuts(self) -> Floats:
        if getattr(self, "_cuts_tuned_for", None) != self._rule:
            raise ValueError(
                f"decision={self._rule!r} tunes its cuts in the fit. Fit the model again."
            )
        return self.decision_cuts_

    @property
    def _positions(self) -> Floats:
        """Where each level with rows lies on the scale."""
        return Scale(self.order_, self._order_declared).positions[self._present]


def _mean_and_spread(scores: Floats, weights: Floats) -> Floats:
    mean = np.average(scores, weights=weights)
    return np.array([mean, max(np.sqrt(np.average((scores - mean) ** 2, weights=weights)), 1e-12)])
