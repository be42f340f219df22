"""A fitted regression's plots. Matplotlib is imported only when one is drawn."""

from typing import Any

from ordinalkit.analysis.regression.validation.new_rows import NewRows
from ordinalkit.workflows.regress.effects import EffectMethods


class PlotMethods(EffectMethods):
    """A base class of `Regression`."""

    def plot_effects(
        self,
        column: str,
        by: str | None = None,
        *,
        at: Any = None,
        cumulative: bool = False,
        ax: Any = None,
    ) -> Any:
        """Draw each level's probability against a column, with 95% bands.

        A measurement gets its mean and its quartiles.

        Parameters
        ----------
        column : str
            The other columns are averaged over the rows, or over 2,000 drawn from them.
        by : str, optional
            A column that gets a panel for each of its categories or few values, or for its
            quartiles.
        at : dict from columns to values, optional
            Hold other columns at these values, in a panel for each combination. For `column`
            itself, the values to draw.
        cumulative : bool, default False
            Whether to draw P(y ≤ level).
        ax : Axes, or one for each panel, optional
        """
        from ordinalkit.plots import regression

        return regression.effects(self._analysis, self._state, column, by, at, cumulative, ax)

    def plot_differences(
        self,
        column: str,
        over: str | None = None,
        *,
        between: Any = None,
        at: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw a column's risk difference at each cut against another column, with 95% intervals.

        A measurement gets the difference in its mean.

        Parameters
        ----------
        column : str
        over : str, optional
            The column along the axis. By default it is `time`.
        between : two values, optional
        at : dict from columns to values, optional
            Hold other columns at these values, in a panel for each combination. For `over`, the
            values to draw.
        ax : Axes, or one for each panel, optional
        """
        from ordinalkit.plots import differences

        return differences.differences(self._analysis, column, over, between, at, ax)

    def plot_coefficients(self, *, at: Any = None, ax: Any = None) -> Any:
        """Draw the odds ratios on a log axis, or under another link the coefficients.

        The coefficient of a term within an interaction is labelled with where it holds. With `at`,
        a dict of values, the columns that interact have their effects at those values instead, and
        at the categories, visits or quartiles of any columns that it leaves out.
        """
        from ordinalkit.plots import odds

        lines = odds.coefficient_lines(self._analysis, self._summary, self._state.facts.curves, at)
        return odds.coefficients(self._summary, lines, ax)

    def plot_odds_by_cut(self, column: str, *, at: Any = None, ax: Any = None) -> Any:
        """Draw a column's odds ratio at each cut, below the common one. See `slopes_by_cut`."""
        from ordinalkit.plots import odds

        return odds.by_cut(self._summary.link, self.slopes_by_cut(column, at=at), ax)

    def plot_subgroups(
        self,
        column: str,
        by: str | list[str],
        *,
        of: str = "odds_ratio",
        between: Any = None,
        at: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw `subgroups` as a forest plot, with its numbers and its tests of interaction."""
        from ordinalkit.plots import odds

        table = self.subgroups(column, by, of=of, between=between, at=at)
        return odds.subgroups(self._summary.link, table, column, of, ax)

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

        random = self._state.components
        return caterpillar.random_effects({} if random is None else random.effects(), group, ax)

    def plot_residuals(
        self, column: str | None = None, *, random_state: Any = 0, ax: Any = None
    ) -> Any:
        """Draw surrogate residuals against a column or the fit, and against the link's quantiles.

        A trend points to a missing term, a change of spread to `scale`, and a bend in the second
        panel to another `link`. `ax` takes two Axes.
        """
        from ordinalkit.plots import regression

        return regression.residuals(self._analysis, self._state, column, random_state, ax)
