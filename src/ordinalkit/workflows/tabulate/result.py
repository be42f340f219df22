"""The result of `tabulate`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.analysis.tables.panel import VISIT
from ordinalkit.analysis.tables.tables import GROUP
from ordinalkit.core.messages import suggestion
from ordinalkit.core.output import document
from ordinalkit.core.output.document import Paragraph
from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.data.write import write_csv
from ordinalkit.report.tabulated_visits import TabulatedVisits
from ordinalkit.report.tabulation import Tabulated

_TABLES = (
    "shares",
    "numbers",
    "non_answers",
    "tests",
    "standardized_differences",
    "dropout",
    "changes",
)
FILES = (*(f"{name}.csv" for name in _TABLES), "summary.md", "summary.tex", "report.html")


class Tabulation:
    """What `tabulate` returns. It prints as a table, and shows as HTML in a notebook.

    Attributes
    ----------
    shares : DataFrame
        ``column``, the `by` columns, any `time`, ``level``, ``n``, ``estimate``, ``std_error``,
        ``lower`` and ``upper``. ``n`` counts rows, whatever their sampling weights. With `subject`,
        a column that does not vary counts each subject once, and has no `time`.
    numbers : DataFrame
        For the columns of numbers: ``n``, ``mean`` with its error and interval, ``std_dev`` and the
        quartiles.
    non_answers : DataFrame
        The count ``n`` of each ``answer`` such as "Refused", and of the blanks.
    tests : DataFrame
        With `by`, a row for each column and test: ``of`` is "association" or "shift". ``p_value``
        has Holm's adjustment over the columns, and ``p_unadjusted`` has none. With `time`, the
        groups are compared at each visit, and the adjustment is over the visits too.
    standardized_differences : DataFrame
        Each group against the first, for each column: the ``estimate`` is in pooled standard
        deviations. With over two levels it has no sign. With `time`, it is at the first visit.
    dropout : DataFrame
        With `subject` and `time`, for each column, group and visit: the group's ``subjects``, and
        how many were ``observed``, ``missed`` it and answered later, or were ``lost`` by then.
        ``last_seen`` counts those whose last answer is at this visit.
    changes : DataFrame
        With `subject` and `time`, each group's paired ``test`` of a change since the first visit:
        ``n`` pairs, how many are ``lower``, the ``same`` and ``higher``, and the ``p_value``.
    """

    def __init__(self, found: Tabulated | TabulatedVisits, notices: list[str], source: Any) -> None:
        self._found, self._notices = found, notices
        self._source = None if source is None else Path(source).resolve()
        tables = {name: self._with_names(table) for name, table in found.tables.items()}
        self.shares, self.numbers = tables["shares"], tables["numbers"]
        self.non_answers, self.tests = tables["non_answers"], tables["tests"]
        self.standardized_differences = tables["standardized_differences"]
        self.dropout, self.changes = tables["dropout"], tables["changes"]

    def __repr__(self) -> str:
        return f"{document.printable_line(self._found.title)}\n{document.text(self._found.blocks)}"

    def _repr_html_(self) -> str:
        return document.notebook_html([Paragraph(self._found.title), *self._found.blocks])

    def to_markdown(self) -> str:
        """Return GitHub-flavoured Markdown."""
        return document.markdown(self._found.title, self._found.blocks)

    def to_latex(self) -> str:
        """Return LaTeX to ``\\input`` into a paper that loads booktabs and graphicx."""
        return document.latex(self._found.title, self._found.blocks)

    def plot(self, columns: str | list[str] | None = None, *, ax: Any = None) -> Any:
        """Draw the ordered items: in a panel for each scale or, with `by`, for each item.

        Items that share a scale are diverging stacked bars. Groups are stacked bars whose cuts are
        joined. With `subject` and `time`, each group has a panel of its visits.

        Parameters
        ----------
        columns : list of str, optional
            By default, all the ordered items.
        ax : Axes, or one for each panel, optional
        """
        from ordinalkit.plots import likert

        items = {item.name: item for item in self._found.items if item.kind != "number"}
        names = [columns] if isinstance(columns, str) else columns
        for name in (name for name in names or () if name not in items):
            raise ValueError(f"The table has no shares of {name!r}. {suggestion(name, items)}")
        ordered = [item for item in items.values() if item.kind == "ordered"]
        chosen = [items[name] for name in names] if names else ordered or list(items.values())
        if not chosen:
            raise ValueError("Every column holds numbers, so there are no shares to draw.")
        return likert.draw_panels(
            self._found.panels(chosen, by_group=self._found.groups is not None), ax
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables as CSV, Markdown and LaTeX, and a page. All are replaced, or none."""
        check_folder(folder, FILES, self._source)
        page = self._found.page(self._notices)
        with atomic_files(folder, FILES) as drafts:
            for name, draft in zip(_TABLES, drafts, strict=False):
                write_csv(getattr(self, name), draft)
            texts = self.to_markdown(), self.to_latex(), page
            for draft, text in zip(drafts[len(_TABLES) :], texts, strict=True):
                draft.write_text(text, encoding="utf-8", newline="")

    def _with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put the values of the groups and the visits in place of their numbers."""
        found, added = self._found, {}
        if found.groups is not None and GROUP in table:
            for place, name in enumerate(found.groups.columns):
                added[name] = [found.groups.values[code][place] for code in table[GROUP]]
        if isinstance(found, TabulatedVisits) and found.time is not None and VISIT in table:
            added[found.time] = [None if pd.isna(v) else found.visits[int(v)] for v in table[VISIT]]
        named = table.drop(columns=[GROUP, VISIT], errors="ignore")
        for place, (name, values) in enumerate(added.items(), start=1):
            named.insert(place, f"{name}_by" if name in named else name, values)
        return named
