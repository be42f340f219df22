"""The result of `regress`: a fitted regression that also reads new tables, draws and saves."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.decisions import decided_ranks, rule_for
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.plain_model import PlainModel
from ordinalkit.analysis.regression.result import FittedRegression
from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.core.types import Array
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.table import Table
from ordinalkit.data.write import write_csv

MAX_PROBABILITIES = 200_000_000

_TABLES = (
    "coefficients",
    "scale_coefficients",
    "thresholds",
    "variance_components",
    "random_effects",
    "covariance",
    "term_tests",
    "main_effect_tests",
    "variance_tests",
    "proportional_odds_test",
    "scale_test",
    "contrasts",
    "average_effects",
    "trial_figures",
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

    def __init__(self, plain: PlainModel, analysis: Analysis, table: Table, source: Any) -> None:
        super().__init__(
            plain, analysis, source.index if isinstance(source, pd.DataFrame) else None
        )
        self._table_name, self._notices = table.name, list(table.notices)
        self._convention = table.convention()
        self._source = Path(source).resolve() if isinstance(source, str | os.PathLike) else None

    def predict(
        self, data: Any = None, *, decision: str | None = None, groups: str = "own"
    ) -> pd.Series:
        """Return a level for each row of a frame or a file, as an ordered Series.

        A measurement gets numbers. A row with a blank or an unseen category gets a blank, with a
        warning.

        Parameters
        ----------
        data, groups
            As in `predict_proba`.
        decision : {"mode", "median", "mean"}, optional
            By default the most probable level, or a measurement's median. The mean of grades gives
            the level nearest to it.
        """
        sample = self._analysis.sample
        rule = rule_for(decision, is_measurement=sample.measurement is not None)
        found, complete, index = self._predict(data, groups)
        values: Any
        if sample.measurement is None:
            ranks = np.full(len(complete), -1)
            ranks[complete] = decided_ranks(found, rule, sample.scores)
            values = pd.Categorical.from_codes(ranks, sample.levels, ordered=True)
        else:
            values, scores = np.full(len(complete), np.nan), sample.scores
            is_mean = rule == "mean"
            values[complete] = (
                found.means(scores) if is_mean else scores[decided_ranks(found, rule, scores)]
            )
        return pd.Series(values, index=index, name=sample.response)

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
        found, complete, index = self._predict(data, groups)
        if (size := len(complete) * found.n_levels) > MAX_PROBABILITIES:
            raise ValueError(
                f"That is {size:,} probabilities, and the limit is {MAX_PROBABILITIES:,}. Give "
                "fewer rows, or ask predict or exceedance."
            )
        probabilities = np.full((len(complete), found.n_levels), np.nan)
        probabilities[complete] = found.probabilities()
        return pd.DataFrame(probabilities, index=index, columns=self._analysis.sample.values)

    def plot_effects(
        self, column: str, by: str | None = None, *, cumulative: bool = False, ax: Any = None
    ) -> Any:
        """Draw each level's probability against a column, with 95% bands.

        A measurement gets its mean and its quartiles.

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
        """Draw the odds ratios on a log axis, or under another link the coefficients."""
        from ordinalkit.plots import odds

        return odds.coefficients(self, ax)

    def plot_odds_by_cut(self, column: str, *, ax: Any = None) -> Any:
        """Draw a column's odds ratio at each cut, below the common one. See `slopes_by_cut`."""
        from ordinalkit.plots import odds

        return odds.by_cut(self, self.slopes_by_cut(column), ax)

    def plot_subgroups(
        self,
        column: str,
        by: str | list[str],
        *,
        of: str = "odds_ratio",
        between: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw `subgroups` as a forest plot, with its numbers and its tests of interaction."""
        from ordinalkit.plots import odds

        return odds.subgroups(
            self, self.subgroups(column, by, of=of, between=between), column, of, ax
        )

    def plot_calibration(self, data: Any, *, ax: Any = None) -> Any:
        """Draw each cut's observed share of new rows against their predicted probability."""
        from ordinalkit.plots import predictions, style

        new = self.model.new_rows(data)
        (ax,) = style.panels(ax, size=(6.2, 4.4))
        ranks, weights = new.observed.ranks, new.observed.weights
        predictions.draw_calibration(ax, new.predicted.probabilities(), ranks, new.levels, weights)
        return style.drawn([ax])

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
        from ordinalkit.report.regression.page import report

        check_folder(folder, FILES, self._source)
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
            write_model_file(self.model, model)

    def _model_file(self) -> tuple[Any, dict[str, Any]]:
        return self.model._model_file()

    def _predict(self, data: Any, groups: str) -> tuple[Distributions, Array, Any]:
        """Return the complete rows' distributions, which rows those are, and the index of all."""
        if data is None:
            return self._distributions(None, groups), np.ones(len(self._index), bool), self._index
        plain, table = self._plain, open_table(data)
        table.follow(self._convention)
        rows = plain.coded(plain.read_rows(table))
        complete = plain.designs.complete(rows)
        if not complete.all():
            table.notices.append(
                f"{np.sum(~complete):,} of the rows are left empty: they have a blank, a category "
                "that the fit did not see, or a value that a term can't take."
            )
        for notice in table.notices:
            warnings.warn(notice, stacklevel=3)
        index = data.index if isinstance(data, pd.DataFrame) else None
        return self._distributions(rows[complete], groups), complete, index
