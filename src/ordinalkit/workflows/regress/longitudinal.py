"""The methods of a regression's result that concern repeated visits and dropout."""

from typing import Any

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.imputation.tipping import tipping_point
from ordinalkit.analysis.regression.longitudinal.occupancy import Occupancy
from ordinalkit.analysis.regression.state import FittedState


class LongitudinalMethods:
    """A base class of `Regression`."""

    _analysis: Analysis
    _state: FittedState

    @property
    def subject(self) -> str | None:
        """The column that says whose visit each row is, if one was given."""
        return None if self._state.visits is None else self._state.visits.subject

    @property
    def time(self) -> str | None:
        """The column that says when each visit was, if one was given."""
        return None if self._state.visits is None else self._state.visits.time

    def occupancy(
        self,
        by: Any = None,
        *,
        times: Any = None,
        differences: bool = False,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return a transition model's probability of each level at each visit, for each arm.

        Every subject starts at their first level, and is followed through the visits in each arm.

        Parameters
        ----------
        by : str, or dict from a column to its values, optional
            The arms. By default, the formula's first category that no subject changes.
        times : list, optional
            The visits after the first. By default, those that the study seems to have planned.
        differences : bool, default False
            Whether to give each later arm less the first, with a ``p_value``.
        confidence : float, default 0.95

        Returns
        -------
        DataFrame
            The columns of `by` and of the time, ``level``, ``estimate``, ``std_error``, ``lower``
            and ``upper``.
        """
        found = Occupancy.of(self._analysis, by, times)
        return found.differences(confidence) if differences else found.table(confidence)

    def time_in(
        self, levels: Any, by: Any = None, *, times: Any = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return each arm's expected time in some levels, then each later arm less the first.

        It is the sum over the visits of their `occupancy`, times the gap since the visit before.
        The other arguments are those of `occupancy`. Only the differences have a ``p_value``.
        """
        return Occupancy.of(self._analysis, by, times).time_in(levels, confidence)

    def tipping_point(
        self,
        column: str,
        *,
        deltas: Any = None,
        where: Any = None,
        at: Any = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return a column's effect as one arm's imputed responses are shifted by a range of delta.

        The effect is on the latent scale, and compares each arm with the baseline. The shifts
        replace any `delta` of the fit.

        Parameters
        ----------
        column : str
        deltas : list of float, optional
            By default, a range that moves the effect towards 0, with the tipping point to 0.01.
        where : a value of `column`, optional
            The arm to shift. By default, the one that is compared with the baseline. For a column
            of numbers, all rows are shifted.
        at : dict from columns to values, optional
            Where the effect is taken. One that changes with the time is taken at the last visit.
        confidence : float, default 0.95

        Returns
        -------
        DataFrame
            ``contrast``, the columns of `at`, ``shifted``, ``delta``, ``estimate``, ``std_error``,
            ``lower``, ``upper``, ``p_value`` and ``tipping_point``. That is True at the delta
            nearest to 0 whose interval holds 0, if there is one.
        """
        return tipping_point(self._analysis, column, deltas, where, at, confidence)

    def plot_occupancy(self, by: Any = None, *, times: Any = None, ax: Any = None) -> Any:
        """Draw `occupancy` as stacked bars over time, in a panel for each arm."""
        from ordinalkit.plots import occupancy

        found = Occupancy.of(self._analysis, by, times)
        return occupancy.stacked(found, found.table(0.95), ax)

    def plot_time_in(
        self, levels: Any, by: Any = None, *, times: Any = None, ax: Any = None
    ) -> Any:
        """Draw each arm's probability of being in some levels over time, with 95% bands.

        The legend has `time_in`, which is about the area under each curve.
        """
        from ordinalkit.plots import occupancy

        return occupancy.in_levels(Occupancy.of(self._analysis, by, times), levels, 0.95, ax)

    def plot_tipping_point(
        self, column: str, *, deltas: Any = None, where: Any = None, at: Any = None, ax: Any = None
    ) -> Any:
        """Draw `tipping_point`: the effect and its 95% band against delta."""
        from ordinalkit.plots import tipping

        table = self.tipping_point(column, deltas=deltas, where=where, at=at)
        return tipping.effect_by_delta(table, self._analysis.fit.layout.link, ax)
