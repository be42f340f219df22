"""Translate each operation of a traced graph into ONNX's operators."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.persistence.onnx.builder import Builder
from ordinalkit.persistence.onnx.decompositions import DECOMPOSITIONS, copies_of_marked_rows
from ordinalkit.persistence.onnx.trees import summed_leaves, tolerant_of_rounding
from ordinalkit.solvers.graph.tracing import NotTraceable, Value, in_order

#: The operators of NumPy's ufuncs, whose operands take one type.
_UFUNCS = {
    "absolute": "Abs",
    "add": "Add",
    "divide": "Div",
    "equal": "Equal",
    "erf": "Erf",
    "exp": "Exp",
    "expit": "Sigmoid",
    "floor": "Floor",
    "fmod": "Mod",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "log": "Log",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "sin": "Sin",
    "single_arctan": "Atan",
    "sqrt": "Sqrt",
    "subtract": "Sub",
    "tanh": "Tanh",
}
_LOGIC = {
    "bitwise_and": "And",
    "bitwise_or": "Or",
    "invert": "Not",
    "logical_and": "And",
    "logical_not": "Not",
    "logical_or": "Or",
}


def tensor_of(graph: Builder, output: Any, dtype: Any = None) -> str:
    """Add whatever nodes a value or a constant still needs, and return its name in some type."""
    if not isinstance(output, Value):
        return graph.constant(np.asarray(output, dtype))
    if dtype is not None:
        output = output.astype(dtype)
    if id(output) not in graph.names:
        for value in in_order([output], done=graph.names):
            if id(value) not in graph.names:  # a decomposition may have needed it too
                graph.names[id(value)] = _translated(graph, value)
    return graph.names[id(output)]


def _translated(graph: Builder, value: Value) -> str:
    name, arguments = value.name, value.arguments
    if name in DECOMPOSITIONS:
        return tensor_of(graph, DECOMPOSITIONS[name](*arguments))
    if name in _LOGIC:
        return graph.add(_LOGIC[name], *(tensor_of(graph, each, bool) for each in arguments))
    if name in _UFUNCS:
        *dtypes, _ = value.kernel.resolve_dtypes((*(each.dtype for each in arguments), None))
        operands = (tensor_of(graph, *pair) for pair in zip(arguments, dtypes, strict=True))
        attributes: dict[str, Any] = {"fmod": 1} if name == "fmod" else {}
        return graph.add(_UFUNCS[name], *operands, **attributes)
    if name not in _OTHERS:
        raise NotTraceable(f"it uses {name}, which has no ONNX operator")
    return _OTHERS[name](graph, value.dtype, *arguments)


def _reduce(
    operator: str, graph: Builder, dtype: Any, x: Value, axis: int, _: None, __: None, keep: bool
) -> str:
    is_logic = dtype == np.bool_
    operand = tensor_of(graph, x, np.int32 if is_logic else dtype)
    reduced = graph.add(operator, operand, [axis], keepdims=int(keep))
    return graph.cast(reduced, bool) if is_logic else reduced


def _place_of_extreme(operator: str, graph: Builder, dtype: Any, x: Value, axis: int) -> str:
    return graph.add(operator, tensor_of(graph, x, np.float64), axis=axis, keepdims=0)


def _sort(graph: Builder, dtype: Any, x: Value, axis: int) -> str:
    return _sorted(graph, tensor_of(graph, x), x.shape[axis])


def _sorted(graph: Builder, tensor: str, width: int) -> str:
    """Sort along the last axis."""
    values = graph.add("TopK", tensor, [width], largest=0)
    graph.nodes[-1].output.append(f"{values}_places")
    return values


def _where(graph: Builder, dtype: Any, condition: Any, yes: Any, no: Any) -> str:
    if dtype == np.bool_:
        return tensor_of(graph, (condition & yes) | (~condition & no))
    sides = tensor_of(graph, yes, dtype), tensor_of(graph, no, dtype)
    return graph.add("Where", tensor_of(graph, condition, bool), *sides)


def _look_up_keys(graph: Builder, dtype: Any, keys: Ints, values: Floats, wanted: Value) -> str:
    places = graph.add(
        "LabelEncoder",
        tensor_of(graph, wanted),
        keys_int64s=keys.tolist(),
        values_int64s=range(len(keys)),
        default_int64=len(keys),
    )
    return graph.add("Gather", np.append(values, 0).astype(dtype), places)


def _mean_cumulative(
    graph: Builder, dtype: Any, coefs: list[Array], intercepts: list[Array], X: Value
) -> str:
    """Run the networks in the 32 bits in which they were trained."""
    units = tensor_of(graph, X, np.float32)
    for number, (coef, intercept) in enumerate(zip(coefs, intercepts, strict=True)):
        if number:
            units = graph.add("Add", units, graph.add("Mul", units, graph.add("Tanh", units)))
        products = graph.add("MatMul", units, coef.astype(np.float32))
        units = graph.add("Add", products, intercept[:, None].astype(np.float32))
    logits = graph.cast(_sorted(graph, units, coefs[-1].shape[2]), dtype)
    return graph.add("ReduceMean", graph.add("Sigmoid", logits), [0], keepdims=0)


def _stand_ins(graph: Builder, dtype: Any, codes: Value, marks: Value, *tables: Array) -> str:
    """Branch on whether any code is marked, which is seldom so."""
    any_marked = graph.add("ReduceMax", tensor_of(graph, marks, np.int32), keepdims=0)
    marked, plain = Builder(graph), Builder(graph)
    copies = tensor_of(marked, copies_of_marked_rows(codes, marks, *tables), dtype)
    ones = plain.repeated(np.ones((1, 1)), tensor_of(plain, codes))
    numbers = plain.add("CumSum", ones, 0, exclusive=1)
    rows = plain.add("Concat", tensor_of(plain, codes, dtype), numbers, ones, axis=1)
    return graph.add(
        "If",
        graph.cast(any_marked, bool),
        then_branch=marked.as_branch(copies, dtype),
        else_branch=plain.as_branch(rows, dtype),
    )


def _sum_by_row(graph: Builder, dtype: Any, values: Value, origin: Value) -> str:
    last = graph.add("Gather", tensor_of(graph, origin), [-1, -1])
    shape = graph.add("Add", graph.add("Mul", last, [1, 0]), [1, values.shape[1]])
    zeros = graph.add("Expand", np.zeros((), dtype), shape)
    places = tensor_of(graph, origin[:, None] + np.zeros(values.shape[1], np.intp))
    return graph.add("ScatterElements", zeros, places, tensor_of(graph, values), reduction="add")


_OTHERS: dict[str, Callable[..., str]] = {
    "accumulate_add": lambda graph, dtype, x, axis: graph.add(
        "CumSum", tensor_of(graph, x, dtype), axis
    ),
    "argmax": partial(_place_of_extreme, "ArgMax"),
    "argmin": partial(_place_of_extreme, "ArgMin"),
    "cast": lambda graph, dtype, x, _: graph.cast(tensor_of(graph, x), dtype),
    "concatenate": lambda graph, dtype, *parts: graph.add(
        "Concat", *(tensor_of(graph, part, dtype) for part in parts), axis=1
    ),
    "fill": lambda graph, _, like, row: graph.repeated(row, tensor_of(graph, like)),
    "look_up": lambda graph, _, table, places: graph.add(
        "Gather", tensor_of(graph, table), tensor_of(graph, places)
    ),
    "look_up_keys": _look_up_keys,
    "mean_cumulative": _mean_cumulative,
    "reduce_add": partial(_reduce, "ReduceSum"),
    "reduce_logical_and": partial(_reduce, "ReduceMin"),
    "reduce_logical_or": partial(_reduce, "ReduceMax"),
    "reduce_maximum": partial(_reduce, "ReduceMax"),
    "reduce_minimum": partial(_reduce, "ReduceMin"),
    "reduce_multiply": partial(_reduce, "ReduceProd"),
    "reshape": lambda graph, _, x, shape: graph.add("Reshape", tensor_of(graph, x), shape),
    "sort": _sort,
    "stand_ins": _stand_ins,
    "sum_by_row": _sum_by_row,
    "sum_leaf_values": lambda graph, _, trees, X: summed_leaves(
        graph, tolerant_of_rounding(trees, X), tensor_of(graph, X)
    ),
    "take": lambda graph, _, x, places, axis: graph.add(
        "Gather", tensor_of(graph, x), places, axis=axis
    ),
    "true_cells": lambda graph, _, marks: graph.add(
        "Transpose", graph.add("NonZero", tensor_of(graph, marks))
    ),
    "where": _where,
}
