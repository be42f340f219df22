"""The result of `monitor`."""

import os
from pathlib import Path
from typing import Any

from ordinalkit.core.output import document
from ordinalkit.core.output.document import Bullets, Paragraph
from ordinalkit.core.output.files import atomic_files, check_folder, write_text
from ordinalkit.data.write import write_csv
from ordinalkit.report.monitor import Monitored

FILES = ("columns.csv", "scores.csv", "report.html")


class Monitoring:
    """What `monitor` returns. It prints its findings, and shows as HTML in a notebook.

    Attributes
    ----------
    drifted : bool
        Whether there is any finding: of a column, of the predicted levels, or of the errors.
    findings : list of str
    columns : DataFrame
        A row for each of the model's columns, by name. ``shift`` is the largest change in a share
        of its rows, from 0 to 1, and ``impact`` is how many levels that moves a prediction, on
        average. It also has ``kind``, ``drifted`` and ``finding``. The drifted columns come first,
        by their impact.
    predicted : DataFrame or None
        Each level's share of the rows that are ``predicted`` now and, if the model stores them, of
        the ``held_out`` predictions and the ``training_labels``.
    scores : DataFrame or None
        With labels, each metric on the ``new`` rows, on ``held_out`` ones, and for the ``baseline``
        on the new rows. ``coverage`` is that of 90% intervals.
    notes : list of str
        What was assumed, and what could not be checked.
    """

    def __init__(self, found: Monitored, source: Any) -> None:
        self._found = found
        self._source = None if source is None else Path(source).resolve()
        self.columns, self.predicted, self.scores = found.columns, found.predicted, found.scores
        self.findings, self.notes = found.findings, list(found.notes)
        self.drifted = bool(self.findings)

    def __repr__(self) -> str:
        notes = document.text([Bullets([f"Note: {note}" for note in self.notes])])
        return f"{self.text()}\n\n{notes}".rstrip()

    def _repr_html_(self) -> str:
        blocks = [Paragraph(self._found.title), *self._found.blocks(), Bullets(self.notes)]
        return document.notebook_html(blocks)

    def text(self) -> str:
        """Return the findings and the tables as they print, without the notes.

        :meta private:
        """
        return document.text([Paragraph(self._found.title), *self._found.blocks()])

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write columns.csv, scores.csv and report.html: all of them, or none.

        Returns the files' paths. Without labels, scores.csv has only its header.
        """
        check_folder(folder, FILES, self._source)
        page = self._found.page()
        with atomic_files(folder, FILES) as (columns, scores, report):
            write_csv(self.columns.reset_index(), columns)
            if self.scores is None:
                write_text(scores, "metric,new,held_out,baseline\n")
            else:
                write_csv(self.scores.reset_index(), scores)
            write_text(report, page)
        return [Path(folder) / name for name in FILES]
