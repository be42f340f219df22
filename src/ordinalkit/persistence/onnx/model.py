"""Assemble the ONNX model."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from ordinalkit import __version__
from ordinalkit.features.tracing.prediction import Output, PredictionGraph
from ordinalkit.persistence.onnx.builder import ML_DOMAIN, Builder, tensor_type
from ordinalkit.persistence.onnx.inputs import Input, add_inputs
from ordinalkit.persistence.onnx.operators import tensor_of
from ordinalkit.solvers.graph.operations import look_up

_OPSETS, _IR_VERSION = {"": 21, ML_DOMAIN: 5}, 10
_ROWS = "rows"


def onnx_model(
    prediction: PredictionGraph,
    inputs: list[Input],
    outputs: dict[str, Output],
    metadata: dict[str, Any],
) -> ModelProto:
    """Return the model of some outputs, by their names. The `metadata` are written as JSON."""
    graph = Builder()
    add_inputs(graph, prediction.rows, inputs)
    given = [_add_output(graph, name, output) for name, output in outputs.items()]
    taken = [
        helper.make_tensor_value_info(
            each.name,
            TensorProto.STRING if each.is_text else TensorProto.DOUBLE,
            [_ROWS],
            doc_string=each.holds,
        )
        for each in inputs
    ]
    nodes = _needed(graph.nodes, set(outputs))
    used = {name for node in nodes for name in _read_by(node)}
    constants = [constant for constant in graph.constants.values() if constant.name in used]
    model = helper.make_model(
        helper.make_graph(nodes, "ordinalkit", taken, given, constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="ordinalkit",
        producer_version=__version__,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model


def label_table(output: Output) -> np.ndarray:
    """Return the levels as the file gives them. If a row may have no answer, its mark is last."""
    assert output.levels is not None
    levels = np.array(output.levels.tolist())
    if levels.dtype.kind not in "iuf":
        return np.array([*map(str, output.levels.tolist()), ""], dtype=object)
    return levels if output.complete is None else np.append(levels, np.nan)


def _add_output(graph: Builder, name: str, output: Output) -> ValueInfoProto:
    value = output.value
    if output.complete is not None:
        complete = output.complete if value.ndim == 1 else output.complete[:, None]
        value = np.where(complete, value, np.nan if output.levels is None else -1)
    if output.levels is not None:
        value = look_up(label_table(output), value)
    graph.add("Identity", tensor_of(graph, value), output=name)
    return helper.make_tensor_value_info(name, tensor_type(value.dtype), [_ROWS, *value.shape[1:]])


def _needed(nodes: list[Any], outputs: set[str]) -> list[Any]:
    """Leave out the nodes that no output depends on."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(_read_by(node))
            kept.append(node)
    return kept[::-1]


def _read_by(node: Any) -> list[str]:
    inner = [each for attribute in node.attribute for each in attribute.g.node]
    return [*node.input, *(name for each in inner for name in _read_by(each))]
