"""The result of `regress`: its tables of estimates. Its base classes have the methods."""

from typing import Any

import pandas as pd

from ordinalkit.inference.summary import ODDS
from ordinalkit.workflows.regress.longitudinal import LongitudinalMethods
from ordinalkit.workflows.regress.plotting import PlotMethods
from ordinalkit.workflows.regress.predictions import PredictionMethods
from ordinalkit.workflows.regress.reporting import ReportMethods


def _from_summary(name: str, doc: str) -> Any:
    def get(self: "Regression") -> Any:
        value = getattr(self._summary, name)
        if not isinstance(value, pd.DataFrame):
            return value
        return value.drop(columns=ODDS if name == "coefficients" else [], errors="ignore")

    return property(get, doc=doc)


class Regression(LongitudinalMethods, PredictionMethods, PlotMethods, ReportMethods):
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
