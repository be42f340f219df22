"""A column whose many values repeat, such as users, products or schools.

Such values often name people, so a model holds only their digests.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.base import Encoder, Learnt, Training
from ordinalkit.features.kinds.category import (
    MAX_CATEGORIES,
    Category,
    OneHot,
    digests_among,
    fit_one_hot,
    hidden_names,
    most_one_hot,
)
from ordinalkit.features.kinds.naming import is_named_as_a_thing, is_named_as_an_id
from ordinalkit.features.kinds.numbering import numbers_are_labels
from ordinalkit.features.target_encoding import TargetEncoding

#: The most values of a category: of words; of codes with digits; of a column named as a thing.
_MOST_WORDS, _MOST_CODES, _MOST_THINGS = 100, 30, 10
_MOST_VALUES = 20_000_000  # of the one-hot columns


@dataclass(frozen=True)
class HiddenOneHot(Encoder, stored_as="hidden one-hot"):
    """As `OneHot`, but the `digests` stand for the levels, and the features are only numbered."""

    digests: list[str]
    first: int
    fill: int | None
    shares: list[float] | None

    def names(self) -> list[str]:
        return [f"{self.column} (#{k + 1})" for k in range(self.first, len(self.digests))]

    def known_digests(self) -> list[int]:
        return digests_among(self.digests)

    def unseen(self, values: Any) -> Array:
        return self._one_hot.unseen(_hidden(values))

    def encode(self, values: Any) -> Floats:
        return self._one_hot.encode(_hidden(values))

    @property
    def _one_hot(self) -> OneHot:
        return OneHot(self.column, self.digests, self.first, self.fill, self.shares)


class Entity(Category):
    name = "entity"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if table.holds_numbers(name) and not numbers_are_labels(table, name):
            return False
        count = column.count_answers()
        if is_named_as_a_thing(name):
            most = _MOST_THINGS
        elif is_named_as_an_id(name) or count <= _MOST_CODES:
            most = _MOST_CODES
        else:
            have_digits = [any(map(str.isdigit, cell)) for cell in column.some_values(_MOST_WORDS)]
            are_rare = count > column.count_filled() / 4
            most = _MOST_CODES if are_rare or np.mean(have_digits) > 0.5 else _MOST_WORDS
        if count > most:
            table.add_evidence(name, f"it has {count:,} values, too many to list")
        return count > most

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        return ColumnSchema(name, self.name), table.categories(name).as_unordered()

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        if schema.levels:  # a regression names its coefficients by them
            return super().read(table, name, schema)
        column = table.columns[name]
        column.omit(column.non_answers())
        return column.categories()[0].as_unordered()

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        values = pd.Categorical(values).remove_unused_categories()
        if training.ranks is not None and len(values.categories) > most_one_hot(len(values)):
            return [TargetEncoding.fit(schema.name, values, training)]
        values = _hidden(values)
        n_rows = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
        kept = n_rows >= training.min_frequency
        most = min(MAX_CATEGORIES, _MOST_VALUES // len(values))
        kept[np.argsort(-n_rows, kind="stable")[most:]] = False
        found = fit_one_hot(schema.name, values, kept, training)
        encoder = HiddenOneHot(schema.name, found.levels, found.first, found.fill, found.shares)
        return [Learnt(encoder)]


def as_entities(X: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Read some columns of a frame with a schema as entities, if they were read as numbers.

    That suits the codes by which rows turn out to be grouped: as a quantity they would carry no
    effect, and a model's thresholds and quantiles would hold some of them.
    """
    schema = Schema.carried_by(X)
    if schema is None or not (codes := [n for n in names if n in X and schema[n].kind == "number"]):
        return X
    columns, values = dict(schema), {str(name): cells.array for name, cells in X.items()}
    for name in codes:
        columns[name] = replace(schema[name], kind=Entity.name, range=None)
        values[name] = pd.Categorical(X[name]).rename_categories(lambda code: spelt(float(code)))
    return Schema(columns.values()).frame(values, len(X))


def _hidden(values: Any) -> pd.Categorical:
    """Return the values as their digests, sorted, so that their order tells nothing either."""
    values = pd.Categorical(values)
    digests, places = np.unique(hidden_names(values.categories), return_inverse=True)
    return pd.Categorical.from_codes(np.append(places, -1)[values.codes], digests.tolist())


KIND = Entity()
