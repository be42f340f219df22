"""The summary of a fitted cumulative link model, as tables and as text."""

from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit._messages import listing
from ordinalkit._types import Floats, Ints
from ordinalkit.inference import estimates, refits

if TYPE_CHECKING:
    from ordinalkit.models.cumulative.pom import POM

_ILL_CONDITIONED = 1e8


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
                f"{self.null_df} df, p {_p_value(self.null_p_value, '= ')}"
            )
        if not np.isnan(self.condition_number):
            state = "Converged" if self.converged else "Not converged"
            lines.append(f"{state}; condition number {self.condition_number:.3g}")

        percent = f"{100 * self.confidence:g}%"
        kind = "Wald" if self.intervals == "wald" else "profile"
        lines += ["", f"Coefficients, with {percent} {kind} intervals (positive: higher levels)"]
        lines += _table(self.coefficients.iloc[:, :6])
        if "odds_ratio" in self.coefficients:
            odds = self.coefficients.iloc[:, 6:].dropna(subset="odds_ratio")
            if len(odds):
                lines += ["", "Odds ratios of a higher level, for one unit more"]
                lines += _table(odds.set_axis(["odds_ratio", "lower", "upper"], axis=1))
        lines += ["", f"Thresholds, with {percent} Wald intervals", *_table(self.thresholds)]
        for note in self.notes:
            lines += ["", fill(_printable(note), 80)]
        return "\n".join(lines)


def summarise(
    model: "POM", X: Any, y: Any, sample_weight: Any, intervals: str, confidence: float
) -> Summary:
    """Build the summary. Only profile intervals look at the rows."""
    if intervals not in ("wald", "profile"):
        raise ValueError(f"intervals must be 'wald' or 'profile'; got {intervals!r}.")
    critical = estimates.critical_value(confidence)
    names, parameters, values = _slopes(model)
    scale = model._scale[estimates.parameter_columns(model)[parameters]]
    estimated = model._estimated[parameters]
    threshold_errors, errors = _std_errors(model)
    errors = np.where(estimated, errors[parameters] / scale, np.nan)

    index = pd.Index(names, name="feature")
    coefficients = estimates.wald_table(model, index, values, errors, critical)
    if intervals == "profile":
        limits = refits.profile_limits(model, X, y, sample_weight, parameters, critical)
        coefficients[["lower", "upper"]] = limits / scale[:, None]
    if model.link == "logit":
        with np.errstate(over="ignore"):
            odds = np.exp(coefficients[["estimate", "lower", "upper"]].to_numpy())
        odds[~estimated] = np.nan
        coefficients[["odds_ratio", "odds_lower", "odds_upper"]] = odds
    index = pd.Index(estimates.cut_names(model), name="threshold")
    thresholds = estimates.wald_table(model, index, model._cuts, threshold_errors, critical)

    totals = model._class_totals
    n_rows, n_parameters = float(totals.sum()), int(model._estimated.sum())
    null, df = float(totals @ np.log(totals / n_rows)), n_parameters - len(model._cuts)
    deviance = -2 * model.log_likelihood_ if model.alpha == 0 else np.nan
    statistic = float(np.maximum(-2 * null - deviance, 0))
    aliased = [name for name, known in zip(names, estimated, strict=True) if not known]
    condition_number = _condition_number(model)
    return Summary(
        coefficients=coefficients,
        thresholds=thresholds,
        link=model.link,
        intervals=intervals,
        confidence=confidence,
        n_rows=n_rows,
        n_parameters=n_parameters,
        log_likelihood=model.log_likelihood_,
        aic=deviance + 2 * n_parameters,
        bic=deviance + float(np.log(n_rows)) * n_parameters,
        null_log_likelihood=null,
        null_statistic=statistic,
        null_df=df,
        null_p_value=float(special.chdtrc(df, statistic)) if df else np.nan,
        aliased=aliased,
        condition_number=condition_number,
        converged=model._status == "converged",
        notes=_notes(model, aliased, condition_number),
    )


def _slopes(model: "POM") -> tuple[list[str], Ints, Floats]:
    """Return each slope's name, its place among the solver's parameters, and its value."""
    cuts, own = estimates.cut_names(model), model._nonproportional.tolist()
    shared = len(cuts) * (1 + len(own))
    rows = []
    for j, name in enumerate(estimates.feature_names(model)):
        if j in own:
            first = len(cuts) * (1 + own.index(j))
            slopes = model.nonproportional_coef_[:, own.index(j)]
            rows += [(f"{name} [{cut}]", first + k, slopes[k]) for k, cut in enumerate(cuts)]
        else:
            rows.append((name, shared + j, model.coef_[j]))
    names, parameters, values = zip(*rows, strict=True)
    return list(names), np.array(parameters), np.array(values)


def _std_errors(model: "POM") -> tuple[Floats, Floats]:
    """Return the errors of the thresholds at x = 0, and of the solver's parameters."""
    n_cuts = len(model._cuts)
    if model._information is None:
        return np.full(n_cuts, np.nan), np.full(len(model._estimated), np.nan)
    root = estimates.covariance_root(model)
    by_cut, shared = np.split(root, [len(root) - model.n_features_in_])
    offset = model._centre / model._scale
    origin = np.append(1, offset[model._nonproportional])
    thresholds = (origin @ by_cut.reshape(len(origin), -1)).reshape(n_cuts, -1) + offset @ shared
    return np.linalg.norm(thresholds, axis=1), np.linalg.norm(root, axis=1)


def _condition_number(model: "POM") -> float:
    if model._information is None:
        return np.nan
    values = np.linalg.eigvalsh(model._information[np.ix_(model._estimated, model._estimated)])
    return float(values[-1]) / float(values[0]) if values[0] > 0 else np.inf


def _notes(model: "POM", aliased: list[str], condition_number: float) -> list[str]:
    empty = np.delete(model.order_, model._present)
    notes = [
        model.alpha > 0
        and f"This fit is penalised (alpha={model.alpha:g}), so p-values, AIC and BIC don't apply "
        "and are left out. The estimates are shrunk towards 0, and their errors and intervals "
        "take the penalty as prior knowledge. Fit with alpha=0 for tests.",
        model._status == "unbounded"
        and "Separation: the features tell some levels apart without error. The estimates with "
        "huge standard errors have no finite best value, and their Wald tests and intervals mean "
        "nothing. Use profile intervals, merge sparse levels, or set alpha above 0.",
        model._status == "stopped"
        and "The fit stopped before it converged, so these figures are not reliable. Raise "
        "max_iter.",
        bool(aliased)
        and f"Aliased, and set to 0: {listing(aliased, limit=50)}. Each is constant, or follows "
        "from other columns.",
        model._status == "converged"
        and model.alpha == 0
        and condition_number > _ILL_CONDITIONED
        and "The Hessian is ill-conditioned: some columns are nearly collinear, so their "
        "separate coefficients are poorly determined.",
        model._constrained
        and "The non-proportional slopes had to be constrained to keep the thresholds in order at "
        "every training row. Errors and tests for those slopes are only approximate.",
        model.class_weight is not None
        and "Class weights count here as repeated rows, so the errors and tests don't describe "
        "the sample as it was drawn.",
        len(empty) > 0 and f"Levels with no rows, and so no threshold: {listing(empty)}.",
        model._information is None and f"{estimates.TOO_LARGE} Aliased columns were not sought.",
    ]
    return [note for note in notes if isinstance(note, str)]


def _table(frame: pd.DataFrame) -> list[str]:
    """Lay out a table, leaving out the columns that hold nothing."""
    names = ["", *(_printable(name) for name in frame.index)]
    width = max(map(len, names))
    lines = [name.ljust(width) for name in names]
    for title, values in frame.dropna(axis=1, how="all").items():
        cells = [str(title), *(_cell(str(title), value) for value in values)]
        width = max(map(len, cells)) + 2
        lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
    return lines


def _cell(title: str, value: float) -> str:
    if np.isnan(value):
        return "-"
    if title == "p_value":
        return _p_value(value)
    if title == "z":
        return f"{value:.2f}"
    return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1e5 else f"{value:.3g}"


def _p_value(value: float, equals: str = "") -> str:
    return "< 0.0001" if value < 1e-4 else f"{equals}{value:.4f}"


def _printable(text: str) -> str:
    """Spell out the control characters in a user's name, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
