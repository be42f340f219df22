"""What a fitted regression predicts: probabilities, means, effects, and how well it does so."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.estimates import RegressionEstimates
from ordinalkit.analysis.regression.plain_model import PlainModel
from ordinalkit.analysis.regression.post_estimation import effects, predicted, subgroups
from ordinalkit.analysis.regression.validation.optimism import validate_own
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.layout import Covariates


class FittedRegression(RegressionEstimates):
    """The estimates, the tests and the answers of a regression."""

    def __init__(
        self, plain: PlainModel, analysis: Analysis, index: pd.Index | None = None
    ) -> None:
        super().__init__(plain, analysis)
        kept = analysis.sample.kept
        self._index = pd.Index(kept) if index is None else index[kept]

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
        return predicted.probabilities(self._for(groups), at, cumulative, confidence)

    def means(
        self, at: Any = None, *, groups: str = "average", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return the mean response, in the form of `probabilities` with no ``level``.

        Levels that are not numbers count from 1. For differences between means, see
        `average_effects`.
        """
        return predicted.means(self._for(groups), at, confidence)

    def quantiles(
        self, at: Any = None, q: Any = 0.5, *, groups: str = "average", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return the lowest value whose cumulative probability reaches `q`, in the form of `means`.

        With a list of shares, there is a row for each, and a column ``q``.
        """
        return predicted.quantiles(self._for(groups), at, q, confidence)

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
        return predicted.exceedance(self._for(groups), value, at, or_equal, confidence)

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
        return effects.average_effects(self._for(groups), change, of, confidence)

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
        return effects.win_probability(self._for(groups), change, confidence)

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
            return validate_own(self._analysis, resamples, random_state)
        return self.model.validate(
            data, resamples, confidence=confidence, random_state=random_state
        )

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
        sample = self._analysis.sample
        values = self._surrogates(np.arange(len(sample.ranks)), np.random.default_rng(random_state))
        return pd.Series(values, index=self._index, name="residual")

    def _of_own_rows(self, rows: Ints) -> Distributions:
        """Predict some rows of the fit over its own levels, on average over any groups."""
        analysis = self._analysis
        return self._plain.distributions(analysis.sample.data.iloc[rows], "average", analysis.fit)

    def _surrogates(self, rows: Ints, random: np.random.Generator) -> Floats:
        probabilities = self._of_own_rows(rows).probabilities()
        own = np.arange(len(rows)), self._analysis.sample.ranks[rows]
        share = probabilities.cumsum(axis=1)[own] - random.random(len(rows)) * probabilities[own]
        return LINKS[self._plain.link].quantile(np.clip(share, 1e-15, 1 - 1e-15))

    def _distributions(self, data: pd.DataFrame | None, groups: str) -> Distributions:
        """Predict complete rows, or those of the fit, over all the response's distinct values."""
        analysis, rows = self._analysis, None
        if data is None:
            each = [one.predictors.rows for one in analysis.each]
            means: Any = (
                part[0] if part[0] is None else sum(part) / len(part)
                for part in zip(*each, strict=True)
            )
            data, rows = analysis.sample.data, Covariates(*means)
        found = self._plain.distributions(data, groups, analysis.fit, rows)
        return predicted.over_all_values(analysis, found)

    def _for(self, groups: str) -> Analysis:
        """Return the analysis, with its probabilities for the average or a typical group."""
        check_choice("groups", groups, ("average", "typical"))
        if groups == "average" or not self._analysis.predictors.random:
            return self._analysis

        def typical(one: Any) -> Analysis:
            return Analysis(*one)._replace(fitter=one.fitter.fixed)

        return self._analysis.mapped(typical)
