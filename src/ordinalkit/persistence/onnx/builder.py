"""Collect the nodes and the constants of an ONNX graph."""

from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


class Builder:
    """A graph in the making. Tensors go by their names, and `names` has those of traced values."""

    def __init__(self, outer: "Builder | None" = None) -> None:
        """With an `outer` graph, it builds a branch, which can read that graph's tensors."""
        self.nodes: list[NodeProto] = []
        self.names: dict[int, str] = {} if outer is None else dict(outer.names)
        self.constants: dict[Any, TensorProto] = {} if outer is None else outer.constants
        self._numbers: count[int] = count() if outer is None else outer._numbers

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, and return its output. An input that is not a name is a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = output or self._new_name(operator)
        domain = ML_DOMAIN if operator in _ML_OPERATORS else None
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, values: Any) -> str:
        """Return the name of a constant, which is stored once."""
        array = np.asarray(values)
        is_text = array.dtype.kind in "OU"
        key = array.dtype, array.shape, tuple(array.flat) if is_text else array.tobytes()
        if key not in self.constants:
            array = array.astype(object) if is_text else array
            self.constants[key] = numpy_helper.from_array(array, self._new_name("constant"))
        return str(self.constants[key].name)

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=tensor_type(dtype))

    def repeated(self, row: Any, like: str) -> str:
        """Return a matrix of one `row` for each row of another tensor."""
        shape = self.add("Concat", self.add("Shape", like, end=1), [1], axis=0)
        return self.add("Expand", row, shape)

    def as_branch(self, output: str, dtype: Any) -> GraphProto:
        """Return the nodes as a branch of an If, with one matrix as its output."""
        info = helper.make_tensor_value_info(output, tensor_type(dtype), [None, None])
        return helper.make_graph(self.nodes, self._new_name("branch"), [], [info])

    def _new_name(self, stem: str) -> str:
        return f"ordinalkit/{stem}_{next(self._numbers)}"  # no column is likely to be named so


def tensor_type(dtype: Any) -> int:
    """Return ONNX's code for a NumPy type."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
