"""A result that is a document: it prints, shows in a notebook, and is saved with its tables."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.core.output import document
from ordinalkit.core.output.document import Block, Paragraph
from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.data.write import write_csv

DOCUMENT_FILES = ("summary.md", "summary.tex", "report.html")


class DocumentResult:
    """A subclass gives the title, the blocks and the page."""

    def __repr__(self) -> str:
        return f"{document.printable_line(self._title())}\n\n{document.text(self._printed())}"

    def _repr_html_(self) -> str:
        return document.notebook_html([Paragraph(self._title()), *self._printed()])

    def to_markdown(self) -> str:
        """Return the findings and the tables as GitHub-flavoured Markdown."""
        return document.markdown(self._title(), self._blocks())

    def to_latex(self) -> str:
        """Return LaTeX to ``\\input`` into a paper that loads booktabs and graphicx."""
        return document.latex(self._title(), self._blocks())

    def _title(self) -> str:
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        """Return what a paper needs."""
        raise NotImplementedError

    def _printed(self) -> list[Block]:
        """Return what the user sees first."""
        raise NotImplementedError

    def _page(self) -> str:
        raise NotImplementedError

    def _save(
        self,
        folder: str | os.PathLike[str],
        source: Any,
        tables: Mapping[str, pd.DataFrame],
        writers: Mapping[str, Callable[[Path], None]],
    ) -> None:
        """Write the document, the `tables` with their index, and any other files, or else none."""
        names = [*DOCUMENT_FILES, *tables, *writers]
        check_folder(folder, names, source if isinstance(source, str | os.PathLike) else None)
        texts = self.to_markdown(), self.to_latex(), self._page()
        with atomic_files(folder, names) as paths:
            drafts = dict(zip(names, paths, strict=True))
            for name, text in zip(DOCUMENT_FILES, texts, strict=True):
                drafts[name].write_text(text, encoding="utf-8", newline="")
            for name, table in tables.items():
                write_csv(table.reset_index(allow_duplicates=True), drafts[name])
            for name, write in writers.items():
                write(drafts[name])
