"""The result of `agreement`."""

import os
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement.study import RatingStudy
from ordinalkit.analysis.psychometrics.intervals import COLUMNS
from ordinalkit.core.arguments import check_range
from ordinalkit.core.groups import constant_within
from ordinalkit.core.output.document import Block
from ordinalkit.report import agreement as report
from ordinalkit.workflows.agreement.source import Source
from ordinalkit.workflows.documents import DOCUMENT_FILES, DocumentResult

_TABLES = ("coefficients", "raters", "comparison")
FILES = (*DOCUMENT_FILES, *(f"{name}.csv" for name in _TABLES))
_N_PRINTED_CASES = 5


class Agreement(DocumentResult):
    """What `agreement` returns. It prints as a report, and shows as HTML in a notebook.

    Attributes
    ----------
    coefficients : DataFrame
        ``percent``, as a share; ``kappa``, which is Cohen's for two raters and Fleiss's for more;
        ``gwet``; ``krippendorff``; and the intraclass correlations ``icc_1_1`` and ``icc_1_k``.
        If the same raters rated every case, ``icc_2_1``, ``icc_3_1`` and their ``_k`` forms too.
    recommended : str
        The coefficient that suits the design.
    comparison : DataFrame or None
        With `against`: that rater's kappa ``with_others``, theirs ``among_others``, and the
        ``difference``, on the ``n`` cases that the rater and two or more others rated.
    """

    def __init__(self, study: RatingStudy, source: Source) -> None:
        self._study, self._source = study, source
        self.coefficients = study.coefficients
        self.recommended = study.recommended
        self.comparison = study.comparison

    @property
    def raters(self) -> pd.DataFrame:
        """A row for each rater: ``n``, ``mean``, ``severity`` and ``discrimination`` with errors.

        A severe rater gives lower levels, by so many standard deviations of the cases. ``percent``
        and ``agreement``, a kappa, are with the other ratings of the same cases.
        """
        return self._study.raters

    @property
    def consensus(self) -> pd.DataFrame:
        """A row for each rated case: its ``consensus`` level, and that level's ``probability``.

        ``expected_error`` is how many levels the consensus is likely to be off. ``n`` counts the
        ratings.
        """
        return self._study.consensus

    def uncertain(self, count: int = 10) -> pd.DataFrame:
        """Return the rows of `consensus` that are most worth another rating, by expected error."""
        check_range("count", count, 1, 10**9)
        return self.consensus.nlargest(count, "expected_error")

    def labelled_table(self) -> pd.DataFrame:
        """Return the cases' own columns, with ``consensus`` last, ready for `compare`.

        The ratings are left out, and so is any column that varies within a case.
        """
        (data, table, *_), row_cases, of_ratings = self._source
        cases, rows = np.unique(row_cases, return_index=True)
        is_frame = isinstance(data, pd.DataFrame) and data.shape == (
            len(row_cases),
            len(table.columns),
        )
        columns = {}
        for place, (name, column) in enumerate(table.columns.items()):
            if name not in of_ratings and constant_within(column.codes, row_cases):
                cells = data.iloc[:, place].array if is_frame else column.cells
                columns[name] = cells[rows[cases >= 0]]
        name = "consensus"
        while name in columns:
            name += "_new"
        return pd.DataFrame(columns | {name: self.consensus["consensus"].array})

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the raters' severity and discrimination with their intervals, in two panels.

        Parameters
        ----------
        ax : two Axes, optional
        """
        from ordinalkit.plots import raters

        return raters.draw_raters(self._study, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a page, and the tables as CSV, Markdown and LaTeX. All are replaced, or none.

        The files name the raters, but hold no case's name, ratings or consensus.
        """
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLES}
        if self.comparison is None:  # so that no earlier run's is left beside these results
            empty = pd.Index([], name="kappa")
            tables["comparison.csv"] = pd.DataFrame(index=empty, columns=COLUMNS)
        self._save(folder, self._source.request.data, tables, {})

    def _title(self) -> str:
        _, table, subset, _ = self._source.request
        name = table.name if subset is None else f"{table.name}, where {subset.condition}"
        return report.title(name, self._study)

    def _blocks(self) -> list[Block]:
        return report.summary(self._study)

    def _printed(self) -> list[Block]:
        return [*self._blocks(), report.uncertain_cases(self.uncertain(_N_PRINTED_CASES))]

    def _page(self) -> str:
        # A note on the column of cases may quote its cells.
        case = [repr(name) for name in self._study.ratings.case_names.names]
        notices = self._source.request.table.notices
        notices = [notice for notice in notices if not any(name in notice for name in case)]
        return report.page(self._title(), self._study, notices)
