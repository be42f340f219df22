"""A fitted regression's predictions, with their validation and residuals."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.decisions import decided_ranks, rule_for
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.post_estimation import (
    predicted,
)
from ordinalkit.analysis.regression.post_estimation.residuals import surrogate_residuals
from ordinalkit.analysis.regression.validation.new_rows import NewRows, validate_new
from ordinalkit.analysis.regression.validation.optimism import validate_by_bootstrap
from ordinalkit.core.types import Array
from ordinalkit.data.problem import open_table
from ordinalkit.solvers.link.layout import Covariates
from ordinalkit.workflows.regress.base import FittedRegression

MAX_PROBABILITIES = 200_000_000


class PredictionMethods(FittedRegression):
    """A base class of `Regression`."""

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
