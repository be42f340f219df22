"""A model's predictions as a graph, and that graph's answers for dicts."""

import warnings
from collections.abc import Callable, Iterable
from operator import is_
from threading import Lock
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.features.records import as_records
from ordinalkit.features.tracing.reader import RecordReader
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.solvers.graph.program import Program
from ordinalkit.solvers.graph.tracing import NotTraceable

_BLOCK_ROWS, _MOST_REQUESTS = 256, 32


class IntervalRequest(NamedTuple):
    """The arguments of `predict_interval`. Without `by_level`, the model's own holds."""

    coverage: float
    by_level: bool | None = None


#: What is asked of a model. The "features" are those of a preparation.
Request = Literal["label", "probabilities", "features"] | IntervalRequest


class Output(NamedTuple):
    """One output of a graph.

    Attributes
    ----------
    value : Value
        The output or, if there are `levels`, places among those.
    complete : Value, optional
        Marks the rows that have an answer, if some may lack one.
    usual : Value, optional
        Marks the rows of which the model has nothing to warn.
    """

    value: Any
    levels: Array | None = None
    complete: Any = None
    usual: Any = None

    @property
    def labels(self) -> Array:
        """The levels at the places `value`, where that is an array."""
        assert self.levels is not None
        return np.asarray(self.levels[self.value])


class PredictionGraph(NamedTuple):
    """The inputs, and a function that records any output. Probabilities follow `classes`."""

    rows: TracedRows
    output: Callable[[Request], Output]
    classes: Array | None = None


class _Answerer:
    """One output for dicts. It refers to the model's arrays, but not to the model."""

    def __init__(self, graph: PredictionGraph, request: Request) -> None:
        output = graph.output(request)
        checks = [each for each in (output.complete, output.usual) if each is not None]
        self._read, self._levels = RecordReader(graph.rows), output.levels
        self._program = Program([graph.rows.numbers, graph.rows.codes], [output.value, *checks])

    def __call__(self, X: Any) -> Array | None:
        numbers, codes, notes = self._read(as_records(X))
        blocks = []
        for start in range(0, len(numbers), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            found, *checks = self._program(numbers[rows], codes[rows])
            if not all(map(np.all, checks)):
                return None
            blocks.append(found)
        for note in notes:
            warnings.warn(note, stacklevel=5)
        found = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return found if self._levels is None else self._levels[found]


class _Answerers(NamedTuple):
    """A model's answerers, which hold while its attributes are the same objects as in `state`."""

    state: list[Any]
    by_request: dict[Request, _Answerer | None]


_ANSWERERS: WeakKeyDictionary[Any, _Answerers] = WeakKeyDictionary()
_LOCK = Lock()


def answer_records(
    model: Any,
    parts: Iterable[Any],
    trace: Callable[[Any], PredictionGraph],
    X: Any,
    request: Request,
) -> Array | None:
    """Answer for dicts by the graph ``trace(model)``, or return None if they need a frame.

    The graph is recorded once, and again whenever one of the model's `parts` has been fitted anew
    or given another parameter.
    """
    state = [value for part in parts for value in vars(part).values()]
    known = _ANSWERERS.get(model)
    if known is None or len(known.state) != len(state) or not all(map(is_, known.state, state)):
        known = _Answerers(state, {})
    if request not in known.by_request:
        with _LOCK:
            try:
                answerer = _Answerer(trace(model), request)
            except NotTraceable:
                answerer = None
            kept = list(known.by_request.items())[-_MOST_REQUESTS:]
            known = _ANSWERERS[model] = _Answerers(state, {**dict(kept), request: answerer})
    answerer = known.by_request[request]
    return None if answerer is None else answerer(X)
