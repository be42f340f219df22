"""A fit's variance-covariance matrix (vcov), with delta-method errors and Wald tests.

`Covariance` itself is the likelihood's. Its subclasses are the sandwich, the jackknife, the
correction for few groups and the pooling of imputations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ordinalkit.core.types import Floats

_MOST_UNKNOWN = 0.02  # the share of an answer's variance that may go unestimated


class Averaged(NamedTuple):
    """The rows' own part in some averages μ = Σ w m / Σ w, beside that of the parameters.

    Attributes
    ----------
    deviations : array of shape (n_rows, k)
        Each row's (m − μ) / Σ w. Like a score, it is not yet weighted.
    variance : array of shape (k,)
        That of their weighted total, if the rows were drawn as the likelihood takes them to be.
    """

    deviations: Floats
    variance: Floats


class JointTest(NamedTuple):
    """Wald's test of several equations. The statistic is NaN where it can't be had."""

    test: str
    statistic: float
    df: float
    denominator_df: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Covariance:
    """V = R Rᵀ. Each method takes gradients by the parameters, along the last axis.

    Parameters past the gradients' length are taken to have no effect.

    Attributes
    ----------
    root : array of shape (n_parameters, r)
    df : float
        The degrees of freedom of t and F; infinite for z and chi-squared.
    """

    root: Floats
    df: float = np.inf

    def root_of(self, gradients: Floats) -> Floats:
        """Return a root of the covariance of the linear functions with these gradients."""
        return gradients @ self.root[: gradients.shape[-1]]

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        """Apply the delta method. An error that can't be had is NaN."""
        errors = np.linalg.norm(self.root_of(gradients), axis=-1)
        return errors if averaged is None else np.sqrt(errors**2 + averaged.variance)

    def degrees(self, gradients: Floats) -> Floats:
        """Return the degrees of freedom of each of `std_errors`."""
        return np.full(gradients.shape[:-1], self.df)

    def joint_degrees(self, gradients: Floats) -> float:
        """Return the degrees of freedom of the covariance of several functions."""
        return self.df

    def joint_test(self, gradients: Floats, distances: Floats) -> JointTest:
        """Test that linear functions, whose estimates are `distances`, are all 0.

        The statistic is chi-squared or, with finite degrees of freedom, the adjusted F of Korn and
        Graubard (1990), which allows for the noise in the covariance.
        """
        chi_squared, count = self.chi_squared(gradients, distances)
        df = self.joint_degrees(gradients) if count else self.df
        if df == np.inf:
            p_value = float(special.chdtrc(count, chi_squared))
            return JointTest("Wald chi-squared", chi_squared, count, df, p_value)
        below = max(df - max(count, 1) + 1, 0)
        statistic = chi_squared * below / (df * count) if below and count else np.nan
        p_value = float(special.fdtrc(count, below, statistic))
        return JointTest("Wald F", statistic, count, below, p_value)

    def ratio_test(self, gradients: Floats, statistic: float, count: int) -> JointTest | None:
        """Correct the likelihood-ratio test that `count` functions are 0, if it needs that."""
        return None

    def profile_critical(self, gradient: Floats, critical: float) -> float:
        """Return the root of the likelihood ratio at a profile limit, for a normal `critical`."""
        return critical

    def chi_squared(self, gradients: Floats, distances: Floats) -> tuple[float, int]:
        """Return Wald's statistic and the number of equations. Repeated ones count once.

        The statistic is NaN if the covariance of the equations is singular.
        """
        moves = self.root_of(gradients)
        norms = np.linalg.norm(moves, axis=1)
        if not (kept := norms > 0).any():
            return np.nan, 0
        # The rank is found with each parameter in units of its own error.
        scaled = gradients[kept] * np.linalg.norm(self.root[: gradients.shape[1]], axis=1)
        scaled /= np.linalg.norm(scaled, axis=1)[:, None]
        count = int(np.linalg.matrix_rank(scaled, tol=1e-9))
        left, sizes, _ = np.linalg.svd(moves[kept] / norms[kept, None], full_matrices=False)
        is_singular = count > len(sizes) or (self.df < np.inf and sizes[count - 1] < 1e-7)
        if is_singular or np.isnan(self.std_errors(gradients)).any():
            return np.nan, count
        whitened = distances[kept] / norms[kept] @ left[:, :count] / sizes[:count]
        return float(whitened @ whitened), count

    def stored(self) -> "StoredCovariance":
        """Return what a summary needs, with nothing of the rows or the clusters."""
        each = np.eye(len(self.root))
        degrees = np.where(np.isnan(self.std_errors(each)), np.nan, self.degrees(each))
        return StoredCovariance(self.root, self.df, parameter_df=degrees)


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredCovariance(Covariance):
    """A covariance as a model file holds it.

    Attributes
    ----------
    parameter_df : float array
        Each parameter's degrees of freedom; NaN for one that has no error. A function of several
        gets the least of theirs.
    """

    parameter_df: Floats

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        errors = super().std_errors(gradients, averaged)
        return np.where(np.isnan(self.degrees(gradients)), np.nan, errors)

    def degrees(self, gradients: Floats) -> Floats:
        own = self.parameter_df[: gradients.shape[-1]]
        return np.where(gradients != 0, own, np.inf).min(axis=-1)


def without_error(errors: Floats, unknown: Floats, whole: Floats) -> Floats:
    """Blank the errors of functions that rest on directions whose variance can't be estimated.

    `unknown` and `whole` are roots, along the last axis, of that part of a variance and of all.
    """
    is_unknown = np.sum(unknown**2, axis=-1) > _MOST_UNKNOWN * np.sum(whole**2, axis=-1)
    return np.where(is_unknown, np.nan, errors)


class Estimates(NamedTuple):
    """Some answers before they are tabulated: each one's value, error and degrees of freedom."""

    value: Floats
    std_error: Floats
    df: Floats

    @classmethod
    def joined(cls, parts: "list[Estimates]") -> "Estimates":
        """Put several end to end."""
        return cls(
            *(
                np.concatenate([each.ravel() for each in field])
                for field in zip(*parts, strict=True)
            )
        )
