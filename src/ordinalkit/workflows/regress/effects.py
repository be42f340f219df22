"""A fitted regression's effects: contrasts, average effects and a trial's figures."""

from typing import Any

import pandas as pd

from ordinalkit.analysis.regression.post_estimation import (
    contrasts,
    cuts,
    effects,
    subgroups,
    trial,
)
from ordinalkit.workflows.regress.base import FittedRegression


class EffectMethods(FittedRegression):
    """A base class of `Regression`."""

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

    def average_effects(
        self,
        column: str,
        between: Any = None,
        *,
        by: str | None = None,
        at: Any = None,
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
            Average within each category or value of this column of the model, and add
            ``p_interaction``. The model stays as it is: `subgroups` lets the effect itself differ.
        at : dict from columns to values, or DataFrame, optional
            Hold other columns at these values, such as ``{"week": 6}``. A dict's lists are crossed.
            The columns that it leaves out are averaged over the rows, whether or not they interact.
        of : {"levels", "cumulative", "mean"}, default "levels"
            "cumulative" is the risk difference in P(y ≤ level), with the number needed to treat,
            ``nnt``, which is its reciprocal and has its sign.
            "mean" is the difference in the mean response.
        groups : {"average", "typical"}, default "average"
        confidence : float, default 0.95
        """
        change = effects.Change.read(self._analysis, column, between, by, at)
        return effects.average_effects(self._analysis.for_groups(groups), change, of, confidence)

    def win_probability(
        self,
        column: str,
        between: Any = None,
        *,
        by: str | None = None,
        at: Any = None,
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the chance that a row in one arm is higher than one in the baseline arm.

        Ties count half, and ``p_value`` is against ½. ``win_odds`` is the chance over its
        complement. The arguments are those of `average_effects`.
        """
        change = effects.Change.read(self._analysis, column, between, by, at)
        return effects.win_probability(self._analysis.for_groups(groups), change, confidence)

    def trial_figures(
        self,
        column: str,
        between: Any = None,
        *,
        by: str | None = None,
        at: Any = None,
        groups: str = "average",
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the odds ratio, the win probability, and the differences in the mean and in risk.

        The arguments are those of `average_effects`.

        Returns
        -------
        DataFrame
            The columns of `at` and `by`, then ``change``, ``figure``, the estimate with its
            interval and its ``p_value``, and a risk difference's ``nnt``.
        """
        change = effects.Change.read(self._analysis, column, between, by, at)
        return trial.trial_figures(self._analysis.for_groups(groups), change, confidence)

    def subgroups(
        self,
        column: str,
        by: str | list[str],
        *,
        of: str = "odds_ratio",
        between: Any = None,
        at: Any = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return a column's effect within each subgroup, with the test of interaction.

        For each column in `by`, the model is fitted again with its interaction with `column`,
        unless it has that already.

        Parameters
        ----------
        column : str
        by : str or list of str
            Categories, or numbers of few values, that the model has as terms.
        of : {"odds_ratio", "mean", "cumulative", "win_probability"}, default "odds_ratio"
            Under a link other than the logit, "odds_ratio" gives the latent difference.
        between, at, confidence
            As in `average_effects`.

        Returns
        -------
        DataFrame
            ``by``, ``subgroup``, ``n``, ``change``, the estimate with its interval and its
            ``p_value``, and ``p_interaction``.
        """
        return subgroups.effects_within(self._analysis, column, by, of, between, at, confidence)

    def slopes_by_cut(
        self, column: str, *, at: Any = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return a column's slope at each cut, were it non-proportional, after its common one.

        Under the logit link they are logarithms of odds ratios. A measurement is cut into fifths.
        A column that interacts has its effect `at` the other columns' values: by default at their
        categories, visits or quartiles.
        """
        return cuts.slopes_by_cut(self._analysis, column, at, confidence)
