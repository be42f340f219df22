"""Turn a table into the data frame that `read_table` gives."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.reading.frames import TypedColumn
from ordinalkit.data.scales import confirms_order
from ordinalkit.data.spelling import number

if TYPE_CHECKING:
    from ordinalkit.data.reading.table import Table

_CATEGORICAL_KINDS = ("category", "ordered category", "entity")


def to_pandas(table: "Table", as_text: Collection[str]) -> pd.DataFrame:
    """Return the columns that the schema does not leave out. Questions stay on the table."""
    names = [n for n in table.columns if n in as_text or table.declaration(n).used is not False]
    frame = pd.DataFrame({n: _values(table, n, n in as_text) for n in names}, copy=False)
    frame.attrs |= {"labels": table.labels} if table.labels else {}
    coded = [
        name
        for name in names
        if (column := table.columns[name]).is_coded and column.declared
        if table.declared_kind(name) != "ordered category"
        if not confirms_order(column.answer_labels())
    ]
    frame.attrs |= {"coded": coded} if coded else {}
    return frame


def _values(table: "Table", name: str, as_text: bool) -> Any:
    if not as_text and (kind := table.declared_kind(name)) is not None:
        return _of_declared_kind(table, name, kind)
    column = table.columns[name]
    typed = isinstance(column, TypedColumn)
    if not (typed or as_text) and all(map(number, column.declared or ())):
        column.declared = None  # ARFF's {1,2,3} are the numbers that a model can rank
    if (values := column.as_prose()) is not None:
        return values
    if not as_text and column.is_numeric():  # a frame of numbers could not say what these mean
        table.omit_non_answers(name, "categorical")
    elif not as_text and column.is_coded:  # nor could labels show the gap before their codes
        by_words = non_answers(column.declared or (), in_order=True)
        table.omit_non_answers(name, "categorical", but=by_words)
    values = table.values(name, categorical=as_text)
    column.forget()
    if not isinstance(values, pd.Categorical):
        return _whole_if_possible(values, copy=typed)
    if typed and (scale := column.scale(list(values.categories))):
        return values.set_categories(scale, ordered=True)
    if typed and column.declared and all(map(number, column.declared)):
        return values  # as text, these categories would be read again as numbers
    return _as_text(values)


def _of_declared_kind(table: "Table", name: str, kind: str) -> Any:
    if kind == "number":
        table.omit_non_answers(name)
        return _whole_if_possible(table.provisional_numbers(name), copy=True)
    if kind not in _CATEGORICAL_KINDS:
        return _as_text(table.categories(name))
    if table.declaration(name).levels and kind != "entity":
        table.omit_non_answers(name)
        return table.by_declared_levels(name)
    values = table.categories(name)
    return values.as_ordered() if kind == "ordered category" else values.as_unordered()


def _whole_if_possible(values: Floats, *, copy: bool) -> Array:
    if values[0].is_integer() and values.min() > -(2**53) and values.max() < 2**53:
        whole = values.astype(np.int64)
        if np.array_equal(whole, values):
            return whole
    return np.array(values, copy=copy or not values.flags.writeable)


def _as_text(values: pd.Categorical) -> Any:
    return pd.Index(values.categories.tolist()).array.take(values.codes, allow_fill=True)
