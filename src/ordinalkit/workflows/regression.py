"""The result of `regress`: a fitted regression that also reads new tables, draws and saves."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.output.files import atomic_files
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.write import write_csv
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.formulas.terms import response_of
from ordinalkit.regression.model import FormulaModel
from ordinalkit.regression.result import FittedRegression

_TABLES = (
    "coefficients",
    "scale_coefficients",
    "thresholds",
    "variance_components",
    "random_effects",
    "covariance",
    "term_tests",
    "variance_tests",
    "proportional_odds_test",
    "scale_test",
    "contrasts",
    "average_effects",
)
FILES = (
    *(f"{name}.csv" for name in _TABLES),
    "summary.md",
    "summary.tex",
    "report.html",
    "model.skops",
)


class Regression(FittedRegression):
    """What `regress` returns. It prints as its summary, and keeps its rows for its methods.

    Attributes
    ----------
    coefficients, scale_coefficients, thresholds : DataFrame
        ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``lower`` and ``upper``.
    variance_components : DataFrame
    random_effects : dict from a grouping to a DataFrame
    covariance : DataFrame
    log_likelihood, aic, bic : float
        NaN where a design or robust standard errors leave them without a meaning.
    n_rows, n_dropped, df, converged
    model : estimator
        What `ordinalkit.save` stores and `ordinalkit.load` returns.
    """

    def __init__(self, model: FormulaModel, analysis: Analysis, table: Table, source: Any) -> None:
        super().__init__(
            model, analysis, source.index if isinstance(source, pd.DataFrame) else None
        )
        self._table_name, self._notices = table.name, list(table.notices)
        self._convention = table.convention()
        response = table.columns[analysis.sample.response]
        self._response_schema = ColumnSchema(response.name, "ordered category").with_codes_of(
            response
        )
        self._response_parts = [
            ColumnSchema(name, "number").with_codes_of(table.columns[name]).to_plain()
            for name in table.gathered.get(response.name, [])
            if response_of(model.formula).kind != "column"
        ]
        self._source = Path(source).resolve() if isinstance(source, str | os.PathLike) else None

    def predict(self, data: Any = None, *, groups: str = "own") -> pd.Series:
        """Return the most probable level of each row of a frame or a file, as an ordered Series.

        A row with a blank or an unseen category gets a blank, with a warning. The arguments are
        those of `predict_proba`.
        """
        probabilities, complete, index = self._predict(data, groups)
        ranks = np.where(complete, np.argmax(probabilities, axis=1), -1)
        levels = pd.Categorical.from_codes(ranks, self._analysis.fit.levels, ordered=True)
        return pd.Series(levels, index=index, name=self._analysis.sample.response)

    def predict_proba(self, data: Any = None, *, groups: str = "own") -> pd.DataFrame:
        """Return each row's probabilities, in a column for each level, from lowest to highest.

        A row with a blank or an unseen category gets NaN, with a warning.

        Parameters
        ----------
        data : data frame, or a file's path, optional
            By default, the rows of the fit.
        groups : {"own", "typical", "average"}, default "own"
            With random effects: put in the modes of each row's own groups, set the effects to 0, or
            average over the population of groups. A row whose own group is blank or unseen gets
            that average, with a warning.
        """
        probabilities, _, index = self._predict(data, groups)
        return pd.DataFrame(probabilities, index=index, columns=self._analysis.fit.levels)

    def plot_effects(
        self, column: str, by: str | None = None, *, cumulative: bool = False, ax: Any = None
    ) -> Any:
        """Draw each level's probability against a column, with 95% bands.

        Parameters
        ----------
        column : str
            The other columns are averaged over the rows, or over 2,000 drawn from them.
        by : str, optional
            A column that gets a panel for each of its categories, or for its quartiles.
        cumulative : bool, default False
            Whether to draw P(y ≤ level).
        ax : Axes, or one for each panel, optional
        """
        from ordinalkit.plots import regression

        return regression.effects(self, column, by, cumulative, ax)

    def plot_coefficients(self, *, ax: Any = None) -> Any:
        """Draw the coefficients with their 95% intervals."""
        from ordinalkit.plots import regression

        return regression.coefficients(self, ax)

    def plot_random_effects(self, group: str | None = None, *, ax: Any = None) -> Any:
        """Draw a caterpillar plot: the groups' modes in order, with their 95% intervals.

        Parameters
        ----------
        group : str, optional
            A key of `random_effects`. By default, all of them.
        ax : Axes, or one for each effect, optional
        """
        from ordinalkit.plots import caterpillar

        return caterpillar.random_effects(self.random_effects, group, ax)

    def plot_residuals(
        self, column: str | None = None, *, random_state: Any = 0, ax: Any = None
    ) -> Any:
        """Draw surrogate residuals against a column or the fit, and against the link's quantiles.

        A trend points to a missing term, a change of spread to `scale`, and a bend in the second
        panel to another `link`. `ax` takes two Axes.
        """
        from ordinalkit.plots import regression

        return regression.residuals(self, column, random_state, ax)

    def save(
        self, folder: str | os.PathLike[str], *, intervals: str = "wald", confidence: float = 0.95
    ) -> None:
        """Write the tables as CSV, the summary as Markdown and LaTeX, a page, and a model file.

        All the files are replaced, or none. `intervals` and `confidence` are as in `summary`.
        """
        from ordinalkit.persistence.model_files import write_model_file
        from ordinalkit.report.regression import report

        check_folder(folder, self._source)
        summary = self.summary(intervals, confidence)
        page, tables = report(self, summary, confidence, self._table_name, self._notices)
        with atomic_files(folder, FILES) as drafts:
            *sheets, markdown, latex, html, model = drafts
            for name, draft in zip(_TABLES, sheets, strict=True):
                frame = tables[name]
                is_named = frame.index.names[0] is not None
                write_csv(frame.reset_index(allow_duplicates=True) if is_named else frame, draft)
            for draft, text in (
                (markdown, summary.to_markdown()),
                (latex, summary.to_latex()),
                (html, page),
            ):
                draft.write_text(text, encoding="utf-8", newline="")
            estimator, training = self._model_file()
            write_model_file(estimator, model, table=training)

    def _model_file(self) -> tuple[FormulaModel, dict[str, Any]]:
        """Return what a model file holds: the estimator, and how its table was read."""
        sample = self._analysis.sample
        return self.model, {
            "target": sample.response,
            "cuts": None,
            "weight": sample.roles.get("sampling_weights") or sample.roles.get("weights"),
            "convention": self._convention,
            "target_schema": self._response_schema.to_plain(),
            "target_parts": self._response_parts,
        }

    def _predict(self, data: Any, groups: str) -> tuple[Floats, Array, Any]:
        if data is None:
            found = self.model._probabilities(self._analysis.sample.data, groups)
            return found, np.ones(len(found), dtype=bool), self._index
        model, table = self.model, open_table(data)
        table.follow(self._convention)
        rows = model._data(model.read_rows(table))
        complete = model._complete(rows)
        if not complete.all():
            table.notices.append(
                f"{np.sum(~complete):,} of the rows are left empty: they have a blank, a category "
                "that the fit did not see, or a value that a term can't take."
            )
        for notice in table.notices:
            warnings.warn(notice, stacklevel=3)
        probabilities = np.full((len(rows), len(self._analysis.fit.levels)), np.nan)
        if complete.any():
            probabilities[complete] = model._probabilities(rows[complete], groups)
        return probabilities, complete, data.index if isinstance(data, pd.DataFrame) else None


def check_folder(folder: str | os.PathLike[str], source: Any) -> None:
    """Refuse a folder for the results that is a file, or where they would replace `source`."""
    path = Path(folder)
    if not path.is_dir() and (path.exists() or path.suffix in {Path(f).suffix for f in FILES}):
        raise ValueError(
            f"The results are several files, so they go in a folder, and {str(path)!r} names a "
            "file. Give a name such as 'results'."
        )
    if source is not None and any(Path(source).resolve() == (path / f).resolve() for f in FILES):
        raise ValueError(
            f"Writing to {path} would overwrite the table {source}. Use another folder."
        )
