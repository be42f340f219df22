"""The call behind ``ordinalkit export``."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.output.files import atomic_path
from ordinalkit.core.types import Array
from ordinalkit.features.tracing.prediction import IntervalRequest, PredictionGraph, Request
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.models.graphs import bundled_interval, graph_of
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.solvers.graph.tracing import NotTraceable
from ordinalkit.workflows.bundling import open_model
from ordinalkit.workflows.inputs import Notes, Notify

if TYPE_CHECKING:
    from ordinalkit.persistence.onnx.inputs import Input

_MOST_BYTES = 2**31 - 1  # of a protocol buffer


@dataclass(frozen=True)
class Exported:
    """What `export` returns.

    Attributes
    ----------
    inputs : list
        Each input's ``name``, its ``column``, and what it ``holds``.
    outputs : list of str
        The names of the label and of whichever there are of the probabilities and the interval.
    classes : list or None
        The level of each column of the probabilities.
    largest_difference : float
        Between the file's probabilities and the model's, on the rows of the check.
    notes : list of str
    """

    inputs: list["Input"]
    outputs: list[str]
    classes: list[Any] | None
    largest_difference: float
    notes: list[str]


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    coverage: float | None = None,
    by_level: bool = False,
    trusted: Iterable[Any] = (),
    notify: Notify | None = None,
) -> Exported:
    """Write a model as an ONNX file of standard operators, which predicts without ordinalkit.

    The file has an input for each column, and the outputs ``label``, ``probabilities`` if the model
    has them, and ``interval`` if asked. It is run on made-up rows and compared with the model, and
    only then written, atomically. It needs the extra ``onnx``.

    Parameters
    ----------
    model : path, fitted model, or result of `regress`
    path : path
    coverage : float, optional
        Add the output ``interval``: the lowest and highest level, at this coverage, such as 0.9.
    by_level : bool
        Have that `coverage` hold among the rows of each true level.
    trusted : list
        As in `load`.
    notify : callable, optional
        Gets each note as it is made. By default they are warnings.

    Raises
    ------
    ValueError
        If standard operators can't express the model, as for a column of free text.
    """
    if lacking := [name for name in ("onnx", "onnxruntime") if find_spec(name) is None]:
        raise ValueError(
            f'Export needs {" and ".join(lacking)}. Run: pip install "ordinalkit[onnx]"'
        )
    from ordinalkit.persistence.onnx import checking
    from ordinalkit.persistence.onnx.inputs import inputs_of, unused_name
    from ordinalkit.persistence.onnx.model import onnx_model

    if coverage is not None:
        check_coverage(coverage)
    elif by_level:
        raise ValueError(
            argument("by_level") + " is for intervals. Give " + argument("coverage", 0.9) + " too."
        )
    if isinstance(model, str | os.PathLike) and Path(model).resolve() == Path(path).resolve():
        raise ValueError(f"Writing {path} would overwrite the model. Give another path.")
    model, bundle = open_model(model, trusted)
    if not hasattr(model, "predict"):
        raise ValueError(
            f"export takes a fitted model and then a path; got {type(model).__name__}."
        )
    check_is_fitted(model)
    try:
        graph = _graph(model, bundle)
        requests: dict[str, Request] = {"label": "label"}
        if graph.classes is not None:
            requests["probabilities"] = "probabilities"
        if coverage is not None:
            requests["interval"] = IntervalRequest(coverage, by_level or None)
        inputs = inputs_of(graph.rows)
        names = {role: unused_name(role, (each.name for each in inputs)) for role in requests}
        outputs = {names[role]: graph.output(request) for role, request in requests.items()}
        classes = None if graph.classes is None else graph.classes.tolist()
        metadata = {"classes": classes, "coverage": coverage}
        written = onnx_model(graph, inputs, outputs, metadata)
    except NotTraceable as reason:
        raise ValueError(
            f"This model can't be exported, because {reason}. Standard ONNX operators can't "
            "express that. Fit a model without it, or serve this one through ordinalkit.load."
        ) from None
    if written.ByteSize() > _MOST_BYTES:
        raise ValueError("The file would pass ONNX's limit of 2 GB. Fit a smaller model.")

    content, rows = written.SerializeToString(), checking.made_up_rows(graph.rows)
    found = checking.run(content, checking.feed_of(inputs, rows))
    answered = _answered(model, rows, found[names["label"]])
    difference = checking.check_outputs(
        {role: found[name][answered] for role, name in names.items()},
        {role: partial(_expected, model, bundle, request) for role, request in requests.items()},
        rows[answered],
    )
    with atomic_path(path) as draft:
        draft.write_bytes(content)
    notes = Notes(notify)
    notes.add(*_notes(model, inputs))
    return Exported(inputs, list(outputs), classes, difference, notes)


def _graph(model: Any, bundle: ModelBundle) -> PredictionGraph:
    if hasattr(model, "formula"):
        from ordinalkit.analysis.regression.graph import regression_graph

        return regression_graph(model)
    return graph_of(model, lambda: bundle.intervals)


def _answered(model: Any, rows: Any, labels: Array) -> Array:
    """Mark the rows that have a prediction. A model that fills no blanks gives some rows none."""
    answered = labels != "" if labels.dtype == object else ~np.isnan(labels)
    is_known = hasattr(model, "complete_rows")
    if not answered.any() or (is_known and not np.array_equal(answered, model.complete_rows(rows))):
        raise ValueError(
            "The ONNX file could not be checked against the model, so nothing was written. Serve "
            "this model through ordinalkit.load."
        )
    return answered


def _expected(model: Any, bundle: ModelBundle, request: Request, rows: Any) -> Array:
    """Return what the model itself gives for a frame."""
    last, features = model_and_features(model, rows)
    if not isinstance(request, IntervalRequest):
        return (last.predict if request == "label" else last.predict_proba)(features)
    if isinstance(last, PredictsIntervals):
        options = {"by_level": True} if request.by_level else {}
        return last.predict_interval(features, request.coverage, **options)
    return bundled_interval(last, features, request, lambda: bundle.intervals).labels


def _notes(model: Any, inputs: list["Input"]) -> list[str]:
    notes = []
    if digested := [each.name for each in inputs if each.holds == "digest"]:
        notes.append(
            f"The inputs {listing(digested)} take the digests of labels, since the model does not "
            "hold them all by name. A digest is the 8-byte BLAKE2b hash of the label in lower "
            "case, in hexadecimal."
        )
    if keeps_rows(model):
        notes.append(
            "The file holds training rows, as the support vectors of a kernel. Share it as you "
            "would share the data."
        )
    return notes
