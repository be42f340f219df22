"""Digests of data and settings, equal in every process and on every machine."""

import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

_LIBRARIES = ("ordinalkit", "sklearn", "numpy", "scipy", "pandas", "builtins")
_WITHOUT_EFFECT = ("n_jobs", "verbose")


def fingerprint(value: Any) -> str:
    """Return 32 hexadecimal digits that change whenever `value` does."""
    digest = hashlib.sha256()
    for piece in _pieces(value):
        data = piece if isinstance(piece, bytes) else piece.encode(errors="backslashreplace")
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()[:32]


def _pieces(value: Any) -> Iterator[str | bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value)
    elif isinstance(value, list | tuple):
        yield f"list {len(value)}"
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, Mapping):
        yield "mapping"
        yield from _pieces(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, set | frozenset):
        yield from ("set", *sorted(map(fingerprint, value)))
    elif isinstance(value, np.ndarray):
        yield f"array {value.shape}"
        if value.dtype.kind in "biuf":
            yield value.astype("<f8" if value.dtype.kind == "f" else "<i8").tobytes()
        else:
            yield repr(value.tolist())
    elif sparse.issparse(value):
        matrix = sparse.csr_array(value)
        yield from _pieces(["sparse", matrix.shape, matrix.indptr, matrix.indices, matrix.data])
    elif isinstance(value, pd.DataFrame):
        for name, column in value.items():
            kind = column.dtype
            levels = (
                [kind.categories.to_numpy(), kind.ordered] if kind.name == "category" else kind.kind
            )
            yield from _pieces([name, levels, column.to_numpy()])
    elif isinstance(value, type | FunctionType):
        yield from _code_pieces(value)
    elif isinstance(value, CodeType):
        yield from _pieces([value.co_code, value.co_consts, value.co_names])
    elif isinstance(value, partial):
        yield from _pieces([value.func, value.args, value.keywords])
    elif hasattr(value, "get_params") and type(value).__name__ != "FrozenEstimator":
        settings = value.get_params(deep=False)
        settings = {name: v for name, v in settings.items() if name not in _WITHOUT_EFFECT}
        yield from _pieces([type(value), settings])
    else:
        yield joblib.hash(value)


def _code_pieces(item: Any) -> Iterator[str | bytes]:
    """Name a library's class or function. Add the code of a user's own, which they may edit."""
    package = str(item.__module__).partition(".")[0]
    yield f"{package}.{item.__qualname__}"
    if package in _LIBRARIES:
        return
    yield item.__module__
    if package != "__main__":
        with suppress(OSError, TypeError, KeyError):
            yield inspect.getsource(sys.modules[item.__module__])
    if isinstance(item, type):
        members = [getattr(member, "__func__", member) for member in vars(item).values()]
        own = [member.__code__ for member in members if isinstance(member, FunctionType)]
        yield from _pieces([own, item.__bases__])
    else:
        captured = [cell.cell_contents for cell in item.__closure__ or ()]
        captured = [value for value in captured if value is not item]
        yield from _pieces([item.__code__, item.__defaults__, captured])
