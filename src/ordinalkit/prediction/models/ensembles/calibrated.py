"""Probability calibration of a threshold model, on its out-of-fold projections."""

from typing import Any

from ordinalkit.prediction.models.ensembles.base import MemberTemplate, StackedModel, seeded_members
from ordinalkit.prediction.models.kernel.svm import SVORIM


class CalibratedOrdinal(StackedModel):
    """Give a threshold model probabilities: P(y ≤ k | x) = F(θ_k − w f(x)).

    The slope w and the thresholds θ are fitted to the model's out-of-fold projections f. This is
    `ProjectionStacking` with one member, which describes the other parameters and attributes.

    Parameters
    ----------
    estimator : threshold model or Pipeline, default ``SVORIM()``
        To calibrate one that is already fitted, wrap it in scikit-learn's ``FrozenEstimator``, and
        fit on rows that it has not seen.

    References
    ----------
    Platt (1999). Probabilistic outputs for support vector machines.

    Examples
    --------
    >>> from ordinalkit import SVORIM, datasets
    >>> X, y = datasets.load("saddle")
    >>> CalibratedOrdinal(SVORIM(C=10)).fit(X, y).predict_proba(X).shape
    (500, 5)
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        link: str = "logit",
        alpha: float = 0.01,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.link = link
        self.alpha = alpha
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _defaults(self) -> dict[str, Any]:
        return {"estimator": SVORIM()}

    def _members(self, seed: int | None) -> list[MemberTemplate]:
        return seeded_members([self._member()], seed)
