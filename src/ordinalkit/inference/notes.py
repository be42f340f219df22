"""What a summary says beside the estimates: facts about the fit, and cautions."""

from dataclasses import dataclass, field
from typing import Any

from ordinalkit.core.messages import listing
from ordinalkit.inference.record import TOO_LARGE, FitRecord

_ILL_CONDITIONED = 1e8


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What a summary says beside the estimates, in plain values.

    Attributes
    ----------
    errors : str
        A sentence on the standard errors, or nothing if they are the likelihood's own.
    overall : list
        The test against thresholds alone: the fields of `JointTest`.
    baselines, labels : dict
        Each category's baseline, and each column's variable label.
    n_values : int
        The number of a measurement's distinct values; 0 for grades.
    imputed : dict
        The number of imputed cells in each column that has any.
    missing_information : list
        With imputations, that of each slope and then of each coefficient of the scale.
    curves : list of str
        The coefficients of splines and polynomials, which mean nothing one by one.
    quartile_effects : list
        For each curve's column: a name, and the fields of `Estimates` for a rise between quartiles.
    """

    formula: str = ""
    response: str = ""
    scale: list[str] = field(default_factory=list)
    nonproportional: list[str] = field(default_factory=list)
    n_dropped: int = 0
    blanks: dict[str, int] = field(default_factory=dict)
    has_likelihood: bool
    is_weighted: bool = False
    errors: str = ""
    overall: list[Any]
    baselines: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    notes: list[str]
    subset: str = ""
    n_values: int = 0
    n_imputations: int = 0
    imputed: dict[str, int] = field(default_factory=dict)
    missing_information: list[float] = field(default_factory=list)
    curves: list[str] = field(default_factory=list)
    quartile_effects: list[list[Any]] = field(default_factory=list)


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
        fit.unsettled
        and "The quadrature has not converged: more points still move the estimates, so they are "
        "rough, and there are no standard errors or tests. That happens where the random effects "
        "all but determine some rows. Simplify the scale or the random terms, or drop those terms "
        "and cluster by their groups.",
        bool(fit.flat)
        and f"The likelihood is flat in {listing(fit.flat, limit=50)}: values far from the "
        "estimate fit as well, so there is no standard error or Wald test. Merge such a category "
        "with another, or leave its column out of the scale.",
        fit.status == "stopped"
        and not fit.unsettled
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
    subject = f"the column{'s' if len(columns) > 1 else ''} {listing(columns)}" if columns else ""
    verb = "tells" if len(columns) == 1 else "tell"
    return f"{subject or 'the features'} {verb} some levels apart without error"


def describe_blanks(blanks: dict[str, int]) -> str:
    """Say how many blanks each column has."""
    return ", ".join(f"{count:,} in {name!r}" for name, count in blanks.items())
