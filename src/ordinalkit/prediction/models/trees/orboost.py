"""Boosting for ordered labels."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.splits import cv_splits, with_every_class
from ordinalkit.prediction.models.base import ThresholdClassifier
from ordinalkit.prediction.models.rules import FRACTION, MARGIN_DECISION, Rule, one_of, whole
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.labelled_rows import LabelledRows
from ordinalkit.solvers.trees.learner_outputs import learner_outputs

if TYPE_CHECKING:
    from ordinalkit.solvers.trees.orboost import Booster

_BLOCK_ROWS, _BLOCK_VALUES = 1024, 65_536


class ORBoost(ThresholdClassifier):
    """Ordinal regression boosting: a thresholded sum of weak learners, f = Σ a_t h_t.

    Each round adds a learner and moves the thresholds, to lower the exponential loss
    Σ_{k<y} exp(θ_k − f) + Σ_{k≥y} exp(f − θ_k).

    Parameters
    ----------
    n_estimators : int, default 2000
        The number of rounds.
    margins : {"all", "left-right"}, default "all"
        Whether a row's loss counts every threshold, which suits the mean absolute error, or only
        the two around its own level, which suits accuracy.
    base_learner : {"perceptron", "stump"}, default "perceptron"
        tanh(4 (w·x + b)) with ‖(w, b)‖ = 1, for which the features should be scaled, or a split of
        one column, for which they need not be.
    early_stopping : bool, default False
        Set rows aside, stop when their mean absolute error no longer falls, and keep the rounds
        up to the last at which it was least.
    validation_fraction : float, default 0.1
        The share of each class's distinct rows to set aside.
    n_iter_no_change : int, default 200
        How many rounds to wait for that error to fall.
    decision : {"auto", "threshold", "kappa", "qwk"}
        Cut the projection at the thresholds, or at ``decision_cuts_``, which are tuned for that
        kappa on held-out rows. "auto" follows the metric of a search, and is otherwise "threshold".
    random_state : int, optional
    order : list, optional
        The levels, from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds kept.
    estimator_weights_ : array of shape (n_estimators_,)
    thresholds_ : array of shape (n_levels - 1,)
    train_loss_ : array of shape (n_estimators_,)
        The mean loss after each round. It never rises.
    validation_mae_ : array
        The error of the rows set aside, after each round that ran. Empty without early stopping.

    References
    ----------
    Lin and Li (2006), Large-margin thresholded ensembles for ordinal regression: theory and
    practice.
    """

    path_parameters = ("n_estimators",)
    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_estimators": whole(1),
        "margins": one_of("all", "left-right"),
        "base_learner": one_of("perceptron", "stump"),
        "early_stopping": one_of(False, True),
        "validation_fraction": Rule(
            lambda v: FRACTION.allows(v) and v < 1, "a number above 0 and below 1"
        ),
        "n_iter_no_change": whole(1),
        "decision": MARGIN_DECISION,
    }

    def __init__(
        self,
        *,
        n_estimators: int = 2000,
        margins: str = "all",
        base_learner: str = "perceptron",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 200,
        decision: str = "auto",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.margins = margins
        self.base_learner = base_learner
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.decision = decision
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield the predicted labels after each round, with that round's thresholds."""
        X = self._features(X)
        stages = (stage for block in self._stages(X, 0, np.zeros(len(X))) for stage in block)
        labels = self.order_[self._present]
        return (
            labels[np.searchsorted(cuts, projection)]
            for cuts, projection in zip(self._staged_cuts, stages, strict=True)
        )

    def _fit(self, data: TrainingData) -> None:
        booster = data.path.get("booster", lambda: self._booster(data))
        booster.run(self.n_estimators)
        errors = np.array(booster.errors[: self.n_estimators])
        kept = len(errors) - int(np.argmin(errors[::-1])) if len(errors) else int(self.n_estimators)
        self.n_estimators_, self.validation_mae_ = kept, errors
        self.estimator_weights_ = np.array(booster.weights[:kept])
        self.train_loss_ = np.array(booster.losses[:kept])
        self._learners = np.array(booster.learners[:kept])
        self._staged_cuts = np.array(booster.cuts[:kept])
        self._set_thresholds(booster.cuts[kept - 1])

    def _booster(self, data: TrainingData) -> "Booster":
        from ordinalkit.solvers.trees.orboost import Booster, held_out_mask

        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        rows = data.fold.get(
            LabelledRows, lambda: LabelledRows.merged(data.X, data.ranks, data.weights)
        )
        held_out = None
        if self.early_stopping and (data.groups is not None or data.time is not None):
            rows, held_out = self._set_aside(data, int(generator.integers(2**31)))
        elif self.early_stopping:
            mask = held_out_mask(rows.ranks, self.validation_fraction, generator)
            if not mask.any():
                raise ValueError(
                    "Early stopping has no rows to set aside, since each class has one distinct "
                    "row. Set early_stopping=False."
                )
            rows, held_out = rows.take(~mask), rows.take(mask)
        return Booster(
            rows,
            kind=self.base_learner,
            all_margins=self.margins == "all",
            generator=generator,
            held_out=held_out,
            patience=self.n_iter_no_change,
        )

    def _set_aside(self, data: TrainingData, seed: int) -> tuple[LabelledRows, LabelledRows]:
        """Return the rows to train on and to stop by: whole groups, or the latest rows."""
        folded_share = 1 if data.time is None else 0.5
        n_folds = max(round(folded_share / self.validation_fraction), 2)
        (split,) = with_every_class(cv_splits(n_folds, data, seed)[-1:], data.ranks)
        train, test = (
            LabelledRows.merged(data.X[part], data.ranks[part], data.weights[part])
            for part in split
        )
        return train, test

    def _stages(self, X: Floats, done: int, projection: Floats) -> Iterator[Floats]:
        """Yield the projections after each round that follows `done`, some rounds at a time."""
        size = max(1, _BLOCK_VALUES // len(X))
        for start in range(done, self.n_estimators_, size):
            rounds = slice(start, start + size)
            terms = learner_outputs(self.base_learner, self._learners[rounds], X)
            terms *= self.estimator_weights_[rounds, None]
            # Adding in the rounds' order gives the same sums however they are cut into blocks.
            for term in terms:
                term += projection
                projection = term
            yield terms

    def _advance(self, X: Floats, done: int, projection: Floats) -> Floats:
        """Add the rounds that follow `done` to `projection`, in place."""
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            for stages in self._stages(X[rows], done, projection[rows]):
                projection[rows] = stages[-1]
        return projection

    def _project(self, X: Floats) -> Floats:
        return self._advance(X, 0, np.zeros(len(X)))

    def _validation_projection(self, X: Floats, data: TrainingData) -> Floats:
        known = data.path.get("held-out projections", lambda: {0: np.zeros(len(X))})
        done = max(rounds for rounds in known if rounds <= self.n_estimators_)
        known[self.n_estimators_] = self._advance(X, done, known[done].copy())
        return known[self.n_estimators_]
