"""A digest of a model's parameters and fitted state, which pickling and copying keep."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ordinalkit.persistence.plain import BUNDLE_ATTRIBUTE, is_object

_NO_EFFECT_ON_RESULTS = {BUNDLE_ATTRIBUTE, "n_jobs", "verbose", "_sklearn_version"}


def fingerprint(model: Any) -> str:
    """Return a digest of the numbers, texts and arrays within a model.

    ``joblib.hash`` would not do: it depends on arrays' strides, which pickling changes.
    """
    digest = hashlib.sha256()
    for chunk in _chunks(model, ()):
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(value: Any, holders: tuple[int, ...]) -> Iterator[bytes]:
    if isinstance(value, str | int | float | np.generic | None):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        for name in value.dtype.names or [None]:  # the padding between fields is arbitrary
            yield (value if name is None else value[name]).tobytes()
    elif id(value) not in holders:
        for part in _contents(value):
            yield from _chunks(part, (*holders, id(value)))


def _contents(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, np.ndarray):
        return list(value.flat)
    if isinstance(value, dict):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if sparse.issparse(value):
        return [np.sort(value.tocoo().data)]
    if not is_object(value):
        return []
    state = value.__getstate__()
    if not isinstance(state, dict):
        return [state]
    return [
        state[name]
        for name in sorted(state.keys() - _NO_EFFECT_ON_RESULTS)
        if not isinstance(getattr(type(value), name, None), cached_property)
    ]
