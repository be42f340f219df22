"""Look through Pipelines, searches and wrappers for the model inside and its order."""

from collections.abc import Iterable
from typing import Any, Protocol, TypeGuard

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale


class Estimator(Protocol):
    """An object with scikit-learn's estimator interface, whatever its base classes."""

    def fit(self, X: Any, y: Any) -> Any: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **params: Any) -> Any: ...


def is_estimator(value: object) -> TypeGuard[Estimator]:
    """Tell an estimator from a parameter's plain value, as scikit-learn does: by its `fit`."""
    return hasattr(value, "fit")


def final_model(estimator: Any) -> Any:
    """Return the model that makes the predictions of a Pipeline or a refitted search."""
    return unwrap(estimator)[1]


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers that rows pass through, in order, and the model that they reach."""
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator)
    if isinstance(estimator, Pipeline):
        *head, last = (step for _, step in estimator.steps)
        transformers, model = unwrap(last)
        return [t for t in head if hasattr(t, "transform")] + transformers, model
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    return [], estimator


def model_and_features(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the model at the end of a fitted Pipeline or search, and `X` as that model sees it.

    A Pipeline forwards only scikit-learn's own methods. This reaches the rest: ``project``,
    ``predict_cumulative``, ``predict_interval``, ``thresholds_`` and ``summary``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from ordinalkit import POM, datasets
    >>> X, y = datasets.load_diabetes()
    >>> model, features = model_and_features(make_pipeline(StandardScaler(), POM()).fit(X, y), X)
    >>> model.project(features).shape, model.predict_cumulative(features).shape
    ((442,), (442, 4))
    """
    transformers, model = unwrap(estimator)
    for transformer in transformers:
        X = transformer.transform(X)
    return model, X


def keys_named(estimator: Any, name: str) -> list[str]:
    """Return the full names of the parameters called `name`, at any depth."""
    return [key for key in estimator.get_params() if key.rpartition("__")[2] == name]


def given_order(estimator: Any, *, fitted: bool = True) -> list[Any] | None:
    """Return the order that an estimator, or any estimator inside it, was given.

    Two that disagree are refused. With `fitted`, the order that a model took from a Categorical
    in its last fit counts too.
    """
    if fitted and getattr(estimator, "_order_declared", False):
        return list(estimator.order_.tolist())
    inner = [given_order(part, fitted=fitted) for part in _parts(estimator, fitted)]
    return common_order([getattr(estimator, "order", None), *inner])


def common_order(orders: Iterable[Any]) -> list[Any] | None:
    """Return the one order among those that are not None."""
    given = [order for order in orders if order is not None]
    levels = [Scale.of(order=order).levels.tolist() for order in given]
    for other in levels[1:]:
        if other != levels[0]:
            raise ValueError(
                f"Two orders disagree: {listing(levels[0])} and {listing(other)}. "
                "Give the order once, to the wrapper or to its members."
            )
    return given[0] if given else None


def _parts(estimator: Any, fitted: bool) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    if fitted and hasattr(estimator, "best_estimator_"):
        return [estimator.best_estimator_]
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return []
    parts = []
    for value in estimator.get_params(deep=False).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            member = item[-1] if isinstance(item, tuple) and item else item
            if is_estimator(member):
                parts.append(member)
    return parts
