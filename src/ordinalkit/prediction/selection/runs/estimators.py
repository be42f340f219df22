"""Turn a model's name, settings and grid into an estimator, and check them without fitting."""

import inspect
import warnings
from collections.abc import Mapping
from importlib import import_module
from math import prod
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from ordinalkit.core.messages import suggestion
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.selection.catalogue import applicable, find
from ordinalkit.prediction.selection.parameters import (
    TIED,
    ParameterError,
    axis_of,
    members_first,
    names_to_set,
    short_name,
)

MAX_CELLS = 100_000


class Resolved(NamedTuple):
    """An unfitted estimator and its grid, under the estimator's own parameter names."""

    estimator: Any
    grid: dict[str, list[Any]]
    names: dict[str, str]  # what the results call each parameter of the grid
    notices: list[str]


def resolve(source: Any, settings: Mapping[str, Any], grid: Mapping[str, Any] | None) -> Resolved:
    """Build the estimator for a catalogue name, an import path or an estimator."""
    estimator, entry, fixed = _configured(source, settings)
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise ValueError(
            f"{type(estimator).__name__} is not a scikit-learn classifier. To round a regressor's "
            "output, give it to the model 'svr' as its `estimator`."
        )
    if grid is None:
        usual = applicable(estimator, entry.grid) if entry else {}
        grid = {name: values for name, values in usual.items() if name not in fixed}
    values: dict[str, list[Any]] = {}
    names: dict[str, str] = {}
    for name, given in grid.items():
        full = axis_of(estimator, name)
        if {*full.split(TIED)} & {*fixed, *TIED.join(values).split(TIED)}:
            raise ParameterError(f"{name} is given twice. Either fix it or search it.", name)
        values[full] = _value_list(name, given)
        names[full] = short_name(estimator, name)
    _check_required(estimator, {name for axis in values for name in axis.split(TIED)})
    if (size := prod(map(len, values.values()))) > MAX_CELLS:
        raise ValueError(f"The grid has {size:,} cells; the limit is {MAX_CELLS:,}.")
    notices = [n for full in values for n in _check_values(estimator, full, names[full], values)]
    return Resolved(estimator, values, names, notices)


def member(source: Any, settings: Mapping[str, Any]) -> Any:
    """Build an estimator of any kind, to go inside a model."""
    return _configured(source, settings)[0]


def _configured(source: Any, settings: Mapping[str, Any]) -> tuple[Any, Any, dict[str, str]]:
    """Return the estimator, its catalogue entry, and the settings' names by their full names."""
    estimator, entry = _instantiate(source)
    fixed = {}
    for name in members_first(settings):
        for full in names_to_set(estimator, name):
            fixed[full] = name
            estimator = clone(clone(estimator).set_params(**{full: settings[name]}))
    if fault := _fault(estimator):
        named = [name for full, name in fixed.items() if _mentions(fault, full)]
        raise ParameterError(fault, named[0] if named else "")
    return estimator, entry, fixed


def _instantiate(source: Any) -> tuple[Any, Any]:
    """Return a new estimator, and its catalogue entry if it has one."""
    if not isinstance(source, str):
        if isinstance(source, type) or not hasattr(source, "get_params"):
            raise ValueError(
                f"A model is a catalogue name, an import path or an estimator; got {source!r}."
            )
        return clone(source), None
    if "." not in source:
        entry = find(source)
        return entry.build(), entry
    found = imported(source)
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise ValueError(f"{source} is not a scikit-learn estimator class.")
    return found(**dict.fromkeys(_required(found))), None


def imported(path: str) -> Any:
    """Return what an import path, such as "sklearn.svm.SVC", names."""
    module_name, _, name = path.rpartition(".")
    if not module_name:
        raise ValueError(f"{path!r} lacks its module. For one in mine.py, write 'mine.{name}'.")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise ValueError(
            f"Cannot import {module_name!r}: {error}. Install it, or put it beside the experiment "
            "file or the script."
        ) from None
    except Exception as error:
        raise ValueError(
            f"Cannot import {module_name!r}: {type(error).__name__}: {error}. Correct the module "
            "or its name."
        ) from None
    if not hasattr(module, name):
        public = [each for each in dir(module) if not each.startswith("_")]
        file = getattr(module, "__file__", None) or "built in"
        raise ValueError(f"{module_name} ({file}) has no {name!r}. {suggestion(name, public)}")
    return getattr(module, name)


def _required(kind: type) -> list[str]:
    parameters = inspect.signature(kind).parameters.values()
    return [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]


def _check_required(estimator: Any, searched: set[str]) -> None:
    """Refuse a scikit-learn wrapper with nothing to wrap, which it would say only once fitted."""
    for prefix, part in {"": estimator, **estimator.get_params()}.items():
        if not (type(part).__module__.startswith("sklearn.") and hasattr(part, "get_params")):
            continue
        for name in _required(type(part)):
            value, full = getattr(part, name, True), f"{prefix}__{name}".removeprefix("__")
            empty = value is None or (isinstance(value, list) and not value)
            if empty and not {prefix, full} & searched:
                problem = (
                    f"{type(part).__name__} needs `{name}`. Give it in the model's `settings`."
                )
                raise ParameterError(problem, "" if value is None else name)


def _value_list(name: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | range | np.ndarray) or len(given) == 0:
        raise ParameterError(f"The grid needs a list of values for {name}; got {given!r}.", name)
    if len(given) > MAX_CELLS:
        raise ParameterError(f"{name} has more than {MAX_CELLS:,} values to search.", name)
    return [value.item() if isinstance(value, np.generic) else value for value in given]


def _check_values(estimator: Any, full: str, name: str, grid: Mapping[str, Any]) -> list[str]:
    """Announce the values that will fail. The search goes on without them, if any are left."""
    faults = [
        _fault(clone(estimator).set_params(**dict.fromkeys(full.split(TIED), value)))
        for value in grid[full]
    ]
    faults = [fault if _mentions(fault, full) else "" for fault in faults]
    if all(faults):
        raise ParameterError(faults[0], name)
    return [f"Some cells of the grid will fail: {fault}" for fault in faults if fault][:1]


def _mentions(message: str, full: str) -> bool:
    return full.rpartition("__")[2] in message.replace("'", " ").replace(";", " ").split()


def _fault(estimator: Any) -> str:
    """Return what is wrong with the values of an estimator's parameters, or of its parts'."""
    for part in [estimator, *estimator.get_params().values()]:
        if isinstance(part, OrdinalClassifier):
            if np.isscalar(order := part.get_params(deep=False).get("order")):
                return f"order must be a list of labels; got {order!r}."
            try:
                part.check_parameters()
            except ValueError as error:
                return str(error)
        elif type(part).__module__.startswith("sklearn.") and hasattr(part, "fit"):
            # scikit-learn checks parameters at the start of `fit`, before it looks for data.
            try:
                with warnings.catch_warnings(action="ignore"):
                    clone(part).fit(None, None)
            except Exception as error:
                if type(error).__name__ == "InvalidParameterError":
                    return str(error)
    return ""
