"""Walk through a model, and put plain values in place of those that a file can't hold."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ordinalkit._costs import is_costs, plain_costs
from ordinalkit._frames import as_pandas

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


def plain_copy(model: Any) -> Any:
    """Return the model with lists for pandas, Polars and Arrow columns, and dicts for costs.

    The model itself is left as it is, and the copy shares its arrays.
    """
    return _rebuilt(model, _plain, {})


def estimators_in(value: Any, seen: set[int] | None = None) -> Iterator[BaseEstimator]:
    """Yield each estimator within a value once, the innermost first."""
    seen = set() if seen is None else seen
    if id(value) not in seen:
        seen.add(id(value))
        for _, part in _parts(value):
            yield from estimators_in(part, seen)
        if isinstance(value, BaseEstimator):
            yield value


def _plain(value: Any) -> Any:
    if _library(value) not in _FRAME_LIBRARIES:
        return value
    if is_costs(value):
        return plain_costs(value)
    column = as_pandas(value)
    return column.tolist() if getattr(column, "ndim", None) == 1 else value


def _rebuilt(value: Any, change: Callable[[Any], Any], done: dict[int, Any]) -> Any:
    """Apply `change` at every depth, and copy only the holders of what it replaces."""
    if id(value) in done:
        return done[id(value)]
    done[id(value)] = value
    parts = ((key, part, _rebuilt(part, change, done)) for key, part in _parts(value))
    changed = {key: new for key, part, new in parts if new is not part}
    done[id(value)] = change(_with_parts(value, changed) if changed else value)
    return done[id(value)]


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if isinstance(value, np.ndarray):
        return np.ndenumerate(value) if value.dtype == object else ()
    if isinstance(value, BaseEstimator) or _library(value) in ("sklearn", "ordinalkit"):
        return () if isinstance(value, type) else getattr(value, "__dict__", {}).items()
    return ()


def _with_parts(value: Any, changed: dict[Any, Any]) -> Any:
    if isinstance(value, tuple):
        items = [changed.get(place, item) for place, item in enumerate(value)]
        return getattr(value, "_make", type(value))(items)
    holder = copy(value)
    for key, part in changed.items():
        (holder if isinstance(holder, dict | list | np.ndarray) else vars(holder))[key] = part
    return holder


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
