"""A fitted regression's findings, and its folder of results."""

import os
from typing import Any

import pandas as pd

from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.data.write import write_csv
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.report.regression import findings
from ordinalkit.report.regression.checks import start_checks
from ordinalkit.report.regression.requests import Requests
from ordinalkit.report.regression.tables import TABLES
from ordinalkit.workflows.regress.hypotheses import HypothesisMethods

FILES = (
    *(f"{name}.csv" for name in TABLES),
    "summary.md",
    "summary.tex",
    "report.html",
    "model.skops",
)


class ReportMethods(HypothesisMethods):
    """A base class of `Regression`."""

    def findings(
        self,
        effects: str | list[str] | None = None,
        *,
        between: Any = None,
        at: Any = None,
        confidence: float = 0.95,
    ) -> list[str]:
        """Return the sentences that open the page, less those on the checks of the model.

        The arguments are those of `save`.
        """
        requests = self.requests(effects=effects, between=between, at=at)
        summary = self.summary(confidence=confidence)
        tables = {"term_tests": self.term_tests()}
        return findings.findings(self._analysis, self._state.facts, summary, tables, requests)

    def requests(self, **given: Any) -> Requests:
        """Check the arguments of `save` that say what to report.

        :meta private:
        """
        return Requests.read(self._analysis, **given)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        intervals: str = "wald",
        confidence: float = 0.95,
        effects: str | list[str] | None = None,
        between: Any = None,
        by: str | None = None,
        at: Any = None,
        contrasts: str | list[str] | None = None,
        time_in: Any = None,
        tipping_point: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        """Write the tables as CSV, the summary as Markdown and LaTeX, a page, and a model file.

        All the files are replaced, or none.

        Parameters
        ----------
        folder : path
        intervals, confidence
            As in `summary`.
        effects : column or list of columns, optional
            Those whose effects come first. With repeated visits, the first is the arm.
        between, by : optional
            For the `effects`, as in `average_effects`.
        at : dict from columns to values, optional
            Where to give the effects. One that interacts with a column that is not here is given
            at that column's categories, visits or quartiles.
        contrasts : term or list of terms, optional
            Further terms to compare, as `contrasts` takes them.
        time_in : levels, optional
            For a transition model, add the expected time in these levels.
        tipping_point : column, optional
            With imputed responses, add the tipping-point analysis of this column's effect.
        n_jobs : int, optional
            A large table's checks of the model run in a second process, unless this is 1.
        """
        requests = self.requests(
            effects=effects,
            between=between,
            by=by,
            at=at,
            contrasts=contrasts,
            time_in=time_in,
            tipping_point=tipping_point,
        )
        self.write_results(folder, self.summary(intervals, confidence), requests, n_jobs)

    def write_results(
        self,
        folder: str | os.PathLike[str],
        summary: RegressionSummary,
        requests: Requests,
        n_jobs: int | None,
    ) -> dict[str, pd.DataFrame]:
        """Do the work of `save`, and return the tables.

        :meta private:
        """
        check_folder(folder, FILES, self._source)
        get_checks = start_checks(self._analysis, requests.at, n_jobs)
        # These take seconds to import, during which the checks run.
        from ordinalkit.persistence.model_files import write_model_file
        from ordinalkit.report.regression.page import report

        tested = {
            "term_tests": self.term_tests(),
            "variance_tests": self.variance_tests(),
            "main_effect_tests": self.main_effect_tests(),
        }
        with atomic_files(folder, FILES) as drafts:
            *sheets, markdown, latex, html, model = drafts
            write_model_file(self.model, model)
            page, tables = report(
                self._analysis,
                self._state,
                summary,
                tested,
                requests,
                get_checks,
                self._table_name,
                self._notices,
            )
            for name, draft in zip(TABLES, sheets, strict=True):
                frame = tables[name]
                is_named = frame.index.names[0] is not None
                write_csv(frame.reset_index(allow_duplicates=True) if is_named else frame, draft)
            for draft, text in (
                (markdown, summary.to_markdown()),
                (latex, summary.to_latex()),
                (html, page),
            ):
                draft.write_text(text, encoding="utf-8", newline="")
        return tables
