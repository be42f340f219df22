"""A tabulation as a document and as a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.balance import standardized_differences
from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.panel import CHANGES, DROPOUT
from ordinalkit.analysis.tables.tables import GROUP, Described, Groups
from ordinalkit.core.output import document
from ordinalkit.core.output.bars import Bars
from ordinalkit.core.output.document import (
    Block,
    Cell,
    Heading,
    Paragraph,
    TableBlock,
    format_p_value,
)
from ordinalkit.inference.designs.selection import Selection

#: Past this many groups, a cell has no room for its interval.
_MOST_WITH_INTERVALS = 3
_MOST_ITEMS_IN_A_PICTURE, _MOST_PICTURES, _MOST_ARMS = 20, 40, 30
_SHORTEST_STEM = 20
#: An unordered item is drawn on the page if it has at most so many levels.
_MOST_UNORDERED = 12


@dataclass(eq=False)
class Tabulated:
    """Some items of a table, with the rows and the groups that they are described in."""

    table: str
    items: list[Item]
    rows: Selection
    groups: Groups | None
    confidence: float
    lines: list[str]
    #: Whether the document has them.
    intervals: bool = True
    p_values: bool = True
    #: What a row is.
    unit: str = "rows"

    @cached_property
    def overall(self) -> Described:
        everyone = Groups.of_all(len(self.rows.kept))
        return Described.of(self.items, self.rows, everyone, self.confidence)

    @cached_property
    def by_group(self) -> Described:
        assert self.groups is not None
        return Described.of(self.items, self.rows, self.groups, self.confidence)

    @cached_property
    def balance(self) -> pd.DataFrame:
        """Each group's standardized differences from the first."""
        if self.groups is None:
            return standardized_differences([], self.overall)
        return standardized_differences(self.items, self.by_group)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result's tables, whose groups are numbered."""
        described = self.overall if self.groups is None else self.by_group
        return vars(described) | {
            "standardized_differences": self.balance,
            "dropout": pd.DataFrame(columns=DROPOUT),
            "changes": pd.DataFrame(columns=CHANGES),
        }

    @property
    def title(self) -> str:
        by = "" if self.groups is None else f", by {self.groups.title}"
        return f"{self.table}: {self.rows.counts.sum():,.0f} rows{by}"

    @property
    def percentage(self) -> str:
        is_weighted = np.any(self.rows.weights != self.rows.counts)
        return "weighted percentage" if is_weighted else "percentage"

    @cached_property
    def blocks(self) -> list[Block]:
        """The lines on the design, the table, and the tests."""
        design, lines = self.rows.design, list(self.lines)
        if design is not None:
            lines += [f"Design: {design.description}; {design.df:,.10g} df", *design.notes]
        is_crossed = self.groups is not None and len(self.groups.columns) > 1
        tables = map(self._crossed_table, self.items) if is_crossed else [self._first_table()]
        return [*map(Paragraph, lines), *tables, *self._tests()]

    def panels(self, items: list[Item], *, by_group: bool) -> list[Bars]:
        """Return the bars of each item's groups, or else those of each scale's items."""
        multiple = [self._option_bars(i, by_group) for i in items if i.kind == "options"]
        single = [item for item in items if item.kind != "options"]
        return [*self._level_bars(single, by_group), *multiple]

    def _option_bars(self, item: Item, by_group: bool) -> Bars:
        """Return a bar for each option of a multiple response, and for each group within it."""
        groups = self.groups if by_group else None
        found = self.overall if groups is None else self.by_group
        table = of_item(found.shares, item)
        table = pd.concat([table[table["level"] == level] for level in item.levels])
        names, answered = list(map(str, table["level"])), self.rows.counts * ~item.is_blank
        sizes = np.array([answered.sum()])
        if groups is not None:
            names = [f"{n}: {groups.names[g]}" for n, g in zip(names, table[GROUP], strict=True)]
            sizes = np.bincount(groups.codes + 1, answered)[1:]
        shares = np.column_stack([table["estimate"], 1 - table["estimate"]])
        counts = sizes[table[GROUP]].astype(int).tolist()
        levels = ["ticked", "not ticked"]
        return Bars(item.label, names, levels, shares, counts, are_arms=False, ordered=False)

    def _level_bars(self, items: list[Item], by_group: bool) -> list[Bars]:
        if by_group and self.groups is not None:
            names = self.groups.labels
            return [_bars(self.by_group, [item], item.label, names, True) for item in items]
        scales: dict[tuple[Any, ...], list[Item]] = {}
        for item in items:
            scales.setdefault((item.kind, *item.levels), []).append(item)
        runs = [
            own[start : start + _MOST_ITEMS_IN_A_PICTURE]
            for own in scales.values()
            for start in range(0, len(own), _MOST_ITEMS_IN_A_PICTURE)
        ]
        return [_bars(self.overall, run, *_stem_and_ends(run), False) for run in runs]

    def page(self, notices: list[str]) -> str:
        """Return one self-contained page."""
        from ordinalkit.report.document import html

        blocks = [*self.pictures(), Heading("The table"), *self.blocks]
        return html(self.title, [*blocks, *map(Paragraph, notices)])

    def pictures(self) -> list[Block]:
        """Return the sections of stacked bars."""
        ordered = [item for item in self.items if item.kind == "ordered"]
        blocks: list[Block] = []
        sections = {"The ordered items": self.panels(ordered, by_group=False)}
        unordered = [
            item
            for item in self.items
            if item.kind in ("category", "options") and 2 < len(item.levels) <= _MOST_UNORDERED
        ]
        sections["The unordered items"] = self.panels(unordered, by_group=False)
        if self.groups is not None and len(self.groups.names) <= _MOST_ARMS:
            single = [item for item in unordered if item.kind == "category"]
            sections[f"By {self.groups.title}"] = self.panels(ordered + single, by_group=True)
        for heading, panels in sections.items():
            if panels:
                blocks += [Heading(heading), *bar_pictures(panels)]
        return blocks

    def _crossed_table(self, item: Item) -> TableBlock:
        """Give each combination of several columns a row, since they are too many for a header."""
        assert self.groups is not None
        groups, lines = self.groups, dict(item_lines(self.by_group, item, with_intervals=False))
        sizes = np.bincount(groups.codes + 1, self.rows.counts)[1:]
        rows = [
            [*values, f"{size:,.0f}", *figures]
            for values, size, *figures in zip(groups.values, sizes, *lines.values(), strict=True)
        ]
        caption = item.name if item.label == item.name else f"{item.name}: {item.label}"
        if item.kind != "number":
            caption += (
                f". {self.unit.capitalize()}, and their {self.percentage} of those who answered"
            )
        header = [*groups.columns, "n", *lines]
        return TableBlock(caption, header, document.cells(rows), n_labels=len(groups.columns))

    def _first_table(self) -> TableBlock:
        header, parts = ["", f"All (n = {self.rows.counts.sum():,.0f})"], [self.overall]
        if (groups := self.groups) is not None:
            sizes = np.bincount(groups.codes + 1, self.rows.counts)[1:]
            header += [
                f"{name} (n = {n:,.0f})" for name, n in zip(groups.names, sizes, strict=True)
            ]
            parts.append(self.by_group)
        with_intervals = self.intervals and len(header) - 2 <= _MOST_WITH_INTERVALS
        has_balance = groups is not None and len(groups.names) > 1
        lines = []
        for item in self.items:
            name = item.name if item.label == item.name else f"{item.name}: {item.label}"
            if item.kind == "options":
                name += " (multiple response)"
            elif item.kind == "category" and len(item.levels) > 2:
                name += " (unordered)"
            lines.append([name, *[""] * (len(header) - 1), self._largest_difference(item.name)])
            sides = [list(item_lines(part, item, with_intervals)) for part in parts]
            for same in zip(*sides, strict=True):
                level, figures = same[0][0], [cell for _, cells in same for cell in cells]
                balance = self._largest_difference(item.option_name(level))
                lines.append([f"– {level}", *figures, balance])
        caption = f"{self.unit.capitalize()}, and their {self.percentage} of those who answered"
        if with_intervals:
            caption += f" ({100 * self.confidence:g}% interval)"
        if any(item.unanswered for item in self.items):
            caption += ". Non-answers are in brackets"
        if has_balance and groups is not None:
            header.append("SMD")
            caption += ". SMD is the absolute standardized difference"
            caption += f" from {groups.names[0]}, at its largest" if len(groups.names) > 2 else ""
        return TableBlock(caption, header, [list(map(Cell, line[: len(header)])) for line in lines])

    def _largest_difference(self, name: str) -> str:
        own = self.balance["estimate"][self.balance["column"] == name].dropna()
        return f"{own.abs().max():.2f}" if len(own) else ""

    def _tests(self) -> Iterator[Block]:
        if self.groups is None or not self.p_values or not len(tests := self.by_group.tests):
            return
        found = {(row.column, row.of): row.p_value for row in tests.itertuples()}

        def cell(name: str, of: str) -> Cell:
            p = found.get((name, of), np.nan)
            return Cell("-" if np.isnan(p) else format_p_value(p))

        names = list(dict.fromkeys(tests["column"]))
        lines = [[Cell(name), cell(name, "association"), cell(name, "shift")] for name in names]
        caption = (
            f"P-values of differences between the groups ({'; '.join(tests['test'].unique())})"
        )
        if len(names) > 1:
            caption += ", with Holm's adjustment over the columns"
        yield TableBlock(caption, ["", "any difference", "a shift in level"], lines)


def bar_pictures(panels: list[Bars]) -> Iterator[Block]:
    """Draw each panel in a picture of its own."""
    from ordinalkit.plots import likert
    from ordinalkit.report.pictures import picture

    for bars in panels[:_MOST_PICTURES]:
        size, draw = (likert.WIDTH, likert.height(bars)), partial(likert.draw_bars, bars=bars)
        yield picture("Percentages of those who answered", size, draw)
    if len(panels) > _MOST_PICTURES:
        yield Paragraph(f"These are the first {_MOST_PICTURES} of {len(panels):,}.")


def of_item(table: pd.DataFrame, item: Item) -> pd.DataFrame:
    """Return an item's rows of a table."""
    return table[table["column"] == item.name]


def item_lines(
    found: Described, item: Item, with_intervals: bool
) -> Iterator[tuple[str, list[str]]]:
    """Yield each line of an item: its name, and a cell for each group."""
    if item.kind == "number":
        rows = list(of_item(found.numbers, item).itertuples())
        spread = np.nanstd(item.values) if not np.isnan(item.values).all() else 0
        digits = int(np.clip(2 - np.floor(np.log10(spread)), 0, 8)) if spread > 0 else 1

        def spelt(value: float) -> str:
            return "-" if np.isnan(value) else f"{value:,.{digits}f}"

        yield "mean (SD)", [f"{spelt(row.mean)} ({spelt(row.std_dev)})" for row in rows]
        yield (
            "median (quartiles)",
            [
                f"{spelt(row.median)} ({spelt(row.lower_quartile)} to {spelt(row.upper_quartile)})"
                for row in rows
            ],
        )
    else:
        cells = [_share(row, with_intervals) for row in of_item(found.shares, item).itertuples()]
        for place, level in enumerate(item.levels):
            yield str(level), cells[place :: len(item.levels)]
    counts = of_item(found.non_answers, item)
    for answer in item.unanswered:
        yield f"({answer})", [f"{n:,}" for n in counts["n"][counts["answer"] == answer]]


def _share(row: Any, with_interval: bool) -> str:
    if np.isnan(row.estimate):
        return "0"
    cell = f"{row.n:,}: {row.estimate:.1%}"
    if with_interval and not np.isnan(row.lower):
        cell += f" ({100 * row.lower:.1f}–{100 * row.upper:.1f})"
    return cell


def _bars(
    found: Described, items: list[Item], title: str, names: list[str], are_arms: bool
) -> Bars:
    table, levels = pd.concat([of_item(found.shares, item) for item in items]), items[0].levels
    shares, counts = (table[name].to_numpy().reshape(-1, len(levels)) for name in ("estimate", "n"))
    sizes, is_ordered = counts.sum(axis=1).tolist(), items[0].kind == "ordered"
    return Bars(title, names, levels, shares, sizes, are_arms, is_ordered)


def _stem_and_ends(items: list[Item]) -> tuple[str, list[str]]:
    """Part the words that all the questions begin with from the rest of each."""
    words = [item.label.split() for item in items]
    count = len(list(takewhile(lambda same: len(set(same)) == 1, zip(*words, strict=False))))
    stem = " ".join(words[0][:count])
    if len(stem) < _SHORTEST_STEM or count == min(map(len, words)):
        return "", [item.label for item in items]
    return f"{stem.rstrip(' -:')} …", [" ".join(own[count:]) for own in words]
