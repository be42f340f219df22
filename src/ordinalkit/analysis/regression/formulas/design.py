"""Turn terms and rows into a matrix, and keep what it takes to do the same for new rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import signature
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.bases import Memory, numbers
from ordinalkit.analysis.regression.formulas.coding import coding
from ordinalkit.analysis.regression.formulas.functions import (
    CURVES,
    FUNCTIONS,
    operate,
    place_of,
    recoded,
)
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.analysis.regression.formulas.terms import (
    FormulaTerms,
    is_monotone,
    short_name,
    takes_numbers,
    term_name,
)
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.kinds.multiple_response import option_matrix
from ordinalkit.solvers.link.likelihood import MAX_HESSIAN_SIZE

MAX_CELLS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class DesignSpec:
    """What some terms learnt from the training rows, in plain values. Variables are their text.

    Attributes
    ----------
    terms : dict
        Each term's variables, by the term's name.
    blocks : dict
        Each term's blocks of columns. A block is the product of some variables, and says of each
        whether it goes without its baseline.
    levels : dict
        The categories of each variable that has them, with the baseline first.
    widths : dict
        The number of columns of each other variable.
    states : dict
        What each call of a function learnt.
    centres : dict
        What is subtracted from some of the matrix's columns.
    codes : dict
        For each column of labels that is in a sum or a function of numbers, each label's number.
    options : dict
        For each multiple response, its ``options`` and their ``separator``.
    """

    terms: dict[str, list[str]] = field(default_factory=dict)
    blocks: dict[str, list[dict[str, bool]]] = field(default_factory=dict)
    offsets: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)
    states: dict[str, dict[str, Any]] = field(default_factory=dict)
    centres: dict[str, float] = field(default_factory=dict)
    codes: dict[str, dict[str, float]] = field(default_factory=dict)
    options: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        terms: FormulaTerms,
        data: pd.DataFrame,
        counts: Floats,
        baseline: dict[str, Any],
        *,
        intercept: bool = True,
        codes: dict[str, dict[str, float]] | None = None,
        options: dict[str, dict[str, Any]] | None = None,
    ) -> "DesignSpec":
        """Learn from rows with no blanks. `baseline` goes by the variables' short names.

        The matrix never has a constant column. Without an `intercept` beside it, the first
        category keeps its baseline's column.
        """
        design = cls(
            offsets=[str(offset) for offset in terms.offsets],
            codes=codes or {},
            options=options or {},
        )
        for variable in terms.variables():
            values, text = design.values_of(variable, data, counts), str(variable)
            if isinstance(values, pd.Categorical):
                design.levels[text] = _levels(variable, values, baseline)
            else:
                design.widths[text] = values.shape[1]
            if variable.kind != "column" and not (known := _known(values)).all():
                row = data[variable.columns()].iloc[int(np.argmin(known))]
                cells = ", ".join(f"{name} = {value}" for name, value in row.items())
                raise ValueError(
                    f"{text} is infinite or has no value in {np.sum(~known):,} of the rows, such "
                    f"as where {cells}. Change the term, or leave those rows out."
                )
        if any(design.widths[offset] > 1 for offset in design.offsets):
            raise ValueError("An offset must be one column.")
        design.terms.update({term_name(term): list(map(str, term)) for term in terms.fixed})
        design.blocks.update(coding(design.terms, set(design.levels), intercept))
        design._check_size(len(data))
        return design

    @cached_property
    def variables(self) -> dict[str, Node]:
        """Each variable, parsed, and so checked."""
        return {text: parse(text) for text in [*self.levels, *self.widths]}

    @property
    def inputs(self) -> list[str]:
        """The table's columns that it reads."""
        texts = [*(text for term in self.terms.values() for text in term), *self.offsets]
        return list(dict.fromkeys(c for text in texts for c in self.variables[text].columns()))

    @property
    def outermost(self) -> dict[str, Ints]:
        """The columns of each term that no interaction contains."""
        terms = {name: set(variables) for name, variables in self.terms.items()}
        return {
            name: columns
            for name, columns in self.term_columns.items()
            if not any(terms[name] < other for other in terms.values())
        }

    @property
    def curves(self) -> list[str]:
        """The variables that are the basis of a spline or a polynomial."""
        nodes = {text: self.variables[text] for text, width in self.widths.items() if width > 1}
        return [
            text for text, node in nodes.items() if node.kind == "call" and node.value in CURVES
        ]

    @property
    def monotone(self) -> list[str]:
        """The terms whose effect only rises, or only falls, from category to category."""
        firsts = {name: self.variables[term[0]] for name, term in self.terms.items()}
        return [name for name, node in firsts.items() if is_monotone(node)]

    @cached_property
    def names(self) -> list[str]:
        """The names of the matrix's columns."""
        names: dict[str, None] = {}
        for block in (block for blocks in self.blocks.values() for block in blocks):
            for parts in product(*(self._labels(*item) for item in block.items())):
                name = ":".join(parts)
                while name in names:  # a column named like a category of another
                    name += " (2)"
                names[name] = None
        return list(names)

    @cached_property
    def term_columns(self) -> dict[str, Ints]:
        """Each term's columns of the matrix."""
        sizes = {term: self._size(term) for term in self.blocks}
        ends = np.cumsum(list(sizes.values()))
        return {t: np.arange(end - sizes[t], end) for t, end in zip(sizes, ends, strict=True)}

    @property
    def has_knots(self) -> bool:
        """Whether other rows would give its columns another span."""
        return any("knots" in state for state in self.states.values())

    def columns_of(self, term: list[str]) -> set[str]:
        """Return the table's columns that a term reads."""
        return {name for text in term for name in self.variables[text].columns()}

    def with_terms(self, added: list[list[str]]) -> "DesignSpec":
        """Add products of its variables, whose columns come after all the others."""
        names = [term_name(tuple(self.variables[text] for text in term)) for term in added]
        terms = self.terms | dict(zip(names, added, strict=True))
        return replace(self, terms=terms, blocks=coding(terms, set(self.levels), True))

    def relearnt(self, data: pd.DataFrame, counts: Floats) -> "DesignSpec":
        """Learn the curves' bases anew from other rows. The categories stay."""
        design = replace(self, states={text: dict(state) for text, state in self.states.items()})
        vars(design)["variables"] = self.variables  # parsed already
        for text in self.curves:
            design.values_of(self.variables[text], data, counts)
        return design

    def evaluate(self, data: pd.DataFrame) -> dict[str, Any]:
        """Return each variable's values: a Categorical of its `levels`, or a matrix."""
        found = {text: self.values_of(node, data, None) for text, node in self.variables.items()}
        return found | {text: recoded(found[text], own) for text, own in self.levels.items()}

    def complete(self, data: pd.DataFrame) -> Array:
        """Mark the rows where every variable has a finite value or a known category."""
        return np.all([np.ones(len(data), bool), *map(_known, self.evaluate(data).values())], 0)

    def matrix(self, data: pd.DataFrame) -> tuple[Floats, Floats | None]:
        """Return the matrix, with no intercept, and the sum of any offsets, for complete rows."""
        values, X = self.evaluate(data), np.empty((len(data), len(self.names)), order="F")
        columns = iter(X.T)
        for block in (block for blocks in self.blocks.values() for block in blocks):
            for first, *others in product(*(_coded(values[v], less) for v, less in block.items())):
                (column := next(columns))[:] = first
                for other in others:
                    column *= other
        for name, centre in self.centres.items():
            X[:, self.names.index(name)] -= centre
        offsets = [values[text][:, 0] for text in self.offsets]
        return X, np.sum(offsets, axis=0) if offsets else None

    def values_of(self, node: Node, data: pd.DataFrame, counts: Floats | None) -> Any:
        """Return a Categorical or a matrix. With the rows' `counts`, the functions learn."""
        try:
            with np.errstate(all="ignore"):
                values = self._value(node, data, counts)
        except (ValueError, TypeError) as error:
            raise ValueError(f"Can't work out {node}: {str(error).rstrip('.?')}.") from None
        if isinstance(values, pd.Categorical):
            return values
        if not isinstance(values, np.ndarray) or values.shape[:1] != (len(data),):
            raise ValueError(f"{node} is not a term: it must give a value for each row.")
        return values[:, None] if values.ndim == 1 else values

    def _value(self, node: Node, data: pd.DataFrame, counts: Floats | None) -> Any:
        if node.kind == "column":
            column = data[node.value]
            if own := self.options.get(node.value):
                return option_matrix(column.array, own["options"], own["separator"])
            return column.array if column.dtype == "category" else column.to_numpy()
        if node.kind == "constant":
            return node.value
        if node.kind == "dot":
            raise ValueError("'.' has no meaning within a function")
        parts = [self._value(part, data, counts) for part in node.parts]
        if takes_numbers(node):
            parts = [self._as_codes(*pair) for pair in zip(node.parts, parts, strict=True)]
        training = counts is not None
        if node.kind == "call":
            state = self.states.setdefault(str(node), {})
            return _call(node, parts, Memory(state, counts))
        if node.kind == "prefix":
            sign = "==" if node.value == "!" else node.value
            return operate(sign, 0.0, numbers(parts[0]), training=training)
        value = parts[0]
        for sign, part in zip(node.value if node.kind == "chain" else (), parts[1:], strict=True):
            value = operate(sign, value, part, training=training)
        return value

    def _as_codes(self, node: Node, values: Any) -> Any:
        """Return a column of labels as their numbers, and anything else as it is."""
        if node.kind != "column" or (codes := self.codes.get(node.value)) is None:
            return values
        return np.array([*codes.values(), np.nan])[recoded(values, list(codes)).codes]

    def _labels(self, text: str, less_baseline: bool) -> list[str]:
        name = short_name(self.variables[text])
        if text in self.levels:
            return [f"{name}={level}" for level in self.levels[text][less_baseline:]]
        node = self.variables[text]
        if node.kind == "column" and node.value in self.options:
            return [f"{name}={option}" for option in self.options[node.value]["options"]]
        width = self.widths[text]
        return [name] if width == 1 else [f"{name}[{k}]" for k in range(1, width + 1)]

    def _size(self, term: str) -> int:
        return sum(
            prod(self.widths.get(v) or len(self.levels[v]) - less for v, less in block.items())
            for block in self.blocks[term]
        )

    def _check_size(self, n_rows: int) -> None:
        size = sum(map(self._size, self.blocks))
        if size >= MAX_HESSIAN_SIZE or size * n_rows > MAX_CELLS:
            widest = max(self.blocks, key=self._size)
            raise ValueError(
                f"The terms make {size:,} columns of {n_rows:,} rows, and {widest!r} makes "
                f"{self._size(widest):,} of them. The limits are {MAX_HESSIAN_SIZE:,} parameters "
                f"and {MAX_CELLS:,} cells. Leave out identifiers, or merge categories."
            )


def _call(node: Node, values: list[Any], memory: Memory) -> Any:
    function, plain, named = FUNCTIONS[node.value], [], {}
    for part, value in zip(node.parts, values, strict=True):
        if part.kind == "keyword":
            named[part.value.lower().replace(".", "_")] = value
        else:
            plain.append(value)
    try:
        signature(function).bind(memory, *plain, **named)
    except TypeError:
        allowed = ", ".join(list(signature(function).parameters)[1:]).replace("_", ".")
        raise ValueError(f"the arguments of {node.value} are {allowed}") from None
    return function(memory, *plain, **named)


def _known(values: Any) -> Array:
    if isinstance(values, pd.Categorical):
        return np.asarray(values.codes >= 0)
    return np.isfinite(values).all(axis=1)


def _coded(values: Any, less_baseline: bool) -> list[Array]:
    if isinstance(values, pd.Categorical):
        return [values.codes == k for k in range(less_baseline, len(values.categories))]
    return list(values.T)


def _levels(variable: Node, values: pd.Categorical, baseline: dict[str, Any]) -> list[str]:
    levels, name = values.remove_unused_categories().categories.tolist(), short_name(variable)
    if len(levels) == 1:
        raise ValueError(
            f"{name!r} is {levels[0]!r} in every complete row, so it has no effect to estimate. "
            "Take it out of the formula. If its blanks mean no, write that in them."
        )
    if name in baseline:
        if is_monotone(variable):
            raise ValueError(
                f"The baseline of {variable} is its lowest category. Leave {name!r} out of "
                + argument("baseline")
                + "."
            )
        what = f"Among the complete rows, {name!r}"
        levels.insert(0, levels.pop(place_of(baseline[name], levels, what)))
    return list(levels)
