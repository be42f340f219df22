"""A symbolic array that records the NumPy functions applied to it.

Its first axis is the rows, whose number is unknown. What does not depend on the rows is computed at
once, which folds constants. An operation that was already recorded is not recorded again.

>>> x = placeholder("x", np.zeros((1, 2)))
>>> [node.name for node in in_order([np.exp(x * (1 + 2)) + np.exp(x * 3)])]
['input', 'multiply', 'exp', 'add']
"""

import hashlib
from collections.abc import Callable, Container, Hashable, Iterable
from functools import partial, reduce, wraps
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ordinalkit.core.types import Array

Function = TypeVar("Function", bound=Callable[..., Any])

_LARGEST = float(np.finfo(np.float64).max)
_MOST_FOR_A_PRODUCT = 32


class NotTraceable(TypeError):
    """A computation has no graph."""


class Value(NDArrayOperatorsMixin):
    """The result of ``kernel(*arguments)``, of which some are values and the rest constants.

    `example` is the result for one row, and gives the shape and the type. `recorded` holds every
    value of the same graph.
    """

    def __init__(
        self,
        name: str,
        kernel: Any,
        arguments: tuple[Any, ...],
        example: Array,
        recorded: dict[Hashable, "Value"],
    ) -> None:
        self.name = name
        self.kernel = kernel
        self.arguments = arguments
        self.example = example
        self.recorded = recorded

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape, with None for the number of rows."""
        return None, *self.example.shape[1:]

    @property
    def ndim(self) -> int:
        return self.example.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.example.dtype

    def astype(self, dtype: Any) -> "Value":
        return self if self.dtype == dtype else record("cast", np.ndarray.astype, self, dtype)

    def __getitem__(self, key: Any) -> "Value":
        rows, *others = key if isinstance(key, tuple) else (key,)
        if not (isinstance(rows, slice) and rows == slice(None)):
            raise NotTraceable("it selects rows")
        value, axis = self, 1
        for part in others:
            if part is None:
                shape = (*value.shape[1:axis], 1, *value.shape[axis:])
                value = record("reshape", np.ndarray.reshape, value, (-1, *shape))
                axis += 1
            else:
                places = np.arange(value.shape[axis])[part]
                value = _take(value, places, axis)
                axis += np.ndim(places)
        return value

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "accumulate" and options == {"axis": 1}:
            return _accumulate(ufunc, inputs[0], 1)
        if method != "__call__" or options:
            raise NotTraceable(f"it uses {ufunc.__name__}.{method} with {list(options)}")
        if ufunc is np.vecdot:
            return _reduce(np.add, inputs[0] * inputs[1], -1)
        return record(ufunc.__name__, ufunc, *_with_typed_constants(inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            raise NotTraceable(f"it uses {function.__name__}")
        return _FUNCTIONS[function](*arguments, **options)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotTraceable("it needs the rows themselves")

    __array__ = __bool__ = __len__ = __iter__ = __setitem__ = _refuse
    __hash__ = object.__hash__


def placeholder(name: str, example: Array, beside: Value | None = None) -> Value:
    """Return an input of a new graph, or of the graph of the value `beside` it."""
    return Value("input", None, (name,), example, {} if beside is None else beside.recorded)


def operation(kernel: Function) -> Function:
    """Make a function of arrays one node of a graph, under its name. It must not change them."""

    @wraps(kernel)
    def computed_or_recorded(*arguments: Any) -> Any:
        if any(isinstance(each, Value) for each in arguments):
            return record(kernel.__name__, kernel, *arguments)
        return kernel(*arguments)

    return cast(Function, computed_or_recorded)


def record(name: str, kernel: Any, *arguments: Any) -> Value:
    """Return the value of ``kernel(*arguments)``."""
    recorded = next(each.recorded for each in arguments if isinstance(each, Value))
    key = name, *map(_identity, arguments)
    if key not in recorded:
        with np.errstate(all="ignore"):
            example = np.asarray(kernel(*map(_example, arguments)))
        recorded[key] = Value(name, kernel, arguments, example, recorded)
    return recorded[key]


def in_order(outputs: Iterable[Value], done: Container[int] = ()) -> list[Value]:
    """Return the values that the outputs need, each after its arguments, but for the ids `done`."""
    seen, ordered = set(), []
    stack = [(output, False) for output in reversed(list(outputs))]
    while stack:
        value, has_arguments = stack.pop()
        if has_arguments:
            ordered.append(value)
        elif id(value) not in seen and id(value) not in done:
            seen.add(id(value))
            stack.append((value, True))
            stack += [(each, False) for each in value.arguments[::-1] if isinstance(each, Value)]
    return ordered


def _example(argument: Any) -> Any:
    return argument.example if isinstance(argument, Value) else argument


def _identity(argument: Any) -> Hashable:
    if isinstance(argument, np.ndarray | np.generic):
        if argument.dtype.hasobject:
            return argument.shape, *argument.flat
        return argument.dtype, argument.shape, hashlib.sha256(argument.tobytes()).digest()
    if isinstance(argument, list | tuple):
        return tuple(map(_identity, argument))
    return repr(argument) if isinstance(argument, str | int | float | None) else id(argument)


def _with_typed_constants(operands: tuple[Any, ...]) -> list[Any]:
    """Return constants as arrays of the common type, which NumPy then need not convert."""
    examples = [np.asarray(x) if isinstance(x, list) else _example(x) for x in operands]
    dtype = np.result_type(*examples)
    return [each if isinstance(each, Value) else np.asarray(each, dtype) for each in operands]


def _take(value: Value, places: Any, axis: int) -> Value:
    if np.array_equal(places, np.arange(value.shape[axis])):
        return value
    if value.name == "take" and value.arguments[2] == axis and value.arguments[1].ndim == 1:
        return _take(value.arguments[0], value.arguments[1][places], axis)
    return record("take", np.ndarray.take, value, np.asarray(places), axis)


def _reduce(ufunc: Any, x: Value, axis: int, keepdims: bool = False) -> Value:
    if axis % x.ndim == 0:
        raise NotTraceable("it combines rows")
    return record(f"reduce_{ufunc.__name__}", ufunc.reduce, x, axis, None, None, keepdims)


def _accumulate(ufunc: Any, x: Value, axis: int) -> Value:
    if (x.ndim, axis) != (2, 1):
        raise NotTraceable("it accumulates along another axis than a matrix's second")
    return record(f"accumulate_{ufunc.__name__}", ufunc.accumulate, x, axis)


def _along_columns(name: str, kernel: Any, x: Value, axis: int) -> Value:
    if axis != 1:
        raise NotTraceable(f"it uses {name} along another axis than the second")
    return record(name, kernel, x, axis)


def _side_by_side(*parts: Array) -> Array:
    return np.concatenate(parts, 1)


def _concatenate(parts: Iterable[Value], axis: int) -> Value:
    parts = [part for part in parts if part.shape[1]] or list(parts)[:1]
    if axis != 1 or not all(isinstance(part, Value) for part in parts):
        raise NotTraceable("it joins rows, or constant columns")
    return parts[0] if len(parts) == 1 else record("concatenate", _side_by_side, *parts)


@operation
def fill(like: Any, row: Array) -> Any:
    """Repeat an array of one row, for each row of another."""
    return row.repeat(like.shape[0], 0)


def _pad(x: Value, widths: Any, constant_values: float = 0) -> Value:
    if tuple(widths[0]) != (0, 0):
        raise NotTraceable("it adds rows")
    before, after = (fill(x, np.full((1, n), constant_values, x.dtype)) for n in widths[1])
    return _concatenate([before, x, after], 1)


def _diff(x: Value, axis: int, prepend: float, append: float) -> Value:
    """Take few differences by one product, which is exact: each sum has two terms."""
    if (size := x.shape[axis]) > _MOST_FOR_A_PRODUCT:
        return _pad(x, ((0, 0), (0, 1)), append) - _pad(x, ((0, 0), (1, 0)), prepend)
    ends = np.concatenate(([-prepend], np.zeros(size - 1), [append]))
    return x @ (np.eye(size, size + 1) - np.eye(size, size + 1, 1)) + ends


def _where(condition: Any, yes: Any, no: Any) -> Value:
    return record("where", np.where, condition, *_with_typed_constants((yes, no)))


def _clip(x: Value, lowest: Any, highest: Any) -> Value:
    return np.minimum(np.maximum(x, lowest), highest)


def _nan_to_num(x: Value) -> Value:
    return _clip(_where(np.isnan(x), 0.0, x), -_LARGEST, _LARGEST)


def _searchsorted(cuts: Array, x: Value, side: str = "left") -> Value:
    passed = x[:, None] > cuts if side == "left" else x[:, None] >= cuts
    return _reduce(np.add, passed, 1)


_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.all: partial(_reduce, np.logical_and),
    np.any: partial(_reduce, np.logical_or),
    np.argmax: partial(_along_columns, "argmax", np.ndarray.argmax),
    np.argmin: partial(_along_columns, "argmin", np.ndarray.argmin),
    np.clip: _clip,
    np.column_stack: lambda parts: _concatenate(
        [x[:, None] if x.ndim < 2 else x for x in parts], 1
    ),
    np.concatenate: _concatenate,
    np.cumprod: partial(_accumulate, np.multiply),
    np.cumsum: partial(_accumulate, np.add),
    np.diff: _diff,
    np.hstack: lambda parts: _concatenate(parts, 1),
    np.isin: lambda x, values: reduce(np.logical_or, [x == value for value in values]),
    np.max: partial(_reduce, np.maximum),
    np.min: partial(_reduce, np.minimum),
    np.nan_to_num: _nan_to_num,
    np.pad: _pad,
    np.prod: partial(_reduce, np.multiply),
    np.searchsorted: _searchsorted,
    np.sort: partial(_along_columns, "sort", np.sort),
    np.sum: partial(_reduce, np.add),
    np.take: lambda x, places, axis: _take(x, np.asarray(places), axis),
    np.where: _where,
}

# As for Python's numbers, ``x += y`` makes a new value.
for _name in ("add", "sub", "mul", "truediv", "and", "or"):
    setattr(Value, f"__i{_name}__", getattr(Value, f"__{_name}__"))
