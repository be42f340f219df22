"""The rows of a table, as the two inputs of a graph: a matrix of numbers, and one of codes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.schema import Schema
from ordinalkit.features.base import Encoder
from ordinalkit.features.joint.encoders import JointEncoder
from ordinalkit.features.kinds.duration import InDays, days_of
from ordinalkit.features.kinds.empty import Zero
from ordinalkit.features.kinds.multiple_response import MultiHot, option_matrix
from ordinalkit.features.kinds.number import Scaled
from ordinalkit.features.tracing.vocabulary import Vocabulary
from ordinalkit.features.unseen import copies_for_unseen, stand_in_encoders
from ordinalkit.solvers.graph.operations import constant_columns, look_up
from ordinalkit.solvers.graph.tracing import NotTraceable, placeholder

LABEL_KINDS = ("category", "ordered category", "check box", "entity")
TIME_KINDS = ("date", "duration")
OPTIONS_KIND = "multiple response"


class TracedRows:
    """What stands for a frame of `read_rows` while a graph is recorded.

    Attributes
    ----------
    numbers : matrix
        A number has one column. A time has two, the fields of `InDays`. A multiple response has its
        `option_matrix`.
    codes : matrix
        A column for each of the `vocabularies`.
    places : dict
        Each column's places in `numbers`, if it has any.
    """

    def __init__(self, schema: Schema, encoders: Sequence[Encoder] = ()) -> None:
        self.schema = schema.used
        self.encoders = [each for each in encoders if not isinstance(each, JointEncoder | Zero)]
        self.vocabularies: dict[str, Vocabulary] = {}
        self.places: dict[str, range] = {}
        width = 0
        for name, column in self.schema.items():
            if column.kind in LABEL_KINDS:
                own = (each for each in self.encoders if each.column == name)
                digests = {digest for each in own for digest in each.known_digests()}
                self.vocabularies[name] = Vocabulary(column.levels, digests)
                continue
            sizes = {"number": 1, OPTIONS_KIND: len(column.levels)} | dict.fromkeys(TIME_KINDS, 2)
            if column.kind not in sizes:
                raise NotTraceable(f"the column {name!r} holds {column.kind}")
            self.places[name] = range(width, width := width + sizes[column.kind])
        self.numbers: Any = placeholder("numbers", np.zeros((1, width)))
        example = np.zeros((1, len(self.vocabularies)), np.intp)
        self.codes: Any = placeholder("codes", example, beside=self.numbers)

    @property
    def shape(self) -> tuple[None, int]:
        return None, len(self.schema)

    def inputs_of(self, name: str, values: Any) -> Array:
        """Return a column's codes, or its part of the `numbers`, from what its kind reads."""
        column = self.schema[name]
        if name in self.vocabularies:
            return self.vocabularies[name].codes_of(values)
        if column.kind in TIME_KINDS:
            return np.column_stack((days_of(values), days_of(values, local=True)))
        if column.kind == OPTIONS_KIND:
            return option_matrix(values, column.levels, str(column.separator))
        return np.asarray(values, dtype=np.float64)[:, None]

    def values(self, name: str) -> Any:
        """Return a column that has no vocabulary, as its encoders take it."""
        places, kind = self.places[name], self.schema[name].kind
        if kind in TIME_KINDS:
            return InDays(*(self.numbers[:, place] for place in places))
        return self.numbers[:, places if kind == OPTIONS_KIND else places[0]]

    def tabulated(self, functions: Sequence[tuple[str, Callable[[pd.Categorical], Array]]]) -> Any:
        """Return functions of columns of labels side by side, by one look-up in their results."""
        order = {name: place for place, name in enumerate(self.vocabularies)}
        owners, columns = [], []
        for name, function in functions:
            labels = self.vocabularies[name].labels
            table = np.asarray(function(labels)).reshape(len(labels), -1)
            owners += [order[name]] * table.shape[1]
            columns += list(table.T)
        if not columns:
            return constant_columns(self.anchor, [])
        starts = np.cumsum([0, *map(len, columns[:-1])])
        return look_up(np.concatenate(columns), self.codes[:, owners] + starts)

    @property
    def anchor(self) -> Any:
        """An input that has columns, for what needs only the number of rows."""
        return self.numbers if self.numbers.shape[1] else self.codes

    def encoded(self, encoders: Sequence[Encoder]) -> Floats:
        """Return the encoders' features side by side, with 0 for those of joint encoders."""
        tabulated: list[int] = []
        scaled: dict[tuple[bool, bool], list[int]] = defaultdict(list)
        others: list[int] = []
        for place, each in enumerate(encoders):
            if each.column in self.vocabularies and not isinstance(each, JointEncoder):
                tabulated.append(place)
            elif type(each) is Scaled:
                scaled[each.fill is None, each.bulk is None].append(place)
            else:
                others.append(place)
        parts = [self.tabulated([(encoders[at].column, encoders[at].encode) for at in tabulated])]
        parts += [self._scaled([encoders[at] for at in group]) for group in scaled.values()]
        parts += [self._encoded_numbers(encoders[place]) for place in others]
        order = [*tabulated, *chain.from_iterable(scaled.values()), *others]
        owners = np.repeat(order, [len(encoders[place].names()) for place in order])
        return np.hstack(parts)[:, np.argsort(owners, kind="stable")]

    def _scaled(self, encoders: list[Any]) -> Floats:
        places = [self.places[encoder.column][0] for encoder in encoders]
        return Scaled.side_by_side(encoders).scaled(self.numbers[:, places])

    def _encoded_numbers(self, encoder: Encoder) -> Floats:
        if isinstance(encoder, JointEncoder | Zero):
            return constant_columns(self.anchor, [0])
        values = self.values(encoder.column)
        if isinstance(encoder, MultiHot):
            options = self.schema[encoder.column].levels
            places = np.array([options.index(each) for each in encoder.options], np.intp)
            return encoder.encode_ticks(values[:, places])
        return encoder.encode(values)

    def are_known(self, encoder: Encoder) -> Array:
        """Mark the rows whose cell is neither blank nor unseen by an encoder."""
        if encoder.column not in self.vocabularies:
            return ~np.isnan(self.numbers[:, self.places[encoder.column][0]])

        def are_known(labels: pd.Categorical) -> Array:
            return ~labels.isna() & ~encoder.unseen(labels)

        return self.tabulated([(encoder.column, are_known)])[:, 0]

    def averaged_over_unseen(
        self, predict: Callable[[Self], Floats], encoders: Iterable[Encoder]
    ) -> Floats:
        """Do for a graph what `unseen.averaged_over_unseen` does for a frame."""
        found = {encoder.column: encoder for encoder in stand_in_encoders(encoders)}
        if not found:
            return predict(self)
        marks = self.tabulated(
            [(name, found[name].unseen if name in found else _none) for name in self.vocabularies]
        )
        level_codes: list[Ints] = [
            np.array([own.code_of(level) for level in found[name].levels] if name in found else [])
            for name, own in self.vocabularies.items()
        ]
        shares = [found[name].shares if name in found else None for name in self.vocabularies]
        copies, rows = copies_for_unseen(self.codes, marks, level_codes, shares), copy(self)
        rows.codes, rows.numbers = copies.codes, look_up(self.numbers, copies.origin)
        return copies.mean(predict(rows))


def _none(labels: pd.Categorical) -> Array:
    return np.zeros(len(labels), dtype=bool)
