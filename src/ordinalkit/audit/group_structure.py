"""What a column's structure says of it: whether it labels units, or measures a quantity."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.layout import UncomputedColumn
from ordinalkit.data.reading.table import Table
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.kinds.naming import is_named_as_a_thing, is_named_as_an_id

#: With fewer values, a column is an ordinary category.
FEWEST_GROUPS = 10
#: So many groups of at most so many rows are units, whatever else is known of them.
_MANY_GROUPS, _SMALL_GROUP = 20, 30
#: The median gap between sparse codes, in steps of their greatest common divisor.
#: Less will do if all have the same number of digits.
_SPARSE_GAP, _SPARSE_GAP_AT_ONE_WIDTH = 20, 3
_LEAST_SERIAL_ERROR = 0.12
_PREVIEW_ROWS, _FIRST_CELLS = 1_000, 20
_LONGEST_CODE = 80
_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d*[1-9]\d*\s*")


def is_named_as_a_unit(name: str) -> bool:
    """Tell whether a name is such as "patient", "Subject No" or "order_id". It only breaks ties."""
    return is_named_as_an_id(name) or is_named_as_a_thing(name)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column of many values that repeat. `groups` numbers them, and each blank is a group."""

    name: str
    values: pd.Series
    groups: Ints
    sizes: Ints
    n_values: int

    @classmethod
    def of(cls, name: str, values: pd.Series) -> Self | None:
        """Return None for a column that can't label groups."""
        is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
        if is_ordered or values.dtype.kind in "bmM":
            return None
        if values.dtype.kind == "f" and not _are_whole(values):
            return None
        if values.dtype.kind in "iuf" and np.all(
            np.diff(values.to_numpy(float, na_value=np.nan)) > 0
        ):
            return None
        groups = as_groups(values)
        sizes = np.bincount(groups)
        n_values = len(sizes) - int(values.isna().sum())
        if n_values < FEWEST_GROUPS or sizes.max() >= len(groups) / 4:
            return None
        rows_recur = sizes[sizes > 1].sum() > 0.2 * len(groups)
        return cls(name, values, groups, sizes, n_values) if rows_recur else None

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @property
    def is_named(self) -> bool:
        return is_named_as_a_unit(self.name)

    @property
    def are_many(self) -> bool:
        return self.n_values >= _MANY_GROUPS and self.sizes.mean() >= 1.5

    @property
    def are_many_and_small(self) -> bool:
        """Whether a typical row has few fellows, so that new rows will bring new values."""
        return self.are_many and int(self.sizes @ self.sizes) <= _SMALL_GROUP * len(self.groups)

    @cached_property
    def come_in_short_runs(self) -> bool:
        n_runs, n_groups = 1 + np.count_nonzero(np.diff(self.groups)), len(self.sizes)
        return bool(n_runs < 1.2 * n_groups and len(self.groups) < _SMALL_GROUP * n_groups)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether the numbers repeat with wide gaps between them, as a quantity's would not."""
        distinct = self._by_value[0]
        if np.ptp(distinct) > 2**62:
            return True
        gaps = np.diff(distinct).astype(np.int64)
        have_one_width = len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
        least = _SPARSE_GAP_AT_ONE_WIDTH if have_one_width else _SPARSE_GAP
        return bool(np.median(gaps) >= least * np.gcd.reduce(gaps))

    @property
    def is_consecutive(self) -> bool:
        """Whether the numbers fill most of their range, as 1, 2, 3 and 10, 20, 30 do."""
        gaps = np.diff(self._by_value[0]).astype(np.int64)
        return bool(len(gaps) * np.gcd.reduce(gaps) > 0.6 * gaps.sum())

    def is_a_quantity(self, outcome: Floats) -> bool:
        """Tell whether neighbouring numbers are alike, in their outcomes or their frequencies.

        Codes are arbitrary, so the serial correlation of either is then 0, give or take 1 / √n.
        """
        if not self.is_number:
            return False
        _, groups, sizes, known = self._by_value
        deviations = outcome[known] - outcome[known].mean()
        effects = np.bincount(groups, deviations) / np.sqrt(sizes)
        # Among very many codes, those given out together are a little alike.
        chance = max(1 / np.sqrt(len(sizes)), _LEAST_SERIAL_ERROR)
        if self.is_sparse:
            is_balanced = sizes.var() < sizes.mean() / 2
            return not is_balanced and _serial_correlation(effects) > 3 * chance
        if _serial_correlation(np.sqrt(sizes)) > 3.5 * chance and not self.come_in_short_runs:
            return True
        return bool(_serial_correlation(effects) > 2.5 * chance)

    def neighbours_differ(self, outcome: Floats, p_value: float) -> bool:
        """Tell whether neighbouring numbers' outcomes differ beyond noise, nearly as any two do."""
        _, groups, sizes, known = self._by_value
        outcome = outcome[known]
        means = np.bincount(groups, outcome) / sizes
        df_within = max(len(groups) - len(sizes), 1)
        within = np.sum((outcome - means[groups]) ** 2) / df_within
        # Von Neumann's ratio: the squared steps between neighbours, beside what noise alone gives.
        precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        stepwise = np.mean(np.diff(means) ** 2 * precisions)
        overall = sizes @ (means - outcome.mean()) ** 2 / (len(sizes) - 1)
        df_steps = 2 * len(precisions) / 3  # each step shares a mean with the next
        beyond_noise = fdtrc(df_steps, df_within, stepwise / max(within, 1e-12)) < p_value
        return bool(beyond_noise and stepwise - within > (overall - within) / 2)

    @cached_property
    def _by_value(self) -> tuple[Floats, Ints, Ints, Any]:
        """The distinct numbers, the known rows' places among them, their counts, and those rows."""
        numbers = self.values.to_numpy(dtype=np.float64, na_value=np.nan)
        known = np.isfinite(numbers)
        places, distinct = pd.factorize(numbers[known], sort=True)
        return distinct, places, np.bincount(places), known


def as_groups(values: pd.Series) -> Ints:
    """Number the distinct values from 0, in the order of the rows. Each blank is a group."""
    codes = np.asarray(pd.factorize(values)[0], dtype=np.intp)
    blank = codes < 0
    codes[blank] = codes.max(initial=-1) + 1 + np.arange(blank.sum())
    return codes


def intraclass_correlation(values: Floats, groups: Ints) -> tuple[float, float]:
    """Return the one-way analysis of variance's estimate, and the p-value of its F test."""
    sizes = np.bincount(groups)
    sizes, sums = sizes[sizes > 0], np.bincount(groups, values - values.mean())[sizes > 0]
    df_between, df_within = len(sizes) - 1, len(values) - len(sizes)
    total = len(values) * values.var()
    if min(df_between, df_within) < 1 or not total > 0:
        return 0.0, 1.0
    explained = sums @ (sums / sizes)
    between, within = explained / df_between, max(total - explained, 1e-9 * total) / df_within
    usual_size = (len(values) - sizes @ sizes / len(values)) / df_between
    correlation = (between - within) / (between + (usual_size - 1) * within)
    return float(correlation), float(fdtrc(df_between, df_within, between / within))


def may_label_groups(column: Column) -> bool:
    """Rule out measurements, prose and short scales from a few cells, before a column is read."""
    if isinstance(column, UncomputedColumn):
        return False
    places = _preview_rows(len(column.rows))
    if (series := getattr(column, "series", None)) is None:
        cells = column.text.take(places).drop_null().unique()
        if _are_fractions(cells[:_FIRST_CELLS].to_pylist()):
            return False
        texts = cells.to_pylist()
    elif series.dtype.kind in "bmM":
        return False
    elif series.dtype.kind in "iuf":
        numbers = pd.unique(series.array[places].to_numpy(dtype=np.float64, na_value=np.nan))
        return len(numbers) >= FEWEST_GROUPS and not np.any(np.abs(np.modf(numbers)[0]) > 0)
    else:
        texts = [str(cell) for cell in series.iloc[places].dropna().unique()]
    if len(texts) < FEWEST_GROUPS or np.mean([len(text) for text in texts]) > _LONGEST_CODE:
        return False
    return not _are_fractions(texts[:_FIRST_CELLS])


def _are_fractions(texts: list[str]) -> bool:
    return sum(_FRACTION.fullmatch(text) is not None for text in texts) >= FEWEST_GROUPS


def unused_column(table: Table, name: str) -> pd.Series:
    """Return a column that no model reads, as a candidate. One that can't be read is blank."""
    column, kind = table.columns[name], table.declared_kind(name)
    values = pd.Series(np.full(len(table.rows), np.nan))
    is_label = kind in ("entity", "category", "identifier")
    if is_label or (kind is None and not column.is_dates() and not _lists_options(table, name)):
        with suppress(ValueError):
            holds_numbers = not is_label and table.holds_numbers(name)
            numbers = column.plain_values() if holds_numbers else None
            values = pd.Series(column.categories()[0] if numbers is None else numbers)
    column.forget()
    return values


def _lists_options(table: Table, name: str) -> bool:
    return KINDS["multiple response"].claims(table, name)


def _preview_rows(n_rows: int) -> Ints:
    if n_rows <= _PREVIEW_ROWS:
        return np.arange(n_rows)
    return np.random.default_rng(0).integers(n_rows, size=_PREVIEW_ROWS)


def _are_whole(values: pd.Series) -> bool:
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isinf(numbers).any():
        return False
    return not any(np.any(np.abs(part - np.round(part)) > 0) for part in (numbers[:100], numbers))


def _serial_correlation(values: Floats) -> float:
    centred = values - values.mean()
    total = float(centred @ centred)
    return float(centred[1:] @ centred[:-1]) / total if total > 1e-12 else 0.0
