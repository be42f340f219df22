"""The one rule by which a model's `decision` follows the metric that it is tuned for."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.types import Floats
from ordinalkit.data.rows import Rows
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.base import OrdinalClassifier, ProbabilisticClassifier
from ordinalkit.prediction.models.meta.ranked import Translating
from ordinalkit.prediction.models.rules import KAPPAS

_BY_MODE = ("accuracy", "mze")
_BY_RECALLS, _BY_CLASS_ERRORS = ("ms", "gm"), ("amae", "mmae")


def decision_for(scorer: Scorer, rows: Rows) -> Any:
    """Return the rule by which probabilities become the best prediction for a metric."""
    positions = rows.scale.positions
    distances = np.abs(positions[:, None] - positions)
    if scorer.name in KAPPAS:
        return scorer.name
    if scorer.name in _BY_MODE:
        return "mode"
    if scorer.name == "mean_cost":
        costs = cost_matrix(scorer.costs, rows.scale.levels)
    elif scorer.name == "off_by_one":  # among equally good levels, the nearest
        costs = (distances > 1) + 1e-6 * distances
    elif scorer.name in _BY_RECALLS:
        costs = (distances > 0) * _balancing_factors(rows)[:, None]
    elif scorer.name in _BY_CLASS_ERRORS:
        costs = distances * _balancing_factors(rows)[:, None]
    else:
        return "median"
    levels = rows.scale.levels.tolist()  # by label, since a fold may lack a level
    return {
        level: dict(zip(levels, row, strict=True))
        for level, row in zip(levels, costs.tolist(), strict=True)
    }


def _balancing_factors(rows: Rows) -> Floats:
    """Return the factor that gives each level the same total weight."""
    totals = np.bincount(rows.ranks, rows.weights, rows.n_classes)
    return np.divide(totals.mean(), totals, out=np.ones(len(totals)), where=totals > 0)


def follow(estimator: Any, decision: Any) -> None:
    """Give an estimator this decision, if it has ``decision="auto"`` and can decide that way."""
    if (found := open_decision(estimator)) is None:
        return
    parameter, model = found
    is_kappa = isinstance(decision, str) and decision in KAPPAS
    if is_kappa or isinstance(model, ProbabilisticClassifier):
        estimator.set_params(**{parameter: decision})


def open_decision(estimator: Any) -> tuple[str, OrdinalClassifier] | None:
    """Return the full name of a `decision` that was left at "auto", and the model that has it."""
    if isinstance(estimator, Pipeline):
        name, inner = estimator.steps[-1]
    elif isinstance(estimator, Translating):
        name, inner = "estimator", estimator.classifier
    else:
        decision = getattr(estimator, "decision", None)
        is_open = isinstance(decision, str) and decision == "auto"
        return (
            ("decision", estimator)
            if is_open and isinstance(estimator, OrdinalClassifier)
            else None
        )
    found = open_decision(inner)
    return found and (f"{name}__{found[0]}", found[1])
