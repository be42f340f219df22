"""What a fitted regression keeps, which each group of its methods builds on."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.mixed.components import profiled
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.arguments import argument
from ordinalkit.core.regression_result import RegressionResult
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.estimates import check_intervals, critical_value
from ordinalkit.inference.summary import RegressionSummary

if TYPE_CHECKING:  # scikit-learn is imported only when `model` is asked for
    from ordinalkit.analysis.regression.model import FormulaModel


class FittedRegression(RegressionResult):
    """The rows, the fitted state and the summary."""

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

    @cached_property
    def _summary(self) -> RegressionSummary:
        return self.summary()
