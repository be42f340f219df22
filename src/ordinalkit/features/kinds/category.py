"""A column of categories with no order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import usual_order
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import places
from ordinalkit.data.target import ranks_among
from ordinalkit.features.base import Encoder, Kind, Learnt, Training
from ordinalkit.features.kinds.number import Scaled
from ordinalkit.features.target_encoding import TargetEncoding, digests_of

MAX_CATEGORIES = 2_000

BLANK_CODE, UNSEEN_CODE = -1, -2
# A column is target-encoded if it has more categories, if one-hot columns would hold more values,
# or if it has more than ten categories, of under four rows each.
_MOST_CATEGORIES, _MOST_VALUES = 100, 10_000_000
_LACK_OF_FIT_P_VALUE = 0.005
_HIDDEN = "digest "


@dataclass(frozen=True)
class OneHot(Encoder, stored_as="one-hot"):
    """One-hot encoding: a column of 0 and 1 for each of the `levels` from the place `first`.

    A blank is taken for the level at the place `fill`, and an unseen category gets the training
    rows' `shares`. Both are NaN if `fill` is None.
    """

    levels: list[str]
    first: int
    fill: int | None
    shares: list[float] | None

    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in self.levels[self.first :]]

    def known_levels(self) -> list[str]:
        return self.levels

    def unseen(self, values: Any) -> Array:
        return codes_among(values, self.levels) == UNSEEN_CODE

    def encode(self, values: Any) -> Floats:
        codes = codes_among(values, self.levels)
        if self.fill is not None:
            codes = np.where(codes == BLANK_CODE, self.fill, codes)
        features = (codes[:, None] == np.arange(self.first, len(self.levels))).astype(np.float64)
        features[codes < 0] = np.nan
        if self.fill is not None and self.shares is not None:
            features[codes == UNSEEN_CODE] = self.shares[self.first :]
        return features


@dataclass(frozen=True)
class Position(Scaled, stored_as="position"):
    """Ordinal encoding: a category's place among the `levels` of its scale; then as any number.

    An unseen category is at the centre, or is NaN where blanks are. A level that too few rows
    have is held only as its digest.
    """

    levels: list[str] = field(default_factory=list)

    def names(self) -> list[str]:
        return [self.column]

    def known_levels(self) -> list[str]:
        return self.levels

    def known_digests(self) -> list[int]:
        return digests_among(self.levels)

    def unseen(self, values: Any) -> Array:
        return self._codes(values) == UNSEEN_CODE

    def _codes(self, values: Any) -> Ints:
        values = pd.Categorical(values)
        codes = codes_among(values, self.levels)
        if np.any(codes == UNSEEN_CODE):
            by_digest = codes_among(hidden_names(values.categories), self.levels)
            codes = np.where(codes == UNSEEN_CODE, by_digest[values.codes], codes)
        return codes

    def encode(self, values: Any) -> Floats:
        codes = self._codes(values)
        features = super().encode(np.where(codes < 0, np.nan, codes))
        if self.fill is not None and self.center:
            features[codes == UNSEEN_CODE] = 0
        return features


class Category(Kind):
    name = "category"

    def claims(self, table: Table, name: str) -> bool:
        if table.columns[name].declared:
            table.add_evidence(name, "the table declares its categories")
        elif not table.holds_numbers(name):
            table.add_evidence(name, "its labels repeat, and match no known scale")
        return True

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        values = table.values(name, categorical=table.holds_numbers(name))
        assert isinstance(values, pd.Categorical)
        return ColumnSchema(name, self.name, values.categories.tolist()), values.as_unordered()

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        """Return a Categorical of the schema's levels, followed by any that it lacks."""
        column, levels = table.columns[name], schema.levels
        are_truths = places(levels, ["False", "True"]) == [0, 1] and column.is_numeric()
        codes = ranks_among(column, ["0", "1"] if are_truths else levels, strict=False)
        if codes.min() > UNSEEN_CODE:
            return pd.Categorical.from_codes(codes, levels)
        column.omit(column.non_answers())
        cells = column.categories()[0]
        unseen = cells[codes == UNSEEN_CODE].remove_unused_categories()
        codes[codes == UNSEEN_CODE] = np.where(
            unseen.isna(), -1, unseen.codes + np.intp(len(levels))
        )
        return pd.Categorical.from_codes(codes, [*levels, *unseen.categories])

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        values = pd.Categorical(values)
        n_rows = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
        can_score = training.ranks is not None and not training.baseline
        if can_score and np.count_nonzero(n_rows) > most_one_hot(len(values)):
            learnt = [TargetEncoding.fit(schema.name, values, training)]
        else:
            kept = n_rows >= training.min_frequency
            learnt = [Learnt(fit_one_hot(schema.name, values, kept, training))]
        scale = self.scale(values.categories.tolist())
        if scale is None or len(scale) < 3 or training.baseline:
            return learnt
        codes = codes_among(values, scale)
        positions = np.where(codes < 0, np.nan, codes)
        rare = set(values.categories[(n_rows > 0) & (n_rows < training.min_frequency)])
        levels = [hidden_names([level])[0] if level in rare else level for level in scale]
        position = Learnt(Position.fit(schema.name, positions, training, levels=levels))
        if training.selective and can_score and not _departs_from_linear(codes, training):
            return [position]
        return [*learnt, position]

    def scale(self, levels: list[str]) -> list[str] | None:
        """Return the levels from lowest to highest, if they have an order."""
        return usual_order(levels)


def most_one_hot(n_rows: int) -> int:
    """Return the most categories that are one-hot encoded, where labels allow target encoding."""
    return min(_MOST_CATEGORIES, max(min(_MOST_VALUES // n_rows, n_rows // 4), 10))


def hidden_names(labels: Iterable[Any]) -> list[str]:
    """Return each label's digest, as text that can stand for it in a list of levels."""
    return [f"{_HIDDEN}{digest:016x}" for digest in digests_of(labels).tolist()]


def digests_among(levels: list[str]) -> list[int]:
    """Return the digests that some of the levels stand for. It undoes `hidden_names`."""
    found = (re.fullmatch(_HIDDEN + "([0-9a-f]{16})", level) for level in levels)
    return [int(each[1], 16) for each in found if each]


def codes_among(values: Any, levels: list[str]) -> Ints:
    """Return each value's place among the `levels`; or else `BLANK_CODE` or `UNSEEN_CODE`."""
    values = pd.Categorical(values)
    place = {level: at for at, level in enumerate(levels)}
    found = [place.get(label, UNSEEN_CODE) for label in values.categories.tolist()]
    return np.array([*found, BLANK_CODE], dtype=np.intp)[values.codes]


def _departs_from_linear(positions: Ints, training: Training) -> bool:
    """Tell whether the levels' mean ranks depart from a line, by the F test for lack of fit."""
    known = positions >= 0
    x, y = positions[known], training.targets()[known].sum(axis=1)
    counts = np.bincount(x)
    df_between, df_within = np.count_nonzero(counts) - 2, len(x) - np.count_nonzero(counts)
    if min(df_between, df_within) < 1:
        return False
    means = (np.bincount(x, y) / np.maximum(counts, 1))[x]
    between = np.sum((means - np.polyval(np.polyfit(x, y, 1), x)) ** 2) / df_between
    within = np.sum((y - means) ** 2) / df_within
    return bool(between > within * fdtri(df_between, df_within, 1 - _LACK_OF_FIT_P_VALUE) + 1e-9)


def fit_one_hot(column: str, values: pd.Categorical, kept: Array, training: Training) -> OneHot:
    """Return the one-hot encoder of the `kept` categories."""
    levels = values.categories[kept].tolist()
    if len(levels) > MAX_CATEGORIES:
        raise ValueError(
            f"The column {column!r} has {len(levels):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or leave the column out."
        )
    if not levels:
        return OneHot(column, levels, int(training.baseline), None, None)
    known = values.codes >= 0
    totals = np.bincount(values.codes[known], training.weights[known], len(kept))[kept]
    shares = (totals / totals.sum()).tolist()
    fill = int(np.argmax(totals)) if training.fill else None
    return OneHot(column, levels, int(training.baseline), fill, shares)


KIND = Category()
