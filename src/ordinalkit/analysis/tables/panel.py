"""A long table of repeated visits: its subjects, their values at each visit, and their dropout."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.paired import paired_test
from ordinalkit.analysis.tables.tables import GROUP, Described, Groups, adjusted
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.selection import Selection

#: The column of each table that numbers the visits, from 0.
VISIT = "visit"
DROPOUT = ["column", GROUP, VISIT, "subjects", "observed", "missed", "lost", "last_seen"]
CHANGES = ["column", GROUP, VISIT, "n", "lower", "same", "higher", "test", "p_value"]


@dataclass(eq=False)
class Panel:
    """Each analysed row's subject and visit, both numbered from 0.

    Attributes
    ----------
    select : callable
        Given some of the analysed rows' positions, in order, returns their `Selection`.
    """

    subjects: Ints
    visits: Ints
    select: Callable[[Ints], Selection]

    @property
    def n_visits(self) -> int:
        return int(self.visits.max()) + 1

    @cached_property
    def firsts(self) -> Ints:
        """The row of each subject's first visit, in the table's order."""
        order = np.lexsort((self.visits, self.subjects))
        return np.sort(order[np.unique(self.subjects[order], return_index=True)[1]])

    @cached_property
    def by_subject(self) -> Selection:
        """One row for each subject."""
        return self.select(self.firsts)

    def varies(self, values: Array, is_blank: Array) -> bool:
        """Tell whether a subject gave different answers."""
        known = values[self.answered_rows(is_blank)]
        return bool(np.any(values[~is_blank] != known[~is_blank]))

    def answered_rows(self, is_blank: Array) -> Ints:
        """For each row, return the subject's first row that has an answer, if there is one."""
        order = np.lexsort((self.visits, is_blank, self.subjects))
        return order[np.unique(self.subjects[order], return_index=True)[1]][self.subjects]

    def filled(self, groups: Groups) -> Groups:
        """Give a subject's group to all its rows, unless subjects change their groups."""
        is_blank = groups.codes < 0
        if self.varies(groups.codes, is_blank):
            return groups
        return groups.take(self.answered_rows(is_blank))

    def once(self, item: Item) -> Item:
        """Return an item that does not vary, for each subject."""
        own = item.take(self.answered_rows(item.is_blank)[self.firsts])
        return own.blanked(np.zeros(len(self.firsts), dtype=bool))

    def at_baseline(self, item: Item) -> Item:
        """Return each subject's answer at the first visit, which is blank if that was missed."""
        return item.take(self.firsts).blanked(self.visits[self.firsts] > 0)

    def describe(self, items: list[Item], groups: Groups, confidence: float) -> Described:
        """Describe the items at each visit, in tables that also have `VISIT`."""
        parts = []
        for visit in range(self.n_visits):
            rows = np.flatnonzero(self.visits == visit)
            own = [item.take(rows) for item in items]
            parts.append(Described.of(own, self.select(rows), groups.take(rows), confidence))
        places = {item.name: place for place, item in enumerate(items)}
        tables = {}
        for name in ("shares", "numbers", "non_answers", "tests"):
            each = [getattr(part, name).assign(visit=v) for v, part in enumerate(parts)]
            table = pd.concat([own for own in each if len(own)] or each[:1], ignore_index=True)
            keys = table.assign(place=table["column"].map(places))
            order = keys.sort_values(
                [key for key in ("place", GROUP) if key in keys], kind="stable"
            )
            tables[name] = table.loc[order.index].reset_index(drop=True)
        tests = tables.pop("tests")
        return Described(**tables, tests=adjusted(tests.assign(p_value=tests["p_unadjusted"])))

    def dropout(self, items: list[Item], groups: Groups) -> pd.DataFrame:
        """Count each group's subjects who answered at a visit, missed it, or had been lost."""
        arms, rows = groups.codes[self.firsts], []
        for item in items:
            seen = ~np.isnan(self._wide(np.where(item.is_blank, np.nan, 0.0)))
            last = np.where(seen, np.arange(self.n_visits), -1).max(axis=1)
            for group in range(len(groups.names)):
                own_seen, own_last = seen[arms == group], last[arms == group]
                for visit in range(self.n_visits):
                    observed, lost = own_seen[:, visit].sum(), np.sum(own_last < visit)
                    counts = len(own_last), observed, len(own_last) - observed - lost, lost
                    rows.append((item.name, group, visit, *counts, np.sum(own_last == visit)))
        return pd.DataFrame(rows, columns=DROPOUT)

    def changes(self, items: list[Item], groups: Groups) -> pd.DataFrame:
        """Test each group's change from the first visit to each later one."""
        arms, rows = groups.codes[self.firsts], []
        for item in items:
            is_binary = item.kind != "options" and len(item.levels) == 2
            if item.kind not in ("ordered", "number") and not is_binary:
                continue
            wide = self._wide(np.where(item.is_blank, np.nan, item.values))
            # Rounding keeps equal changes of decimals tied.
            moves = np.round(wide - wide[:, :1], 10)
            for group in range(len(groups.names)):
                for visit in range(1, self.n_visits):
                    own = np.where(arms == group, moves[:, visit], np.nan)
                    counts = np.sum(own < 0), np.sum(own == 0), np.sum(own > 0)
                    test = paired_test(self.by_subject, own, is_binary=is_binary)
                    rows.append((item.name, group, visit, sum(counts), *counts, *test))
        return pd.DataFrame(rows, columns=CHANGES)

    def _wide(self, values: Floats) -> Floats:
        """Return a row for each of the `firsts`, and a column for each visit."""
        wide = np.full((len(self.firsts), self.n_visits), np.nan)
        wide[self.subjects, self.visits] = values
        return wide[self.subjects[self.firsts]]
