"""Walk through a model, and put plain values in place of those that a file can't hold."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from ordinalkit.core.costs import is_costs, plain_costs
from ordinalkit.core.frames import as_pandas

#: Where an estimator carries its bundle. A file has that in its header instead.
BUNDLE_ATTRIBUTE = "_ordinalkit_bundle"
#: Heads the (key, value) pairs that stand for a dict whose keys would not survive JSON.
_PAIRS = "ordinalkit.dict"
_KNOWN_LIBRARIES = ("sklearn", "ordinalkit")
_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
_HOLD_COSTS = ("decision", "param_grid", "best_params_", "cv_results_")

#: Takes a value, and the name of the attribute that it lies in. That is None where other people's
#: code reads the value, and may need it just as it is.
Change = Callable[[Any, str | None], Any]


def plain_copy(model: Any) -> Any:
    """Return the model as a file holds it. The model is left as it is, and shares its arrays."""
    return _rebuilt(model, None, _to_plain, {})


def restored(model: Any) -> Any:
    """Return a model from a file with its dicts whole again."""
    return _rebuilt(model, None, _from_plain, {})


def from_attributes(cls: Any, attributes: dict[str, Any]) -> Any:
    """Return an instance with these attributes, as unpickling would: `__init__` is not called."""
    instance = cls.__new__(cls)
    if hasattr(instance, "__setstate__"):
        instance.__setstate__(attributes)
    else:
        vars(instance).update(attributes)
    return instance


def replaced(model: Any, replace: Callable[[Any], Any]) -> Any:
    """Return the model with `replace` applied to each value within it, the innermost first."""
    return _rebuilt(model, None, lambda value, _: replace(value), {})


def objects_in(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Yield each estimator or helper within a value once, the innermost first."""
    seen = set() if seen is None else seen
    if id(value) not in seen:
        seen.add(id(value))
        for _, part in _parts(value):
            yield from objects_in(part, seen)
        if is_object(value):
            yield value


def _to_plain(value: Any, attribute: str | None) -> Any:
    if isinstance(value, dict) and {*map(type, value)} not in (set(), {str}, {int}):
        keys = (key.item() if isinstance(key, np.generic) else key for key in value)
        return _PAIRS, list(zip(keys, value.values(), strict=True))
    if is_object(value) and (unstored := _unstored(value)):
        value = copy(value)
        for name in unstored:
            del vars(value)[name]
    if is_object(value) and _library(value) == "ordinalkit" and hasattr(value, "stored_attributes"):
        value = copy(value)
        vars(value).update(value.stored_attributes())
    if isinstance(value, Pipeline) and _library(value) == "ordinalkit":
        return from_attributes(Pipeline, vars(value) | {"_sklearn_version": sklearn.__version__})
    if attribute is None or _library(value) not in _FRAME_LIBRARIES:
        return value
    if attribute in _HOLD_COSTS and is_costs(value):
        return _rebuilt(plain_costs(value), attribute, _to_plain, {})
    column = as_pandas(value)
    return column.tolist() if getattr(column, "ndim", None) == 1 else value


def _from_plain(value: Any, attribute: str | None) -> Any:
    paired = type(value) is tuple and len(value) == 2 and isinstance(value[0], str)
    return dict(value[1]) if paired and value[0] == _PAIRS else value


def _unstored(value: Any) -> list[str]:
    """Name a bundle and any metadata requests, which refer back to their owner in a cycle."""
    return [
        name
        for name, part in vars(value).items()
        if name == BUNDLE_ATTRIBUTE or isinstance(part, MetadataRequest)
    ]


def _rebuilt(value: Any, attribute: str | None, change: Change, done: dict[Any, Any]) -> Any:
    """Apply `change` at every depth, and copy only the holders of what it replaces."""
    has_attributes = is_object(value)
    key = id(value), None if has_attributes else attribute
    if key not in done:
        done[key], changed = value, {}
        # A FunctionTransformer's `kw_args` go to the user's own function.
        known = _library(value) in _KNOWN_LIBRARIES and not hasattr(value, "kw_args")
        for place, part in _parts(value):
            within = (place if known else None) if has_attributes else attribute
            if (new := _rebuilt(part, within, change, done)) is not part:
                changed[place] = new
        done[key] = change(_with_parts(value, changed) if changed else value, attribute)
    return done[key]


def is_object(value: Any) -> bool:
    """Say whether a value is an estimator, or a helper such as a scorer that may hold some."""
    if isinstance(value, type | dict | tuple | MetadataRequest) or not hasattr(value, "__dict__"):
        return False
    return _library(value) not in ("builtins", "numpy", "scipy", *_FRAME_LIBRARIES)


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if isinstance(value, np.ndarray):
        return np.ndenumerate(value) if value.dtype == object else ()
    attributes = vars(value) if is_object(value) else {}
    return [(name, part) for name, part in attributes.items() if name != BUNDLE_ATTRIBUTE]


def _with_parts(value: Any, changed: dict[Any, Any]) -> Any:
    if isinstance(value, tuple):
        items = [changed.get(place, item) for place, item in enumerate(value)]
        return getattr(value, "_make", type(value))(items)
    holder = copy(value)
    slots = holder.view(np.ndarray) if isinstance(holder, np.ndarray) else holder  # past any mask
    for key, part in changed.items():
        (slots if isinstance(slots, dict | list | np.ndarray) else vars(slots))[key] = part
    return holder


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
