"""The graph of a regression's predictions, for dicts and for export.

The formula's functions are not restated where they can be sampled. One of a single category is
tabulated, and a spline is read off as the polynomials that it is between its knots.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ordinalkit.analysis.regression.distributions import ROUNDING
from ordinalkit.analysis.regression.formulas.bases import Memory, numbers
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import (
    ARITHMETIC,
    COMPARISONS,
    CURVES,
    FACTORS,
    FUNCTIONS,
    operate,
    recoded,
)
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.formulas.terms import takes_numbers
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.links import LINKS
from ordinalkit.core.scale import Scale, sorting
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.schema import Schema
from ordinalkit.data.spelling import number
from ordinalkit.features.records import is_records
from ordinalkit.features.tracing.prediction import (
    IntervalRequest,
    Output,
    PredictionGraph,
    Request,
    answer_records,
)
from ordinalkit.features.tracing.rows import TIME_KINDS, TracedRows
from ordinalkit.solvers.graph.operations import (
    adjacent_probabilities,
    as_floats,
    constant_columns,
    link_probabilities,
    look_up,
)
from ordinalkit.solvers.graph.tracing import NotTraceable, Value
from ordinalkit.solvers.link.layout import Covariates

if TYPE_CHECKING:
    from ordinalkit.analysis.regression.model import FormulaModel

_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "cos", "exp", "floor", "sin", "sqrt")},
    **{name: getattr(np, name) for name in ("log10", "log1p", "log2")},
    **dict.fromkeys(("I", "as.numeric", "offset"), lambda x: x),
    "as.integer": np.trunc,
    "ceiling": np.ceil,
    "ifelse": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no)),
    "log": lambda x, base=math.e: np.log(x) / np.log(base),
    "round": lambda x, digits=0.0: _rounded(x, 10.0 ** int(digits)),
    "pmax": lambda *each: reduce(np.maximum, each),
    "pmin": lambda *each: reduce(np.minimum, each),
}
_TRUTHS = np.array([0, 1, np.nan])


def predict_records(model: "FormulaModel", X: Any, request: Request) -> Array | None:
    """Answer for dicts, or return None for other rows and for those that need a frame."""
    if not is_records(X):
        return None
    check_is_fitted(model)
    return answer_records(model, [model], regression_graph, X, request)


def regression_graph(model: "FormulaModel") -> PredictionGraph:
    """Record a fitted regression's predictions, or raise `NotTraceable` with the reason."""
    state = model._state
    if state.components is not None:
        raise NotTraceable("it has random effects")
    if not state.schema:
        raise NotTraceable("it reads no column")
    options = state.designs.location.options | state.designs.scale.options
    rows = TracedRows(
        Schema(
            replace(column, levels=options[name]["options"]) if name in options else column
            for name, column in state.schema.items()
        )
    )
    location, scale = (_TracedDesign(design, rows) for design in state.designs[:2])
    X, fit = location.matrix(), state.record
    cuts = _cuts(state, fit.estimates, X)
    for offset in location.design.offsets:
        cuts = cuts - location.variables[offset]
    if scale.design.names:
        cuts = cuts * np.exp(scale.matrix() @ -fit.estimates[fit.layout.scale])[:, None]
    probabilities = _probabilities(fit.layout.family, fit.layout.link, cuts)
    complete = reduce(np.logical_and, [*location.known, *scale.known])
    warned = [*location.extrapolated, *scale.extrapolated]
    for move in () if fit.null is None else fit.null.T:  # a combination that no training row had
        warned.append(np.any(np.abs(_cuts(state, move, X)) > 1e-4, axis=1))
    usual = ~reduce(np.logical_or, warned) if warned else None
    levels = Scale.of(order=fit.levels).levels

    def output(request: Request) -> Output:
        value = _answer(request, probabilities, state.ends, sorting(levels))
        has_levels = state.ends is None and request != "probabilities"
        return Output(value, levels if has_levels else None, complete, usual)

    return PredictionGraph(rows, output, model.classes_)


def _cuts(state: FittedState, parameters: Floats, X: Any) -> Any:
    """Return the rows' cuts before any offset or scale. They are an affine map of `X`."""
    width = X.shape[1]
    corners = state.record.layout.cuts(parameters, Covariates(np.eye(width + 1, width, -1)))[0]
    if not width:
        return constant_columns(X, corners[0])
    return X @ (corners[1:] - corners[0]) + corners[0]


def _probabilities(family: str, link: str, cuts: Any) -> Any:
    if family == "cumulative":
        return link_probabilities(link, np.sort(cuts, axis=1))
    if family == "adjacent":
        return adjacent_probabilities(cuts)
    reached = np.pad(np.cumprod(LINKS[link].sf(cuts), axis=1), ((0, 0), (1, 0)), constant_values=1)
    return reached * np.pad(LINKS[link].cdf(cuts), ((0, 0), (0, 1)), constant_values=1)


def _answer(request: Request, probabilities: Any, ends: Any, class_columns: Array) -> Any:
    """Return probabilities, ranks or, for a measurement with the groups' `ends`, values."""
    if request == "probabilities":
        return probabilities[:, class_columns]
    cumulative = np.cumsum(probabilities, axis=1)

    def quantile(share: float) -> Any:
        ranks = np.sum(cumulative[:, :-1] < share - ROUNDING, axis=1)
        if ends is None:
            return ranks
        is_own = ranks[:, None] == np.arange(probabilities.shape[1])
        beyond = np.vecdot(cumulative, is_own) - share
        part = np.clip(1 - beyond / np.maximum(np.vecdot(probabilities, is_own), 1e-300), 0, 1)
        return look_up(ends["lows"], ranks) + look_up(ends["highs"] - ends["lows"], ranks) * part

    modes = np.argmax(probabilities, axis=1)
    if not isinstance(request, IntervalRequest):
        return modes if ends is None else quantile(0.5)
    check_coverage(request.coverage)
    if request.by_level:
        raise ValueError(
            argument("by_level") + " needs held-out rows, and a regression's intervals are its "
            "own quantiles. Leave it out."
        )
    low, high = quantile((1 - request.coverage) / 2), quantile((1 + request.coverage) / 2)
    if ends is None:
        low, high = np.minimum(low, modes), np.maximum(high, modes)
    return np.column_stack((low, high))


class _Finite(NamedTuple):
    """A variable of few values: each row has ``values[places]``, of a Categorical or an array."""

    places: Any
    values: Any


class _TracedDesign:
    """A design's variables as matrices, with a category's as all its dummies."""

    def __init__(self, design: DesignSpec, rows: TracedRows) -> None:
        self.design, self._rows = design, rows
        self.extrapolated: list[Any] = []
        self.variables = {text: self._variable(text) for text in design.variables}
        self.known = [np.all(np.isfinite(own), axis=1) for own in self.variables.values()]

    def matrix(self) -> Any:
        """Return what `DesignSpec.matrix` does."""
        design = self.design
        blocks = [
            reduce(
                _products, (self.variables[text][:, int(less) :] for text, less in block.items())
            )
            for term in design.blocks.values()
            for block in term
        ]
        if not blocks:
            return constant_columns(self._rows.anchor, [])
        return np.hstack(blocks) - np.array([design.centres.get(name, 0) for name in design.names])

    def _variable(self, text: str) -> Any:
        with np.errstate(all="ignore"):
            value = self._value(self.design.variables[text])
        if (levels := self.design.levels.get(text)) is None:
            value = _as_numbers(value)
            return value[:, None] if value.ndim == 1 else value
        dummies = np.vstack((np.eye(len(levels)), np.full(len(levels), np.nan)))
        return look_up(
            dummies, look_up(recoded(value.values, levels).codes.astype(int), value.places)
        )

    def _value(self, node: Node) -> Any:
        """Return a constant, a traced array or a `_Finite`."""
        if node.kind == "constant":
            return node.value
        if node.kind == "column":
            return self._column(node.value)
        parts = [self._value(part) for part in node.parts]
        if takes_numbers(node):
            parts = [self._as_codes(*pair) for pair in zip(node.parts, parts, strict=True)]
        if node.kind == "call":
            return self._call(node, parts)
        if node.kind == "prefix":
            return _operated("==" if node.value == "!" else node.value, 0.0, _as_numbers(parts[0]))
        value = parts[0]
        for sign, part in zip(node.value if node.kind == "chain" else (), parts[1:], strict=True):
            value = _operated(sign, value, part)
        return value

    def _column(self, name: str) -> Any:
        rows = self._rows
        if rows.schema[name].kind in TIME_KINDS:
            raise NotTraceable(f"its formula takes times from the column {name!r}")
        if name not in rows.vocabularies:
            return rows.values(name)
        labels, place = rows.vocabularies[name].labels, list(rows.vocabularies).index(name)
        return _Finite(rows.codes[:, place], labels.set_categories(rows.schema[name].levels))

    def _as_codes(self, node: Node, value: Any) -> Any:
        if node.kind != "column" or (codes := self.design.codes.get(node.value)) is None:
            return value
        places = recoded(value.values, list(codes)).codes
        return value._replace(values=np.array([*codes.values(), np.nan])[places])

    def _call(self, node: Node, parts: list[Any]) -> Any:
        name, state = node.value, self.design.states.get(str(node), {})
        if name in ("mean", "sd"):
            return state[name]
        keywords = [p.value.lower().replace(".", "_") for p in node.parts if p.kind == "keyword"]
        order = np.argsort([part.kind == "keyword" for part in node.parts], kind="stable")
        parts, n_plain = [parts[place] for place in order], len(parts) - len(keywords)

        def called(function: Callable[..., Any], *values: Any) -> Any:
            return function(*values[:n_plain], **dict(zip(keywords, values[n_plain:], strict=True)))

        exact = partial(called, partial(FUNCTIONS[name], Memory(state, None)))
        first, *others = parts
        if isinstance(first, Value) and not any(map(_varies, others)):
            if name in (*CURVES, "center", "scale"):
                return self._curve(name, state, lambda x: exact(x, *others), first)
            parts[0] = self._as_finite(node, first, others)
        if (found := _tabulated(exact, parts)) is not None:
            return found
        if name not in _OF_NUMBERS or any(map(_holds_labels, parts)):
            raise NotTraceable(f"its formula has the term {node}")
        return called(_OF_NUMBERS[name], *map(_as_numbers, parts))

    def _as_finite(self, node: Node, x: Any, others: list[Any]) -> Any:
        """Return the cases of a function's first argument, if the function has only a few."""
        if node.value == "ifelse" and any(isinstance(each, str) for each in others):
            return _Finite(np.where(np.isnan(x), 2, x != 0), _TRUTHS)
        listed = [value for each in others if isinstance(each, list) for value in each]
        if node.value == "cut":
            breaks = np.unique([value for value in listed if isinstance(value, float)])
            cases = np.column_stack((np.nextafter(breaks, -np.inf), breaks)).ravel()
            places = np.searchsorted(breaks, x) + np.searchsorted(breaks, x, "right")
            cases = np.append(cases, [np.nextafter(breaks[-1], np.inf), np.nan])
            return _Finite(np.where(np.isnan(x), -1, places), cases)
        if node.value not in (*FACTORS, "mo"):
            return x
        learnt = self.design.states.get(str(node), {}).get("levels", [])
        spelt = [*listed, *learnt, *(each for own in self.design.levels.values() for each in own)]
        cases = np.unique(
            [n.point for each in spelt if (n := number(str(each))) and n.point is not None]
        )
        matches = np.abs(x[:, None] - cases) <= 1e-14 * np.abs(cases)  # levels have 15 digits
        places = np.where(np.any(matches, axis=1), np.argmax(matches, axis=1), -1)
        return _Finite(places, np.append(cases, np.nan))

    def _curve(self, name: str, state: Any, function: Callable[[Floats], Floats], x: Any) -> Any:
        if (knots := state.get("knots")) is None:
            learnt = state.get("center", 0), state.get("scale", 1)
            centre, unit = state["steps"][0] if state.get("steps") else learnt
            degree = np.size(function(np.array([centre])))
            found = _piecewise(function, np.array([centre - unit, centre + unit]), degree, x)
            return found if name == "poly" else found[:, 0]
        span, breaks = knots[-1] - knots[0], np.unique(knots)
        if name != "bs":
            return _piecewise(function, np.r_[knots[0] - span, breaks, knots[-1] + span], 3, x)
        self.extrapolated.append(np.abs(x - np.clip(x, knots[0], knots[-1])) > 1e-4 * span)
        return _piecewise(function, breaks, np.size(function(breaks[:1])) - len(knots) + 2, x)


def _rounded(x: Any, factor: float) -> Any:
    below, above = np.floor(x * factor), np.ceil(x * factor)
    down, up = x - below / factor, above / factor - x
    return np.where((down < up) | ((down == up) & (below % 2 == 0)), below, above) / factor


def _piecewise(function: Callable[[Floats], Floats], breaks: Floats, degree: int, x: Any) -> Any:
    """Trace a function that is a polynomial between breaks. The outer pieces go on for ever."""
    centres, units = (breaks[1:] + breaks[:-1]) / 2, np.diff(breaks) / 2
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
    samples = function((centres + units * nodes[:, None]).ravel()).reshape(degree + 1, -1)
    coefs = np.linalg.solve(np.vander(nodes), samples).reshape(degree + 1, len(centres), -1)
    pieces = np.searchsorted(np.append(breaks[1:-1], np.inf), x, "right")
    pieces = np.minimum(pieces, len(centres) - 1)
    t = ((x - look_up(centres, pieces)) / look_up(units, pieces))[:, None]
    return reduce(lambda total, coef: total * t + coef, (look_up(own, pieces) for own in coefs))


def _operated(sign: str, left: Any, right: Any) -> Any:
    exact = partial(operate, sign, training=False)
    if (found := _tabulated(exact, [left, right])) is not None:
        return found
    if _holds_labels(left) or _holds_labels(right):
        raise NotTraceable(f"its formula has {sign} between columns of labels")
    left = _as_numbers(left)
    if sign == "%in%":
        return np.where(np.isnan(left), np.nan, np.isin(left, np.atleast_1d(right)))
    right = _as_numbers(right)
    if sign in ARITHMETIC:
        return ARITHMETIC[sign](left, right)
    if sign in COMPARISONS:
        return np.where(np.isnan(left) | np.isnan(right), np.nan, COMPARISONS[sign](left, right))
    first, second = (np.where(np.isnan(side), 2, side != 0) for side in (left, right))
    return look_up(exact(_TRUTHS.repeat(3), np.tile(_TRUTHS, 3)), 3 * first + second)


def _tabulated(function: Callable[..., Any], parts: list[Any]) -> Any:
    """Return a function of constants, or of those and one `_Finite`. Of any others, return None."""
    varying = [part for part in parts if _varies(part)]
    if not varying:
        return function(*parts)
    if not all(isinstance(part, _Finite) and part.places is varying[0].places for part in varying):
        return None
    values = function(*(part.values if _varies(part) else part for part in parts))
    return _Finite(varying[0].places, values)


def _varies(value: Any) -> bool:
    return isinstance(value, Value | _Finite)


def _holds_labels(value: Any) -> bool:
    if isinstance(value, _Finite) and isinstance(value.values, pd.Categorical):
        return not set(value.values.categories.str.lower()) <= {"false", "true"}
    return isinstance(value, str)


def _as_numbers(value: Any) -> Any:
    if isinstance(value, _Finite):
        return look_up(numbers(value.values), value.places)
    return as_floats(value)


def _products(left: Any, right: Any) -> Any:
    """Multiply each column of one matrix by each of another."""
    first, second = np.divmod(np.arange(left.shape[1] * right.shape[1]), right.shape[1])
    return left[:, first] * right[:, second]
