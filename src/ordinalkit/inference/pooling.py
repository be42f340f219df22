"""Pool the fits of m imputations by Rubin's rules: T = W + (1 + 1/m) B.

References
----------
Rubin (1987), Multiple Imputation for Nonresponse in Surveys. Barnard and Rubin (1999), Small-sample
degrees of freedom with multiple imputation. Li, Raghunathan and Rubin (1991), Large-sample
significance levels from multiply imputed data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import IntervalScale
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Averaged, Covariance, Estimates, JointTest

_MONTE_CARLO_ERROR = 0.05  # of a standard error, as a share of it


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled(Covariance):
    """The total covariance T. Its `df` is that of a table with no blanks.

    Attributes
    ----------
    parts : list of Covariance
        Each fit's own.
    within, between : arrays of shape (n_parameters, r)
        Roots of W, and of (1 + 1/m) B.
    """

    parts: list[Covariance]
    within: Floats
    between: Floats

    @classmethod
    def of(cls, fits: Sequence[FitRecord]) -> Self:
        parts, m = [fit.checked_covariance() for fit in fits], len(fits)
        estimates = np.array([fit.estimates for fit in fits])
        within = _narrowed(np.hstack([part.root for part in parts]) / np.sqrt(m))
        between = (estimates - estimates.mean(axis=0)).T * np.sqrt((1 + 1 / m) / (m - 1))
        root = _narrowed(np.hstack((within, between)))
        return cls(root, complete_df(fits[0]), parts=parts, within=within, between=between)

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        unknown = np.isnan(self.parts[0].std_errors(gradients))
        return np.where(unknown, np.nan, super().std_errors(gradients, averaged))

    def degrees(self, gradients: Floats) -> Floats:
        complete = np.minimum(self.parts[0].degrees(gradients), self.df)
        return _barnard_rubin(self._missing_share(gradients), len(self.parts), complete)

    def missing_information(self, gradients: Floats) -> Floats:
        """Return the fraction of each function's information that the blanks took."""
        share = self._missing_share(gradients)
        return share + (1 - share) * 2 / (self.degrees(gradients) + 3)

    def joint_test(self, gradients: Floats, distances: Floats) -> JointTest:
        """Give the D1 test, with its degrees of freedom kept below those of a complete table."""
        within, m = Covariance(self.within), len(self.parts)
        chi_squared, count = within.chi_squared(gradients, distances)
        if not count or np.isnan(chi_squared) or np.isnan(self.std_errors(gradients)).any():
            return JointTest("pooled Wald F", np.nan, count, self.df, np.nan)
        moves = within.root_of(gradients)
        units = np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-300)
        between = gradients @ self.between[: gradients.shape[1]]
        increase = np.sum((np.linalg.pinv(moves / units, 1e-9) @ (between / units)) ** 2) / count
        increase, t = max(float(increase), 1e-12), count * (m - 1)
        if count > 1 and t > 4:
            large_sample = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
        else:
            large_sample = t * (1 + 1 / count) * (1 + 1 / increase) ** 2 / 2

        complete, statistic = self.df, chi_squared / (count * (1 + increase))
        own = self.parts[0].joint_test(gradients, distances)
        if own.denominator_df < np.inf:  # keep the correction of a design, or of few groups
            complete = own.denominator_df
            statistic *= own.statistic * count / self.parts[0].chi_squared(gradients, distances)[0]
        df = 1 / (1 / large_sample + 1 / _observed_df(increase / (1 + increase), complete))
        p_value = float(special.fdtrc(count, df, statistic))
        return JointTest("pooled Wald F", float(statistic), count, float(df), p_value)

    def _missing_share(self, gradients: Floats) -> Floats:
        between = np.sum((gradients @ self.between[: gradients.shape[-1]]) ** 2, axis=-1)
        return between / np.maximum(np.sum(self.root_of(gradients) ** 2, axis=-1), 1e-300)


def pooled_record(fits: Sequence[FitRecord]) -> FitRecord:
    """Return the record of the mean estimates, with the total covariance."""
    for fit in fits:
        if not np.array_equal(fit.free, fits[0].free):
            raise ValueError(
                "Some coefficients can be estimated in only some of the imputations, since a "
                "category or a cell has rows in only some. Merge rare categories, or drop the "
                "interaction."
            )
    worst = next((fit for fit in fits if fit.status != "converged"), fits[0])
    means: dict[str, Any] = {
        "estimates": np.mean([fit.estimates for fit in fits], axis=0),
        "log_likelihood": float(np.mean([fit.log_likelihood for fit in fits])),
        "class_totals": np.mean([fit.class_totals for fit in fits], axis=0),
        "constrained": any(fit.constrained for fit in fits),
    }
    return replace(FitRecord(**worst.parts() | means), covariance=Pooled.of(fits))


def pooled_estimates(
    parts: Sequence[Estimates], df: float, scale: IntervalScale = None
) -> Estimates:
    """Pool each fit's own answers. `df` is that of a table with no blanks."""
    values, errors, degrees = (np.array(field) for field in zip(*parts, strict=True))
    if scale == "logit":
        values = np.clip(values, 1e-15, 1 - 1e-15)
        values, errors = special.logit(values), errors / (values * (1 - values))
    m, value = len(parts), values.mean(axis=0)
    between = (1 + 1 / m) * values.var(axis=0, ddof=1)
    total = np.mean(errors**2, axis=0) + between
    degrees = _barnard_rubin(
        between / np.maximum(total, 1e-300), m, degrees.mean(axis=0).clip(0, df)
    )
    if scale == "logit":
        value = np.round(special.expit(value), 14)
        return Estimates(value, np.sqrt(total) * value * (1 - value), degrees)
    return Estimates(value, np.sqrt(total), degrees)


def complete_df(fit: FitRecord) -> float:
    """Return a design's degrees of freedom, or else the rows less the parameters."""
    return fit.df if fit.df < np.inf else max(fit.n_rows - len(fit.estimates[fit.free]), 1.0)


def imputations_needed(missing_information: float) -> int:
    """Return how many make a standard error repeatable to 5% (von Hippel, 2020)."""
    return int(np.ceil(1 + (missing_information / _MONTE_CARLO_ERROR) ** 2 / 2))


def _barnard_rubin(missing_share: Floats, m: int, complete: Floats) -> Floats:
    return 1 / (missing_share**2 / (m - 1) + 1 / _observed_df(missing_share, complete))


def _observed_df(missing_share: Floats | float, complete: Floats | float) -> Floats:
    df = (complete + 1) / (complete + 3) * complete * (1 - missing_share)
    return np.asarray(np.maximum(df, 1e-3))


def _narrowed(root: Floats) -> Floats:
    """Return a root of the same matrix with no more columns than rows."""
    return np.transpose(np.linalg.qr(root.T, mode="r"))
