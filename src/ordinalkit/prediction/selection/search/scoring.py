"""Read a search's `scoring`."""

from collections.abc import Callable, Mapping
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from ordinalkit import metrics
from ordinalkit.core.messages import suggestion

Scorers = dict[str, Callable[..., float]]


def is_multimetric(scoring: Any) -> bool:
    """Say whether `scoring` lists its metrics, so that results are named after them."""
    return isinstance(scoring, Mapping | list | tuple)


def read_scoring(scoring: Any) -> Scorers:
    """Return the scorers by their names in ``cv_results_``. A single one is called "score"."""
    if not is_multimetric(scoring):
        return {"score": _scorer(scoring)}
    if not scoring:
        raise ValueError("scoring is empty. Name at least one metric, such as 'mae'.")
    if isinstance(scoring, Mapping):
        return {name: _scorer(value) for name, value in scoring.items()}
    scorers = [_scorer(value) for value in scoring]
    return {_name(value): scorer for value, scorer in zip(scoring, scorers, strict=True)}


def _name(scoring: Any) -> str:
    if isinstance(scoring, metrics.Scorer):
        return scoring.name
    if not isinstance(scoring, str):
        raise ValueError("Give several scorers as a dict, so that each has a name.")
    return scoring


def _scorer(scoring: Any) -> Callable[..., float]:
    if callable(scoring):
        return scoring
    ours = [*metrics.scorer_names(), "ccr"]
    if str(scoring).lower() in ours:
        return metrics.scorer(scoring)
    if str(scoring).lower() == "mean_cost":
        raise ValueError(
            'Give the costs, with scoring=ordinalkit.metrics.scorer("mean_cost", costs=...).'
        )
    if scoring in get_scorer_names():
        return get_scorer(scoring)
    raise ValueError(
        f"There is no metric {scoring!r}. {suggestion(scoring, ours)} scikit-learn's names and "
        "any function scorer(model, X, y) work too."
    )
