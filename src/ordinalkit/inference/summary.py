"""The summary of a fitted cumulative link model, as tables and as text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.messages import listing
from ordinalkit.core.output.document import figure, p_value, printable
from ordinalkit.core.output.terminal import fill
from ordinalkit.core.types import Floats
from ordinalkit.inference import estimates
from ordinalkit.inference.record import TOO_LARGE, FitRecord

_ILL_CONDITIONED = 1e8
_Z = {"statistic": "z"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Summary:
    """What `POM.summary` returns. It prints as text.

    Attributes
    ----------
    coefficients : DataFrame
        A row a feature, with ``estimate``, ``std_error``, ``z``, ``p_value``, ``lower`` and
        ``upper``; for the logit link also ``odds_ratio``, ``odds_lower`` and ``odds_upper``. A
        non-proportional feature has a row for each threshold, such as ``"age [low|high]"``.
    thresholds : DataFrame
        A row a cut point, such as ``"low|high"``, with the first six of those columns.
    link, intervals : str
    confidence : float
    n_rows : float
        The sum of the weights.
    n_parameters : int
    log_likelihood, aic, bic : float
    null_log_likelihood, null_statistic, null_df, null_p_value
        The likelihood-ratio test against the model with thresholds only.
    aliased : list of str
        The coefficients that the rows can't determine. They are 0, with no standard error.
    condition_number : float
        Of the Hessian, for standardised features.
    converged : bool
    notes : list of str
        What a reader must know before trusting the figures.
    """

    coefficients: pd.DataFrame
    thresholds: pd.DataFrame
    link: str
    intervals: str
    confidence: float
    n_rows: float
    n_parameters: int
    log_likelihood: float
    aic: float
    bic: float
    null_log_likelihood: float
    null_statistic: float
    null_df: int
    null_p_value: float
    aliased: list[str]
    condition_number: float
    converged: bool
    notes: list[str]

    def __repr__(self) -> str:
        figures = {"Log-likelihood": self.log_likelihood, "AIC": self.aic, "BIC": self.bic}
        lines = [
            f"Cumulative {self.link} model: {self.n_rows:,.10g} rows, "
            f"{self.n_parameters} parameters",
            ", ".join(f"{name} {value:.3f}" for name, value in figures.items() if value == value),
        ]
        if not np.isnan(self.null_p_value):
            lines.append(
                f"Against thresholds only: chi-squared {self.null_statistic:.3f} on "
                f"{self.null_df} df, p {p_value(self.null_p_value, '= ')}"
            )
        if not np.isnan(self.condition_number):
            state = "Converged" if self.converged else "Not converged"
            lines.append(f"{state}; condition number {self.condition_number:.3g}")

        percent = f"{100 * self.confidence:g}%"
        kind = "Wald" if self.intervals == "wald" else "profile"
        lines += ["", f"Coefficients, with {percent} {kind} intervals (positive: higher levels)"]
        lines += _table(self.coefficients.iloc[:, :6])
        if "odds_ratio" in self.coefficients:
            odds = self.coefficients.filter(like="odds_").dropna(subset="odds_ratio")
            if len(odds):
                lines += ["", "Odds ratios of a higher level, for one unit more"]
                lines += _table(odds.set_axis(["odds_ratio", "lower", "upper"], axis=1))
        lines += ["", f"Thresholds, with {percent} Wald intervals", *_table(self.thresholds)]
        for note in self.notes:
            lines += ["", fill(printable(note), 80)]
        return "\n".join(lines)


def summarise(
    fit: FitRecord,
    confidence: float,
    limits: Floats | None = None,
    notes: Sequence[str] = (),
    *,
    has_likelihood: bool = True,
) -> Summary:
    """Build the summary. `limits` are the slopes' profile intervals, if they are wanted."""
    coefficients = estimates.parameter_table(fit, fit.slopes, confidence).rename(columns=_Z)
    coefficients.index.name = "feature"
    if limits is not None:
        coefficients[["lower", "upper"]] = limits
    if fit.layout.link == "logit":
        coefficients = estimates.with_odds_ratios(coefficients, fit.free[fit.slopes])

    null, df = fit.null_log_likelihood, fit.n_parameters - fit.layout.width
    deviance = -2 * fit.log_likelihood if fit.penalty == 0 and has_likelihood else np.nan
    statistic = float(np.maximum(-2 * null - deviance, 0))
    return Summary(
        coefficients=coefficients,
        thresholds=estimates.threshold_table(fit, confidence).rename(columns=_Z),
        link=fit.layout.link,
        intervals="wald" if limits is None else "profile",
        confidence=confidence,
        n_rows=fit.n_rows,
        n_parameters=fit.n_parameters,
        log_likelihood=fit.log_likelihood,
        aic=deviance + 2 * fit.n_parameters,
        bic=deviance + float(np.log(fit.n_rows)) * fit.n_parameters,
        null_log_likelihood=null,
        null_statistic=statistic,
        null_df=df,
        null_p_value=float(special.chdtrc(df, statistic)) if df else np.nan,
        aliased=fit.aliased,
        condition_number=fit.condition_number,
        converged=fit.status == "converged",
        notes=[
            *cautions(
                fit,
                separation="Use profile intervals, merge sparse levels, or set alpha above 0.",
                stopped="Raise max_iter.",
            ),
            *notes,
        ],
    )


def cautions(fit: FitRecord, *, separation: str, stopped: str) -> list[str]:
    """Return what a reader must know of how the fit ended. The arguments are remedies."""
    notes = [
        fit.penalty > 0
        and f"This fit is penalised (alpha={fit.penalty:g}), so p-values, AIC and BIC don't apply "
        "and are left out. The estimates are shrunk towards 0, and their errors and intervals "
        "take the penalty as prior knowledge. Fit with alpha=0 for tests.",
        fit.status == "unbounded"
        and f"Separation: {describe_separation(fit.separated)}. Those estimates have no finite "
        f"best value, and so no standard error or Wald test. {separation}",
        fit.status == "stopped"
        and f"The fit stopped before it converged, so these figures are not reliable. {stopped}",
        bool(fit.aliased)
        and f"Aliased, and set to 0: {listing(fit.aliased, limit=50)}. Each is constant, or "
        "follows from other columns.",
        fit.status == "converged"
        and fit.penalty == 0
        and not fit.constrained
        and fit.condition_number > _ILL_CONDITIONED
        and "The Hessian is ill-conditioned: some columns are nearly collinear, so their "
        "separate coefficients are poorly determined.",
        fit.constrained
        and "The non-proportional slopes had to be constrained to keep the thresholds in order at "
        "every training row. Errors and tests for those slopes are only approximate.",
        fit.covariance is None and f"{TOO_LARGE} Aliased columns were not sought.",
    ]
    return [note for note in notes if isinstance(note, str)]


def describe_separation(columns: list[str]) -> str:
    """Say which columns separate the levels."""
    subject = f"the column{'s' * (len(columns) > 1)} {listing(columns)}" if columns else ""
    verb = "tells" if len(columns) == 1 else "tell"
    return f"{subject or 'the features'} {verb} some levels apart without error"


def _table(frame: pd.DataFrame) -> list[str]:
    """Lay out a table, leaving out the columns that hold nothing."""
    names = ["", *(printable(name) for name in frame.index)]
    width = max(map(len, names))
    lines = [name.ljust(width) for name in names]
    for title, values in frame.dropna(axis=1, how="all").items():
        cells = [str(title), *(figure(value, str(title)) for value in values)]
        width = max(map(len, cells)) + 2
        lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
    return lines
