"""The result of `tabulate`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.analysis.tables.tables import GROUP
from ordinalkit.core.messages import suggestion
from ordinalkit.core.output import document
from ordinalkit.core.output.document import Paragraph
from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.data.write import write_csv
from ordinalkit.report.tabulation import Tabulated

_TABLES = ("shares", "numbers", "non_answers", "tests")
FILES = (*(f"{name}.csv" for name in _TABLES), "summary.md", "summary.tex", "report.html")


class Tabulation:
    """What `tabulate` returns. It prints as a table, and shows as HTML in a notebook.

    Attributes
    ----------
    shares : DataFrame
        ``column``, the `by` column, ``level``, ``n``, ``estimate``, ``std_error``, ``lower`` and
        ``upper``. ``n`` counts rows, whatever their sampling weights.
    numbers : DataFrame
        For the columns of numbers: ``n``, ``mean`` with its error and interval, ``std_dev`` and the
        quartiles.
    non_answers : DataFrame
        The count ``n`` of each ``answer`` such as "Refused", and of the blanks.
    tests : DataFrame
        With `by`, a row for each column and test: ``of`` is "association" or "shift". ``p_value``
        has Holm's adjustment over the columns, and ``p_unadjusted`` has none.
    """

    def __init__(self, found: Tabulated, notices: list[str], source: Any) -> None:
        self._found, self._notices = found, notices
        self._source = None if source is None else Path(source).resolve()
        described = found.overall if found.groups is None else found.by_group
        self.shares = self._with_group_names(described.shares)
        self.numbers = self._with_group_names(described.numbers)
        self.non_answers = self._with_group_names(described.non_answers)
        self.tests = described.tests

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
        joined.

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

    def _with_group_names(self, table: pd.DataFrame) -> pd.DataFrame:
        by, groups, named = self._found.by, self._found.groups, table.drop(columns=GROUP)
        if by is not None and groups is not None:
            names = [groups.names[code] for code in table[GROUP]]
            named.insert(1, f"{by}_by" if by in named else by, names)
        return named
