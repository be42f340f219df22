"""A fitted regression's tests: of terms, of assumptions, and against another fit."""

from functools import cached_property
from typing import Self

import pandas as pd

from ordinalkit.analysis.regression.clusters import with_clusters_of
from ordinalkit.analysis.regression.post_estimation import (
    comparison,
    contrasts,
    tests,
)
from ordinalkit.core.arguments import argument
from ordinalkit.workflows.regress.base import FittedRegression


class HypothesisMethods(FittedRegression):
    """A base class of `Regression`."""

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
        return self._main_effect_tests.copy()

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

    def compare(self, other: Self) -> pd.DataFrame:
        """Compare this model with another on the same rows.

        There is a row for each, with the larger last. If it contains the other, it has the test.
        """
        if not isinstance(other, HypothesisMethods):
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
        shared = comparison.alike(narrow, wide)
        outcome = comparison.compare(*shared)
        index = pd.Index([each._description(pair) for each in pair], name="model")
        none = tests.untested("")
        table = tests.outcome_table([none, outcome], index)
        table["df"] = table["df"].where(table["df"] > 0)
        for place, name in enumerate(("n_parameters", "log_likelihood", "aic", "bic")):
            table.insert(place, name, [getattr(each._summary, name) for each in pair])
        # Show each likelihood under the integration that the test used.
        for row, own, refit in zip(range(2), (narrow, wide), shared, strict=True):
            change = refit.fit.log_likelihood - own.fit.log_likelihood
            table.iloc[row, 1:4] += [change, -2 * change, -2 * change]
        return table

    def hypothesis(self, text: str | list[str], *, confidence: float = 0.95) -> pd.DataFrame:
        """Test linear equations in the coefficients, such as ``"a - b = 0"``, by Wald's test.

        Names are as in the summary. ``estimate`` is the left side less the right. Several
        equations, in a list or with commas between them, also get a row that tests them jointly.
        """
        return contrasts.hypothesis(self._analysis.fit, text, confidence)

    @cached_property
    def _term_tests(self) -> pd.DataFrame:
        return tests.term_tests(self._analysis)

    @cached_property
    def _main_effect_tests(self) -> pd.DataFrame:
        return tests.main_effect_tests(self._analysis)

    @cached_property
    def _variance_tests(self) -> pd.DataFrame:
        return tests.variance_tests(self._analysis)

    def _description(self, pair: list[Self]) -> str:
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
