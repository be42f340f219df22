"""A fitted regression, which keeps its rows, and the questions that it answers."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.estimates import check_intervals, critical_value
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.answers import comparison, contrasts, effects, tests
from ordinalkit.regression.model import FormulaModel, check_choice
from ordinalkit.regression.summary import ODDS, RegressionSummary, profiled, summarise


def _from_summary(name: str, doc: str) -> Any:
    def get(self: "FittedRegression") -> Any:
        value = getattr(self._summary, name)
        if not isinstance(value, pd.DataFrame):
            return value
        return value.drop(columns=ODDS if name == "coefficients" else [], errors="ignore")

    return property(get, doc=doc)


class FittedRegression:
    """The estimates and the answers of a regression.

    Attributes
    ----------
    model : FormulaModel
        The scikit-learn estimator that a model file holds. It has no rows.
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

    def __init__(
        self, model: FormulaModel, analysis: Analysis, index: pd.Index | None = None
    ) -> None:
        self.model, self._analysis = model, analysis
        kept = analysis.sample.kept
        self._index = pd.Index(kept) if index is None else index[kept]
        self._profiles: dict[float, Floats] = {}

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary.to_html()

    @property
    def random_effects(self) -> dict[str, pd.DataFrame]:
        """For each grouping, a row for each group: its effects' modes, then their standard errors.

        The errors are given the data, with the model's parameters taken as known.
        """
        random = self.model._components()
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
            if not analysis.fitter.has_likelihood:
                raise ValueError(
                    "Profile intervals rest on the likelihood, which does not hold with a design "
                    "or robust standard errors. Use " + argument("intervals", "wald") + "."
                )
            places = profiled(fit, self.model._components())
            critical = critical_value(confidence)
            if critical not in self._profiles:
                self._profiles[critical] = analysis.fitter.profile(
                    analysis.predictors, places, critical
                )
            limits = self._profiles[critical]
        return summarise(fit, self.model._facts, self.model._components(), confidence, limits)

    def term_tests(self) -> pd.DataFrame:
        """Test each term that no interaction contains, by leaving it out.

        The columns are ``statistic``, ``df``, ``p_value``, ``test`` and ``note``. The test is by
        the likelihood ratio or, under a design or with robust standard errors, Wald's.
        """
        return self._term_tests.copy()

    def variance_tests(self) -> pd.DataFrame:
        """Test each random term, and each of its slopes, by leaving it out.

        A variance of 0 is on the boundary, so the likelihood ratio is referred to an equal mixture
        of chi-squared on ``df`` − 1 and ``df``. See `term_tests` for the columns.
        """
        return self._variance_tests.copy()

    def proportional_odds_test(self) -> pd.DataFrame:
        """Test each term for slopes that differ by threshold. See `term_tests` for the columns."""
        return tests.proportional_odds_test(self._analysis)

    def scale_test(self) -> pd.DataFrame:
        """Test each term for an effect on the scale. See `term_tests` for the columns."""
        return tests.scale_test(self._analysis)

    def compare(self, other: "FittedRegression") -> pd.DataFrame:
        """Compare this model with another on the same rows.

        There is a row for each, with the larger last. If it contains the other, it has the test.
        """
        if not isinstance(other, FittedRegression):
            raise ValueError(
                f"compare takes another result of regress; got {type(other).__name__}."
            )
        mixed = [each for each in (self, other) if each._analysis.predictors.random]
        if len({each.model.quadrature_points for each in mixed}) > 1:
            raise ValueError(
                "The models approximate their likelihoods differently. Fit both with the same "
                + argument("quadrature_points")
                + "."
            )
        pair = sorted((self, other), key=lambda each: each._analysis.fit.n_parameters)
        outcome = comparison.compare(pair[0]._analysis, pair[1]._analysis)
        index = pd.Index([each._description(pair) for each in pair], name="model")
        none = tests.untested("")
        table = tests.outcome_table([none, outcome], index)
        table["df"] = table["df"].where(table["df"] > 0)
        for place, name in enumerate(("n_parameters", "log_likelihood", "aic", "bic")):
            table.insert(place, name, [getattr(each._summary, name) for each in pair])
        return table

    def contrasts(self, term: str, at: Any = None, *, confidence: float = 0.95) -> pd.DataFrame:
        """Compare each two categories of a term, on the latent scale.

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
        return effects.probabilities(self._for(groups), at, cumulative, confidence)

    def average_effects(
        self, column: str, between: Any = None, *, groups: str = "average", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return the rows' mean change in each level's probability as a column changes.

        Each category is compared with the baseline, and 1 with 0 in a column of those. For other
        numbers it is the derivative. The form is that of `probabilities`, with ``p_value`` and
        ``change`` too.

        Parameters
        ----------
        column : str
        between : two values, optional
            Give the change from the first to the second.
        groups : {"average", "typical"}, default "average"
        confidence : float, default 0.95
        """
        return effects.average_effects(self._for(groups), column, between, confidence)

    def residuals(self, random_state: Any = 0) -> pd.Series:
        """Draw a surrogate residual for each row of the fit, by the frame's index or its position.

        It is a draw from the link's distribution, within the part that gives the row's level. If
        the model is right, the residuals have that distribution, whatever the columns' values.
        Random effects are averaged over, so the residuals of one group are correlated.

        References
        ----------
        Liu and Zhang (2018), Residuals and diagnostics for ordinal regression models: a surrogate
        approach.
        """
        sample = self._analysis.sample
        values = self._surrogates(np.arange(len(sample.ranks)), np.random.default_rng(random_state))
        return pd.Series(values, index=self._index, name="residual")

    def _surrogates(self, rows: Ints, random: np.random.Generator) -> Floats:
        sample = self._analysis.sample
        probabilities = self.model._probabilities(sample.data.iloc[rows], "average")
        own = np.arange(len(rows)), sample.ranks[rows]
        share = probabilities.cumsum(axis=1)[own] - random.random(len(rows)) * probabilities[own]
        return LINKS[self.model.link].quantile(np.clip(share, 1e-15, 1 - 1e-15))

    @cached_property
    def _term_tests(self) -> pd.DataFrame:
        return tests.term_tests(self._analysis)

    @cached_property
    def _variance_tests(self) -> pd.DataFrame:
        return tests.variance_tests(self._analysis)

    def _for(self, groups: str) -> Analysis:
        """Return the analysis, with its probabilities for the average or a typical group."""
        check_choice("groups", groups, ("average", "typical"))
        fitter: Any = self._analysis.fitter
        if groups == "average" or not self._analysis.predictors.random:
            return self._analysis
        return self._analysis._replace(fitter=fitter.fixed)

    @cached_property
    def _summary(self) -> RegressionSummary:
        return self.summary()

    def _description(self, pair: list["FittedRegression"]) -> str:
        """Return the formula, and the settings in which the two models differ."""
        names = ("scale", "nonproportional", "thresholds", "family", "link")
        settings = [
            f"{name}={getattr(self.model, name)}"
            for name in names
            if getattr(self.model, name) is not None
            and getattr(pair[0].model, name) != getattr(pair[1].model, name)
        ]
        return ", ".join([self.model._facts["formula"], *settings])
