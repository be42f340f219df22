"""What wrappers share: fitting members on ranks."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ordinalkit._types import Floats
from ordinalkit.models.routing import Params, check_takes_weights, fit_weighted


def weight_arguments(estimator: Any, weights: Floats | None) -> dict[str, Any]:
    """Return the arguments that carry row weights to an estimator's or a Pipeline's ``fit``.

    A Pipeline's transformers get them where they take them. The model itself must take them.
    """
    check_takes_weights(estimator, weights)
    if weights is None:
        return {}
    if not isinstance(estimator, Pipeline):
        return {"sample_weight": weights}
    last_name, last = estimator.steps[-1]
    arguments = {f"{last_name}__{key}": weights for key in weight_arguments(last, weights)}
    return transformer_weight_arguments(estimator.steps[:-1], weights) | arguments


def transformer_weight_arguments(
    steps: list[tuple[str, Any]], weights: Floats | None
) -> dict[str, Any]:
    """Return the arguments that carry row weights to those of a Pipeline's steps that take them."""
    arguments: dict[str, Any] = {}
    for name, step in steps if weights is not None else []:
        if isinstance(step, Pipeline):
            inner = transformer_weight_arguments(step.steps, weights)
            arguments |= {f"{name}__{key}": weights for key in inner}
        elif hasattr(step, "fit") and has_fit_parameter(step, "sample_weight"):
            arguments[f"{name}__sample_weight"] = weights
    return arguments


def fit_member(
    template: Any, X: Any, targets: Any, weights: Floats, params: Params | None = None
) -> Any:
    """Fit a clone of `template` to ranks or numbers, in place of the labels that it may name."""
    member = clone(template)
    orders = [
        key
        for key in member.get_params()
        if key.rpartition("__")[2] == "order" and _owner_predicts(member, key)
    ]
    member.set_params(**dict.fromkeys(orders))
    return fit_weighted(member, X, targets, uneven(weights), params, insist=True)


def uneven(weights: Floats) -> Floats | None:
    """Return the weights, or None if they are all 1, so that a member needn't take any."""
    return None if (weights == 1).all() else weights


def _owner_predicts(estimator: Any, key: str) -> bool:
    """Tell a model's `order` from a transformer's, such as PolynomialFeatures' memory order."""
    owner = key.rpartition("__")[0]
    return hasattr(estimator.get_params()[owner] if owner else estimator, "predict")
