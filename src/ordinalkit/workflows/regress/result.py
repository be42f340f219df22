"""The result of `regress`: each method hands over to post-estimation, a plot or the report."""

import os
import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.clusters import with_clusters_of
from ordinalkit.analysis.regression.decisions import decided_ranks, rule_for
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.fitters.mixed.components import profiled
from ordinalkit.analysis.regression.post_estimation import (
    comparison,
    contrasts,
    cuts,
    effects,
    predicted,
    subgroups,
    tests,
)
from ordinalkit.analysis.regression.post_estimation.residuals import surrogate_residuals
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.analysis.regression.validation.new_rows import NewRows, validate_new
from ordinalkit.analysis.regression.validation.optimism import validate_by_bootstrap
from ordinalkit.core.arguments import argument
from ordinalkit.core.output.files import atomic_files, check_folder
from ordinalkit.core.regression_result import RegressionResult
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.table import Table
from ordinalkit.data.write import write_csv
from ordinalkit.inference.estimates import check_intervals, critical_value
from ordinalkit.inference.summary import ODDS, RegressionSummary
from ordinalkit.solvers.link.layout import Covariates

if TYPE_CHECKING:  # scikit-learn is imported only when `model` is asked for
    from ordinalkit.analysis.regression.model import FormulaModel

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


def _from_summary(name: str, doc: str) -> Any:
    def get(self: "Regression") -> Any:
        value = getattr(self._summary, name)
        if not isinstance(value, pd.DataFrame):
            return value
        return value.drop(columns=ODDS if name == "coefficients" else [], errors="ignore")

    return property(get, doc=doc)


class Regression(RegressionResult):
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

    coefficients = _from_summary(
        "coefficients", "A DataFrame: estimate, std_error, statistic, p_value, lower, upper."
    )
    scale_coefficients = _from_summary("scale_coefficients", "The same, for the log of the scale.")
    thresholds = _from_summary("thresholds", "The same, for the cut points.")
    variance_components = _from_summary(
        "variance_components",
        "A DataFrame by group and term: std_dev, std_error, n_groups, icc, and the correlations.",
    )
    quartile_effects = _from_summary(
        "quartile_effects", "A DataFrame: the effect of each curved column between its quartiles."
    )
    pseudo_r2 = _from_summary("pseudo_r2", "A dict of mcfadden and nagelkerke.")
    covariance = _from_summary("covariance", "A DataFrame, with a row for each parameter.")
    log_likelihood = _from_summary("log_likelihood", "NaN with sampling weights.")
    aic = _from_summary("aic", "NaN under a design, and with robust standard errors.")
    bic = _from_summary("bic", "NaN under a design, and with robust standard errors.")
    n_rows = _from_summary("n_rows", "The rows of the fit, each as often as its count.")
    n_dropped = _from_summary("n_dropped", "The table's rows that were left out for blanks.")
    df = _from_summary("df", "The design's degrees of freedom; infinite if there is no design.")
    converged = _from_summary(
        "converged", "False after separation, or a stop short of the optimum."
    )

    def __init__(self, analysis: Analysis, state: FittedState, table: Table, source: Any) -> None:
        self._analysis, self._state = analysis, state
        self._profiles: dict[float, Floats] = {}
        origin = analysis.sample.origin
        self._index = source.index[origin] if isinstance(source, pd.DataFrame) else pd.Index(origin)
        self._table_name, self._notices = table.name, list(table.notices)
        self._source = Path(source).resolve() if isinstance(source, str | os.PathLike) else None

    @cached_property
    def model(self) -> "FormulaModel":
        """The scikit-learn estimator that a model file holds. It has no rows."""
        from ordinalkit.analysis.regression.model import FormulaModel

        return FormulaModel.from_state(self._state, self._analysis.sample)

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary.to_html()

    @property
    def random_effects(self) -> dict[str, pd.DataFrame]:
        """For each grouping, a row for each group: its effects' modes, then their standard errors.

        The errors are given the data, with the model's parameters taken as known.
        """
        random = self._state.components
        return {} if random is None else random.effects()

    def summary(self, intervals: str = "wald", confidence: float = 0.95) -> RegressionSummary:
        """Return the tables and notes, to print, show, or export as Markdown or LaTeX.

        Parameters
        ----------
        intervals : {"wald", "profile"}, default "wald"
            The kind for the coefficients. Thresholds always get Wald intervals, and the standard
            deviations of random effects get only profile intervals.
        confidence : float, default 0.95
        """
        check_intervals(intervals)
        analysis, fit, limits = self._analysis, self._analysis.fit, None
        if intervals == "profile":
            if not analysis.has_likelihood:
                raise ValueError(
                    "Profile intervals rest on the likelihood, which does not hold with a design, "
                    "clusters, imputations or robust standard errors. Use "
                    + argument("intervals", "wald")
                    + "."
                )
            places = profiled(fit, self._state.components)
            critical = critical_value(confidence)
            if critical not in self._profiles:
                self._profiles[critical] = analysis.fitter.profile(
                    analysis.predictors, places, critical
                )
            limits = self._profiles[critical]
        return self._state.summary(confidence, fit, limits)

    def term_tests(self) -> pd.DataFrame:
        """Test each term that no interaction contains, by leaving it out.

        The columns are ``statistic``, ``df``, ``p_value``, ``test`` and ``note``. The test is by
        the likelihood ratio or, under a design or with robust standard errors, Wald's.
        """
        return self._term_tests.copy()

    def main_effect_tests(self) -> pd.DataFrame:
        """Test each term that an interaction contains, in the model without those interactions.

        These are the tests of type II. See `term_tests` for the columns.
        """
        return tests.main_effect_tests(self._analysis)

    def variance_tests(self) -> pd.DataFrame:
        """Test each random term, and each of its slopes, by leaving it out.

        A variance of 0 is on the boundary, so the likelihood ratio is referred to an equal mixture
        of chi-squared on ``df`` − 1 and ``df``. See `term_tests` for the columns.
        """
        return self._variance_tests.copy()

    def proportional_odds_test(self) -> pd.DataFrame:
        """Test each term for slopes that differ by threshold. See `term_tests` for the columns."""
        return tests.proportional_odds_test(self._analysis)

    def slopes_by_cut(self, column: str, *, confidence: float = 0.95) -> pd.DataFrame:
        """Return a column's slope at each cut, were it non-proportional, after its common one.

        Under the logit link they are logarithms of odds ratios. A measurement is cut into fifths.
        """
        return cuts.slopes_by_cut(self._analysis, column, confidence)

    def scale_test(self) -> pd.DataFrame:
        """Test each term for an effect on the scale. See `term_tests` for the columns."""
        return tests.scale_test(self._analysis)

    def compare(self, other: "Regression") -> pd.DataFrame:
        """Compare this model with another on the same rows.

        There is a row for each, with the larger last. If it contains the other, it has the test.
        """
        if not isinstance(other, Regression):
            raise ValueError(
                f"compare takes another result of regress; got {type(other).__name__}."
            )
        pair = sorted((self, other), key=lambda each: each._analysis.fit.n_parameters)
        given = {
            each._state.specification.quadrature_points for each in pair if each._state.components
        }
        if len(given - {None}) > 1:
            raise ValueError(
                "The models approximate their likelihoods differently. Fit both with the same "
                + argument("quadrature_points")
                + "."
            )
        narrow, wide = (each._analysis for each in pair)
        narrow = with_clusters_of(wide, narrow)
        if narrow.predictors.random:  # which takes no clusters
            wide = with_clusters_of(narrow, wide)
        outcome = comparison.compare(*comparison.alike(narrow, wide))
        index = pd.Index([each._description(pair) for each in pair], name="model")
        none = tests.untested("")
        table = tests.outcome_table([none, outcome], index)
        table["df"] = table["df"].where(table["df"] > 0)
        for place, name in enumerate(("n_parameters", "log_likelihood", "aic", "bic")):
            table.insert(place, name, [getattr(each._summary, name) for each in pair])
        return table

    def contrasts(self, term: str, at: Any = None, *, confidence: float = 0.95) -> pd.DataFrame:
        """Compare each two categories of a term, on the latent scale.

        Each is the later category less the earlier, as in the summary.
        The columns that interact with the term are averaged over the rows. ``p_value`` has Holm's
        adjustment, and the intervals have Bonferroni's, so that they hold together.

        Parameters
        ----------
        term : str
            A column, or several joined by ":" to compare their combinations. ``"a | b"`` compares
            the categories of a within each of b.
        at : dict from columns to values, optional
            For another column, the values to compare within. For the term's own, those to compare.
        confidence : float, default 0.95
        """
        return contrasts.contrasts(self._analysis, term, at, confidence)

    def hypothesis(self, text: str | list[str], *, confidence: float = 0.95) -> pd.DataFrame:
        """Test linear equations in the coefficients, such as ``"a - b = 0"``, by Wald's test.

        Names are as in the summary. ``estimate`` is the left side less the right. Several
        equations, in a list or with commas between them, also get a row that tests them jointly.
        """
        return contrasts.hypothesis(self._analysis.fit, text, confidence)

    def probabilities(
        self,
        at: Any = None,
        cumulative: bool = False,
        *,
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return each level's probability, with its standard error and interval.

        A measurement of over 100 values has runs of them for its levels, each named by its highest.

        Parameters
        ----------
        at : DataFrame, or dict of values to cross, optional
            The columns that it leaves out are averaged over the rows of the fit.
        cumulative : bool, default False
            Whether to give P(y ≤ level), which is 1 for the highest.
        groups : {"average", "typical"}, default "average"
            With random effects: average over the population of groups, or set the effects to 0.
        confidence : float, default 0.95

        Returns
        -------
        DataFrame
            A row for each row of `at` and each level, in rank order: the columns of `at`, and
            ``level``, ``estimate``, ``std_error``, ``lower`` and ``upper``.
        """
        return predicted.probabilities(
            self._analysis.for_groups(groups), at, cumulative, confidence
        )

    def means(
        self, at: Any = None, *, groups: str = "average", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return the mean response, in the form of `probabilities` with no ``level``.

        Levels that are not numbers count from 1. For differences between means, see
        `average_effects`.
        """
        return predicted.means(self._analysis.for_groups(groups), at, confidence)

    def quantiles(
        self, at: Any = None, q: Any = 0.5, *, groups: str = "average", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return the lowest value whose cumulative probability reaches `q`, in the form of `means`.

        With a list of shares, there is a row for each, and a column ``q``.
        """
        return predicted.quantiles(self._analysis.for_groups(groups), at, q, confidence)

    def exceedance(
        self,
        value: Any,
        at: Any = None,
        *,
        or_equal: bool = False,
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the probability of a response above a value, or above each of a list of them.

        With `or_equal`, the value itself counts too. The form is that of `means`, with ``value``.
        """
        return predicted.exceedance(
            self._analysis.for_groups(groups), value, at, or_equal, confidence
        )

    def average_effects(
        self,
        column: str,
        between: Any = None,
        *,
        by: str | None = None,
        of: str = "levels",
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the rows' mean change in each level's probability as a column changes.

        Each category is compared with the baseline, and the higher of two numbers with the lower.
        For other numbers it is the derivative. The form is that of `probabilities`, with
        ``p_value`` and ``change`` too.

        Parameters
        ----------
        column : str
        between : two values, optional
            Give the change from the first to the second.
        by : str, optional
            Average within each category of this column of the model, and add ``p_interaction``.
            The model stays as it is: `subgroups` lets the effect itself differ.
        of : {"levels", "cumulative", "mean"}, default "levels"
            "cumulative" is the risk difference in P(y ≤ level), with the number needed to treat,
            ``nnt``, which is its reciprocal and has its sign.
            "mean" is the difference in the mean response.
        groups : {"average", "typical"}, default "average"
        confidence : float, default 0.95
        """
        change = effects.Change.read(self._analysis, column, between, by)
        return effects.average_effects(self._analysis.for_groups(groups), change, of, confidence)

    def win_probability(
        self,
        column: str,
        between: Any = None,
        *,
        by: str | None = None,
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the chance that a row in one arm is higher than one in the baseline arm.

        Ties count half, and ``p_value`` is against ½. ``win_odds`` is the chance over its
        complement. The arguments are those of `average_effects`.
        """
        change = effects.Change.read(self._analysis, column, between, by)
        return effects.win_probability(self._analysis.for_groups(groups), change, confidence)

    def subgroups(
        self,
        column: str,
        by: str | list[str],
        *,
        of: str = "odds_ratio",
        between: Any = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return a column's effect within each subgroup, with the test of interaction.

        For each column in `by`, the model is fitted again with its interaction with `column`,
        unless it has that already.

        Parameters
        ----------
        column : str
        by : str or list of str
            Categories that the model has as terms.
        of : {"odds_ratio", "mean", "cumulative", "win_probability"}, default "odds_ratio"
            Under a link other than the logit, "odds_ratio" gives the latent difference.
        between, confidence
            As in `average_effects`.

        Returns
        -------
        DataFrame
            ``by``, ``subgroup``, ``n``, ``change``, the estimate with its interval and its
            ``p_value``, and ``p_interaction``.
        """
        return subgroups.effects_within(self._analysis, column, by, of, between, confidence)

    def validate(
        self,
        data: Any = None,
        resamples: int = 200,
        *,
        confidence: float = 0.95,
        random_state: int = 0,
    ) -> pd.DataFrame:
        """Measure how well the model predicts: its concordance, calibration slope and RPS.

        Parameters
        ----------
        data : data frame, or a file's path, optional
            New rows, with their responses. By default the fit's own rows are used, and the figures
            are corrected for optimism: the model is fitted again on each bootstrap resample, of
            whole clusters if there are any, with its knots learnt anew.
        resamples : int, default 200
        confidence : float, default 0.95
        random_state : int, default 0

        Returns
        -------
        DataFrame
            Rows ``concordance``, ``somers_d``, ``calibration_slope`` and ``rps``. The columns are
            ``apparent``, ``optimism`` and ``corrected`` or, on new rows, ``estimate``,
            ``std_error``, ``lower`` and ``upper``.
        """
        if data is None:
            return validate_by_bootstrap(self._analysis, resamples, random_state)
        return validate_new(NewRows.read(self._state, data), resamples, confidence, random_state)

    def residuals(self, random_state: Any = 0) -> pd.Series:
        """Draw a surrogate residual for each row of the fit, by the frame's index or its position.

        It is a draw from the link's distribution, within the part that gives the row's level. If
        the model is right, the residuals have that distribution, whatever the columns' values.
        Random effects are averaged over, so the residuals of one group are correlated. With
        imputations, they are those of the first.

        References
        ----------
        Liu and Zhang (2018), Residuals and diagnostics for ordinal regression models: a surrogate
        approach.
        """
        rows, random = np.arange(len(self._index)), np.random.default_rng(random_state)
        values = surrogate_residuals(self._analysis, self._state, rows, random)
        return pd.Series(values, index=self._index, name="residual")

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
        rule = rule_for(decision, is_measurement=sample.is_continuous)
        found, complete, index = self._predict(data, groups)
        values: Any
        if not sample.is_continuous:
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

        return regression.effects(self._analysis, self._state, column, by, cumulative, ax)

    def plot_coefficients(self, *, ax: Any = None) -> Any:
        """Draw the odds ratios on a log axis, or under another link the coefficients."""
        from ordinalkit.plots import odds

        return odds.coefficients(self._summary, self._state.facts.curves, ax)

    def plot_odds_by_cut(self, column: str, *, ax: Any = None) -> Any:
        """Draw a column's odds ratio at each cut, below the common one. See `slopes_by_cut`."""
        from ordinalkit.plots import odds

        return odds.by_cut(self._summary.link, self.slopes_by_cut(column), ax)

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
            self._summary.link, self.subgroups(column, by, of=of, between=between), column, of, ax
        )

    def plot_calibration(self, data: Any, *, ax: Any = None) -> Any:
        """Draw each cut's observed share of new rows against their predicted probability."""
        from ordinalkit.plots import predictions, style

        new = NewRows.read(self._state, data)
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

        return regression.residuals(self._analysis, self._state, column, random_state, ax)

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
        tested = {"term_tests": self.term_tests(), "variance_tests": self.variance_tests()}
        page, tables = report(
            self._analysis, self._state, summary, tested, self._table_name, self._notices
        )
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

    def _predict(self, data: Any, groups: str) -> tuple[Distributions, Array, Any]:
        """Return the complete rows' distributions, which rows those are, and the index of all."""
        if data is None:
            return self._distributions(None, groups), np.ones(len(self._index), bool), self._index
        state, table = self._state, open_table(data)
        table.follow(state.convention)
        rows = state.coded(state.read_rows(table))
        complete = state.designs.complete(rows)
        if not complete.all():
            table.notices.append(
                f"{np.sum(~complete):,} of the rows are left empty: they have a blank, a category "
                "that the fit did not see, or a value that a term can't take."
            )
        for notice in table.notices:
            warnings.warn(notice, stacklevel=3)
        index = data.index if isinstance(data, pd.DataFrame) else None
        return self._distributions(rows[complete], groups), complete, index

    @cached_property
    def _term_tests(self) -> pd.DataFrame:
        return tests.term_tests(self._analysis)

    @cached_property
    def _variance_tests(self) -> pd.DataFrame:
        return tests.variance_tests(self._analysis)

    @cached_property
    def _summary(self) -> RegressionSummary:
        return self.summary()

    def _description(self, pair: list["Regression"]) -> str:
        """Return the formula, and the settings in which the two models differ."""
        names = ("scale", "nonproportional", "thresholds", "family", "link")
        settings = [
            f"{name}={getattr(self._state.specification, name)}"
            for name in names
            if getattr(self._state.specification, name) is not None
            and getattr(pair[0]._state.specification, name)
            != getattr(pair[1]._state.specification, name)
        ]
        return ", ".join([self._state.facts.formula, *settings])

    def _distributions(self, data: pd.DataFrame | None, groups: str) -> Distributions:
        """Predict complete rows, or those of the fit, over all the response's distinct values."""
        analysis, rows = self._analysis, None
        if data is None:
            each = [one.predictors.rows for one in analysis.each]
            means: Any = (
                part[0] if part[0] is None else sum(part) / len(part)
                for part in zip(*each, strict=True)
            )
            data, rows = analysis.sample.X, Covariates(*means)
        found = self._state.distributions(data, groups, analysis.fit, rows)
        return predicted.over_all_values(analysis, found)
