"""Content hashes of data and settings, equal in every process and on every machine."""

import hashlib
import inspect
import linecache
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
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
        yield from _pieces(_source_or_bytecode(value))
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
            yield _module_source(item.__module__)
        for part in _class_parts(item) if isinstance(item, type) else _function_parts(item):
            if not isinstance(part, type | FunctionType):
                yield from _pieces(part)
                continue
            if part not in items:
                items.append(part)
            yield f"item {items.index(part)}"


def _module_source(module: str) -> str:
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
        names = [name for name in _global_names(item.__code__) if name in item.__globals__]
        used = (item.__globals__[name] for name in names)
        yield from (v for v in used if isinstance(v, type | FunctionType) or _is_data(v))


def _global_names(code: CodeType) -> list[str]:
    """Return the names that a function may look up in its script."""
    names = {name for each in _nested(code) for name in each.co_names}
    if (source := _function_source(code)) is not None:
        names &= set(re.findall(r"(?<![.\w])\w+", source))  # those that are no attributes
    return sorted(names)


def _source_or_bytecode(code: CodeType) -> Any:
    """Return a function's text, which is alike on every Python, or failing that its bytecode."""
    return _function_source(code) or [code.co_code, code.co_consts, code.co_names]


def _function_source(code: CodeType) -> str | None:
    """Return the text that compiles to this code, or None.

    A function from a prompt has none, and a file may have been edited since it was imported. A
    lambda has none of its own: it may share its line with another.
    """
    if code.co_name.startswith("<"):
        return None
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    return inspect.getsource(code) if code in _compiled(text) else None


@lru_cache(maxsize=64)
def _compiled(text: str) -> list[CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has given them
            return list(_nested(compile(text, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return []


def _nested(code: CodeType) -> Iterator[CodeType]:
    """Yield some code, and that of the functions and classes within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_data(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_data, value))
    return value is None or np.isscalar(value) or isinstance(value, np.ndarray | pd.DataFrame)
