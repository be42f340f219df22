"""Carry row weights and fit parameters to the steps of an estimator, by scikit-learn's routing.

Weights reach every step that takes them, whether or not the caller has turned routing on. With it
on, a step may decline them, and other parameters go where they are requested. With it off, other
parameters are named as a Pipeline names them: ``step__parameter``.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from inspect import signature
from typing import Any, TypeVar

from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from ordinalkit.core.nesting import is_estimator
from ordinalkit.core.types import Floats
from ordinalkit.data.rows import Rows

Params = Mapping[str, Any]
Result = TypeVar("Result")


def routing_is_on() -> bool:
    """Say whether the caller has turned scikit-learn's metadata routing on."""
    return bool(get_config()["enable_metadata_routing"])


def takes_weights(estimator: Any) -> bool:
    """Say whether a model, or a Pipeline's last step, can be given ``sample_weight``."""
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator.steps[-1][1])
    parameters = signature(estimator.fit).parameters.values() if is_estimator(estimator) else ()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def check_takes_weights(estimator: Any, weights: Floats | None) -> None:
    """Refuse to ignore weights. A Pipeline's transformers may, but its model may not."""
    if isinstance(estimator, Pipeline):
        check_takes_weights(estimator.steps[-1][1], weights)
    elif weights is not None and not takes_weights(estimator):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight, so the row weights would be "
            "ignored. Use a model that takes them, or leave the weights out."
        )


def declines_weights(consumer: Any, method: str = "fit") -> bool:
    """Say whether routing is on, and an estimator or a scorer has asked for no weights."""
    if not routing_is_on() or not hasattr(consumer, f"set_{method}_request"):
        return False
    with suppress(UnsetMetadataPassedError, NotImplementedError):
        return "sample_weight" not in _routed(consumer, method, {"sample_weight": 1})
    return False


def fit_weighted(
    estimator: Any,
    X: Any,
    y: Any,
    weights: Floats | None = None,
    params: Params | None = None,
    *,
    insist: bool = False,
) -> Any:
    """Fit a model or a Pipeline in place, and return it. With `insist`, the model can't decline."""
    check_takes_weights(estimator, weights)
    params = requested(estimator, params or {})
    if weights is None:
        estimator.fit(X, y, **params)
    elif not isinstance(estimator, Pipeline):
        given = {} if declines_weights(estimator) and not insist else {"sample_weight": weights}
        estimator.fit(X, y, **given | params)
    elif type(estimator) is Pipeline and estimator.transform_input is None:
        X, params = fit_preprocessing(estimator, X, y, weights, params)
        fit_weighted(estimator.steps[-1][1], X, y, weights, params, insist=insist)
    else:  # it does more than transform, such as resample, so it is not taken apart
        with _requests(estimator, weights, params) as metadata:
            estimator.fit(X, y, **metadata)
    return estimator


def fit_preprocessing(
    pipeline: Pipeline, X: Any, y: Any, weights: Floats | None, params: Params
) -> tuple[Any, Params]:
    """Fit all steps but the last in place. Return their output, and the last step's parameters."""
    own = model_parameters(pipeline.steps[-1][0], params)
    if len(pipeline.steps) > 1:
        head, prefix = pipeline[:-1], f"{pipeline.steps[-1][0]}__"
        params = {key: value for key, value in params.items() if not key.startswith(prefix)}
        with _requests(head, weights, requested(head, params, "fit_transform")) as metadata:
            X = head.fit_transform(X, y, **metadata)
        pipeline.steps = [*head.steps, pipeline.steps[-1]]
    return X, own


def model_parameters(name: str, params: Params) -> Params:
    """Return the fit parameters that may be meant for the Pipeline's step of this name."""
    if routing_is_on():
        return params
    return {k.removeprefix(f"{name}__"): v for k, v in params.items() if k.startswith(f"{name}__")}


def split_parameters(estimator: Any, rows: Rows) -> dict[str, Any]:
    """Return the fit parameters that carry groups and time to each step that holds rows out."""
    known = {"groups": rows.groups, "time": rows.time}
    known = {name: values for name, values in known.items() if values is not None}
    if not known:
        return {}
    if isinstance(estimator, Pipeline):
        return {
            name if routing_is_on() else f"{step}__{name}": values
            for step, part in estimator.steps
            if is_estimator(part)
            for name, values in split_parameters(part, rows).items()
        }
    splitter = get_routing_for_object(getattr(estimator, "cv", None))
    return {
        name: values
        for name, values in known.items()
        if has_fit_parameter(estimator, name) or splitter.consumes("split", [name])
    }


def requested(estimator: Any, params: Params, method: str = "fit") -> dict[str, Any]:
    """Return the parameters that an estimator asks for or, with routing off, all of them."""
    return _routed(estimator, method, params) if params and routing_is_on() else dict(params)


def check_requested(owner: Any, params: Params) -> None:
    """With routing on, refuse fit parameters that none of an estimator's members asks for."""
    if params and routing_is_on():
        process_routing(owner, "fit", **params)


def router(owner: Any, members: list[Any]) -> MetadataRouter:
    """Describe an estimator that takes weights itself, and hands other parameters to members."""
    described = MetadataRouter(owner=owner).add_self_request(owner)
    for number, member in enumerate(map(clone, members)):
        with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
            for part in (member, *member.get_params().values()):
                if _can_request_weights(part) and not declines_weights(part):
                    part.set_fit_request(sample_weight=False)
            described.add(method_mapping=_mapping("fit"), **{f"member_{number}": member})
    return described


def with_configuration(function: Callable[..., Result]) -> Callable[..., Result]:
    """Return a function that has this thread's scikit-learn configuration wherever it runs.

    scikit-learn's own ``Parallel`` also resets the warning filters, which threads share.
    """
    return partial(_call_configured, get_config(), function)


def _call_configured(config: dict[str, Any], function: Callable[..., Result], *args: Any) -> Result:
    with config_context(**config):
        return function(*args)


def _mapping(method: str) -> MethodMapping:
    return MethodMapping().add(caller=method, callee=method)


def _routed(consumer: Any, method: str, params: Params) -> dict[str, Any]:
    routes = MetadataRouter(owner="ordinalkit").add(method_mapping=_mapping(method), to=consumer)
    return dict(routes.route_params(caller=method, params=dict(params))["to"][method])


def _can_request_weights(step: Any) -> bool:
    return hasattr(type(step), "set_fit_request") and has_fit_parameter(step, "sample_weight")


def _steps(estimator: Any) -> Iterator[Any]:
    """Yield the steps that see every row, through Pipelines, unions and column transformers."""
    if isinstance(estimator, Pipeline):
        parts = [step for _, step in estimator.steps]
    elif isinstance(estimator, FeatureUnion):
        parts = [step for _, step in estimator.transformer_list]
    elif hasattr(estimator, "transformers") and hasattr(estimator, "remainder"):
        parts = [*(step for _, step, _ in estimator.transformers), estimator.remainder]
    else:
        parts = []
        yield estimator
    for part in parts:
        yield from _steps(part)


@contextmanager
def _requests(pipeline: Pipeline, weights: Floats | None, params: Params) -> Iterator[Params]:
    """Yield what to pass to ``fit``, so that the weights reach each step that takes them.

    Steps inside other steps can be reached by routing alone, so they request the weights while the
    block runs. They ask under an alias, so that no estimator nested deeper objects to them.
    """
    steps = [] if weights is None else list(_steps(pipeline))
    takers = [s for s in steps if has_fit_parameter(s, "sample_weight") and not declines_weights(s)]
    direct = [name for name, step in pipeline.steps if any(step is each for each in takers)]
    if not takers or (len(direct) == len(takers) and not routing_is_on()):
        yield {**params, **{f"{name}__sample_weight": weights for name in direct}}
        return
    wishes = [(step, "sample_weight", weights) for step in takers]
    if not routing_is_on():
        for key, value in params.items():
            step, _, name = key.rpartition("__")
            wishes.append((pipeline.get_params().get(step), name, value))
        params = {}
    with config_context(enable_metadata_routing=True), ExitStack() as restore:
        for number, (step, name, _) in enumerate(wishes):
            if not hasattr(step, "set_fit_request"):
                raise ValueError(
                    f"{name} can't be routed to {step!r}. Name a step's parameter as "
                    "step__parameter, and derive your own steps from scikit-learn's BaseEstimator."
                )
            restore.callback(step.set_fit_request, **{name: _own_request(step, name)})
            step.set_fit_request(**{name: f"routed_{number}"})
        yield {**params, **{f"routed_{i}": value for i, (_, _, value) in enumerate(wishes)}}


def _own_request(step: Any, name: str) -> bool | str | None:
    """Return what a step's ``set_fit_request`` has been told about a parameter."""
    routing = get_routing_for_object(step)
    if isinstance(routing, MetadataRouter):
        routing = next((pair.router for key, pair in routing if key == "$self_request"), None)
    return None if routing is None else routing.fit.requests.get(name)
