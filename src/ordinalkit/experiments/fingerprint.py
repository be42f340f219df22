"""Digests of data and settings, equal in every process and on every machine."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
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
        settings = {k: v for k, v in settings.items() if k not in _WITHOUT_EFFECT}
        yield from _pieces([type(value), settings])
    else:
        yield joblib.hash(value)


def _code_pieces(root: Any) -> Iterator[str | bytes]:
    """Name a library's class or function. Add the code of a user's own, which they may edit."""
    items = [root]
    for item in items:  # it grows by the classes and functions that these use
        package = str(item.__module__).partition(".")[0]
        yield f"{package}.{item.__qualname__}"
        if package in _LIBRARIES:
            continue
        yield item.__module__
        if package != "__main__":
            yield _source(item.__module__)
        for part in _class_parts(item) if isinstance(item, type) else _function_parts(item):
            if not isinstance(part, type | FunctionType):
                yield from _pieces(part)
                continue
            if part not in items:
                items.append(part)
            yield f"item {items.index(part)}"


def _source(module: str) -> str:
    try:
        return inspect.getsource(sys.modules[module])
    except (OSError, TypeError, KeyError):
        return ""


def _class_parts(item: type) -> Iterator[Any]:
    yield from item.__bases__
    for name, member in vars(item).items():
        member = member.fget if isinstance(member, property) else member
        member = getattr(member, "__func__", member)
        if isinstance(member, FunctionType) and item.__module__ != "__main__":
            yield member.__code__
        elif isinstance(member, FunctionType) or (_is_data(member) and not name.startswith("__")):
            yield from (name, member)


def _function_parts(item: FunctionType) -> Iterator[Any]:
    yield from (item.__code__, item.__defaults__, item.__kwdefaults__)
    yield from (cell.cell_contents for cell in item.__closure__ or ())
    if item.__module__ == "__main__":  # a script or a notebook has no module text to go by
        used = (item.__globals__.get(name) for name in _global_names(item.__code__))
        yield from (v for v in used if isinstance(v, type | FunctionType) or _is_data(v))


def _global_names(code: CodeType) -> Iterator[str]:
    """Yield each use of a global, in order and with repeats, as the stored keys have them.

    `inspect.getclosurevars` gives each name once, and misses those in a comprehension.
    """
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _is_data(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_data, value))
    return value is None or np.isscalar(value) or isinstance(value, np.ndarray | pd.DataFrame)
