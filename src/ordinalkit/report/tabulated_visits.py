"""A tabulation of repeated visits: the first table, each arm by visit, dropout and change."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.longitudinal.schedule import planned_times
from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.panel import VISIT, Panel
from ordinalkit.analysis.tables.tables import GROUP, Described, Groups
from ordinalkit.core.output.bars import Bars
from ordinalkit.core.output.document import (
    Block,
    Heading,
    Paragraph,
    TableBlock,
    cells,
    format_p_value,
)
from ordinalkit.core.types import Ints
from ordinalkit.report.tabulation import Tabulated, bar_pictures, item_lines, of_item

#: A picture has at most so many of the visits.
_MOST_DRAWN = 12


@dataclass(eq=False)
class TabulatedVisits:
    """The `first` table, with a row for each subject, and the `repeated` items, with all rows.

    With no `time`, those are described over all their rows, clustered by the subject.
    """

    first: Tabulated
    repeated: Tabulated
    panel: Panel
    time: str | None
    visits: list[Any]

    @property
    def title(self) -> str:
        at = "" if self.time is None else f" at {len(self.visits):,} visits"
        by = "" if self.first.groups is None else f", by {self.first.groups.title}"
        counts = f"{len(self.panel.firsts):,} subjects{at}, {len(self.panel.subjects):,} rows"
        return f"{self.first.table}: {counts}{by}"

    @property
    def items(self) -> list[Item]:
        return [*self.repeated.items, *self._constant]

    @property
    def groups(self) -> Groups | None:
        return self.repeated.groups

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result's tables. The rows of a column that does not vary have no `VISIT`."""
        tables, varying = self.first.tables, {item.name for item in self.repeated.items}
        for item in self.repeated.items:
            varying |= set(map(item.option_name, item.levels if item.kind == "options" else ()))
        later = self.repeated.tables if self.time is None else vars(self._by_visit)
        for name in ("shares", "numbers", "non_answers", "tests"):
            parts = [later[name], tables[name][~tables[name]["column"].isin(varying)]]
            tables[name] = pd.concat([p for p in parts if len(p)] or parts[:1], ignore_index=True)
        if self.time is not None:
            tables |= {"dropout": self._dropout, "changes": self._changes}
        return tables

    @cached_property
    def blocks(self) -> list[Block]:
        first = self.first.blocks if self.first.items else []
        if self.time is None:
            return [*first, *(self.repeated.blocks if self.repeated.items else ())]
        return [*first, *(block for item in self.repeated.items for block in self._of_item(item))]

    def panels(self, items: list[Item], *, by_group: bool) -> list[Bars]:
        """Return the bars of each group over time, or else those of each item's groups."""
        constant = [item for item in items if item in self._constant]
        varying = [item for item in items if item not in constant]
        if self.time is None:
            later = self.repeated.panels(varying, by_group=by_group)
        else:
            later = [bars for item in varying for bars in self._bars(item)]
        return [*later, *self.first.panels(constant, by_group=by_group)]

    def page(self, notices: list[str]) -> str:
        """Return one self-contained page."""
        from ordinalkit.report.document import html

        blocks: list[Block] = []
        if self.first.items:
            blocks += [Heading("The subjects"), *self.first.blocks]
        if self.time is None and self.repeated.items:
            blocks += [*self.repeated.pictures(), Heading("All rows"), *self.repeated.blocks]
        elif self.time is not None:
            for item in self.repeated.items:
                blocks += [Heading(f"{item.label} over time"), *bar_pictures(self._bars(item))]
                if len(self._drawn) < len(self.visits) and item.kind in ("ordered", "category"):
                    note = f"The bars show {len(self._drawn)} of the visits. The tables have all."
                    blocks.append(Paragraph(note, muted=True))
                blocks += self._of_item(item)
        return html(self.title, [*blocks, *map(Paragraph, notices)])

    @cached_property
    def _constant(self) -> list[Item]:
        varying = {item.name for item in self.repeated.items}
        return [item for item in self.first.items if item.name not in varying]

    @cached_property
    def _arms(self) -> Groups:
        return self.groups or Groups.of_all(len(self.panel.subjects))

    @cached_property
    def _by_visit(self) -> Described:
        return self.panel.describe(self.repeated.items, self._arms, self.first.confidence)

    @cached_property
    def _dropout(self) -> pd.DataFrame:
        return self.panel.dropout(self.repeated.items, self._arms)

    @cached_property
    def _changes(self) -> pd.DataFrame:
        return self.panel.changes(self.repeated.items, self._arms)

    @cached_property
    def _drawn(self) -> Ints:
        """The planned visits: a bar of the few who came between them would distort the trend."""
        planned = planned_times(self.panel.subjects, self.panel.visits.astype(float))
        visits = np.arange(len(self.visits)) if planned is None else planned.astype(int)
        return np.unique(visits[np.linspace(0, len(visits) - 1, _MOST_DRAWN).round().astype(int)])

    def _of_item(self, item: Item) -> Iterator[Block]:
        dropout = of_item(self._dropout, item)
        lines = dict(item_lines(self._by_visit, item, with_intervals=False))
        caption = f"{item.name} at each visit"
        if item.kind != "number":
            caption += f": subjects, and their {self.first.percentage} of those who answered"
        rows = list(zip(dropout["observed"], *lines.values(), strict=True))
        yield self._table(caption, dropout, ["n", *lines], rows)
        yield from self._between_groups(item)

        caption = (
            f"Dropout from {item.name}. A subject who missed a visit answered later, and one who "
            "is lost did not"
        )
        rows = [
            (row.observed, row.missed, f"{row.lost:,} ({row.lost / max(row.subjects, 1):.1%})")
            for row in dropout.itertuples()
        ]
        yield self._table(caption, dropout, ["observed", "missed", "lost so far"], rows)

        if len(changes := of_item(self._changes, item)):
            caption = (
                f"Change in {item.name} since {self.time} = {self.visits[0]}, in the subjects with "
                f"both visits ({changes['test'].iloc[0]} test, unadjusted). It does not compare "
                "groups"
            )
            rows = [
                (row.n, row.lower, row.same, row.higher, _p_value(row.p_value))
                for row in changes.itertuples()
            ]
            yield self._table(caption, changes, ["pairs", "lower", "same", "higher", "p"], rows)

    def _between_groups(self, item: Item) -> Iterator[Block]:
        tests = of_item(self._by_visit.tests, item)
        tests = tests[(tests[VISIT] > 0) | self.first.p_values]
        if len(tests := tests[tests["of"] == "shift"] if item.kind == "ordered" else tests):
            caption = (
                f"Differences in {item.name} between the groups, among those who answered "
                f"({'; '.join(tests['test'].unique())}). Holm's adjustment is over all visits and "
                "columns"
            )
            rows = [
                (self.visits[row.visit], _p_value(row.p_unadjusted), _p_value(row.p_value))
                for row in tests.itertuples()
            ]
            yield TableBlock(caption, [str(self.time), "p", "adjusted p"], cells(rows))

    def _table(
        self, caption: str, keys: pd.DataFrame, header: list[str], rows: list[Any]
    ) -> TableBlock:
        """Put each row's group and visit before it."""
        labels = {str(self.time): [self.visits[visit] for visit in keys[VISIT]]}
        if self.groups is not None:
            labels = {self.groups.title: [self.groups.names[g] for g in keys[GROUP]]} | labels
        lines = [[*own, *row] for *own, row in zip(*labels.values(), rows, strict=True)]
        return TableBlock(caption, [*labels, *header], cells(lines), n_labels=len(labels))

    def _bars(self, item: Item) -> list[Bars]:
        if item.kind not in ("ordered", "category"):
            return []
        table, shape = (
            of_item(self._by_visit.shares, item),
            (-1, len(self.visits), len(item.levels)),
        )
        shares, counts = (table[name].to_numpy().reshape(shape) for name in ("estimate", "n"))
        drawn = self._drawn
        names = [self.visits[visit] for visit in drawn]
        names = [name if isinstance(name, str) else f"{self.time} = {name}" for name in names]
        return [
            Bars(
                item.label if self.groups is None else f"{item.label}: {arm}",
                names,
                item.levels,
                shares[group, drawn],
                counts[group, drawn].sum(axis=1).tolist(),
                are_arms=True,
                ordered=item.kind == "ordered",
            )
            for group, arm in enumerate(self._arms.labels)
        ]


def _p_value(value: float) -> str:
    return "-" if np.isnan(value) else format_p_value(value)
