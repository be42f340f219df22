"""The tables that describe some items, overall or within groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.numbers import SPREAD, describe_numbers, shift_in_numbers
from ordinalkit.analysis.tables.shares import Crosstab
from ordinalkit.core.types import Ints
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.inference.multiple_testing import holm
from ordinalkit.inference.vcov.covariance import JointTest

#: The column of each table that numbers the groups, from 0.
GROUP = "group"
_INTERVAL = ["std_error", "lower", "upper"]
_COLUMNS = {
    "shares": ["column", GROUP, "level", "n", "estimate", *_INTERVAL],
    "numbers": ["column", GROUP, "n", "mean", *_INTERVAL, *SPREAD],
    "non_answers": ["column", GROUP, "answer", "n"],
}
_TESTS = ["column", "of", *JointTest._fields]


class Groups(NamedTuple):
    """Each analysed row's place among the `names`, or −1. The `values` are of the `columns`."""

    codes: Ints
    names: list[Any]
    columns: Sequence[str] = ()
    values: Sequence[tuple[Any, ...]] = ((),)

    @classmethod
    def of_all(cls, n_rows: int) -> "Groups":
        """Return one group that has every row."""
        return cls(np.zeros(n_rows, dtype=np.intp), ["All"])

    @classmethod
    def crossed(cls, codes: Ints, columns: list[str], values: list[tuple[Any, ...]]) -> "Groups":
        """Name the groups of one column by their values, and those of several by their labels."""
        groups = cls(codes, [own[0] for own in values], columns, values)
        return groups if len(columns) == 1 else groups._replace(names=groups.labels)

    @property
    def title(self) -> str:
        return " and ".join(self.columns)

    @property
    def labels(self) -> list[str]:
        """Each group's name away from the `title`, where a number must say whose it is."""
        return [
            ", ".join(
                f"{name} = {value}" if isinstance(value, int) else str(value)
                for name, value in zip(self.columns, own, strict=True)
            )
            for own in self.values
        ]

    def take(self, rows: Ints) -> "Groups":
        return self._replace(codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Described:
    """The shares of the levels, the summaries of the numbers, the non-answers and the tests."""

    shares: pd.DataFrame
    numbers: pd.DataFrame
    non_answers: pd.DataFrame
    tests: pd.DataFrame

    @classmethod
    def of(
        cls, items: list[Item], rows: Selection, groups: Groups, confidence: float
    ) -> "Described":
        """Describe items whose values are those of the `rows`."""
        parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
        codes, each = groups.codes, np.arange(len(groups.names))
        tests: list[tuple[Any, ...]] = []
        for item in items:
            if item.kind == "number":
                table = describe_numbers(rows, item.values, codes, len(each), confidence)
                parts["numbers"].append(table.assign(column=item.name, group=each))
                found = (
                    {"shift": shift_in_numbers(rows, item.values, codes, len(each))}
                    if len(each) > 1
                    else {}
                )
            elif item.kind == "options":
                table, own_tests = _describe_options(item, rows, groups, confidence)
                parts["shares"].append(table)
                tests, found = tests + own_tests, {}
            else:
                crossed = Crosstab(rows, item.values, codes, (len(each), len(item.levels)))
                table = crossed.shares(confidence).assign(column=item.name)
                table[GROUP], table["level"] = (
                    np.repeat(each, len(item.levels)),
                    item.levels * len(each),
                )
                parts["shares"].append(table)
                found = {"association": crossed.association()}
                found |= {"shift": crossed.shift()} if item.kind == "ordered" else {}
            tests += [(item.name, of, *test) for of, test in found.items() if test is not None]
            for answer, own in item.unanswered.items():
                counts = np.bincount(codes[own] + 1, rows.counts[own], len(each) + 1)[1:]
                columns = item.name, each, answer, counts.astype(np.int64)
                parts["non_answers"].append(
                    pd.DataFrame(dict(zip(_COLUMNS["non_answers"], columns, strict=True)))
                )
        tables = {
            name: pd.concat(own, ignore_index=True)[_COLUMNS[name]]
            if own
            else pd.DataFrame(columns=_COLUMNS[name])
            for name, own in parts.items()
        }
        return cls(**tables, tests=adjusted(pd.DataFrame(tests, columns=_TESTS)))


def _describe_options(
    item: Item, rows: Selection, groups: Groups, confidence: float
) -> tuple[pd.DataFrame, list[tuple[Any, ...]]]:
    """Return the share that ticked each option, and each option's test of association."""
    each, tables, tests = np.arange(len(groups.names)), [], []
    for level, ticks in zip(item.levels, item.values.T, strict=True):
        crossed = Crosstab(rows, ticks, groups.codes, (len(each), 2))
        ticked = crossed.shares(confidence).iloc[1::2]
        tables.append(ticked.assign(column=item.name, group=each, level=level))
        if (test := crossed.association()) is not None:
            tests.append((item.option_name(level), "association", *test))
    return pd.concat(tables).sort_values(GROUP, kind="stable"), tests


def adjusted(tests: pd.DataFrame) -> pd.DataFrame:
    """Adjust each kind of test over all the items."""
    tests["p_unadjusted"] = tests["p_value"] = tests["p_value"].astype(float)
    for _, own in tests.groupby("of"):
        tests.loc[own.index, "p_value"] = holm(own["p_value"].to_numpy())
    tests["denominator_df"] = tests["denominator_df"].where(tests["denominator_df"] < np.inf)
    return tests
