"""Small-sample corrections of a mixed model's vcov and degrees of freedom, for few groups.

Maximum likelihood makes the groups' variance too small, by about (G − p)/G for G groups and p
columns that are constant within them. So the part of an answer's variance that those columns
give is widened by G/(G − p), and has G − p degrees of freedom. An answer with several parts gets
Satterthwaite's.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.vcov.covariance import Averaged, Covariance, JointTest, without_error


class Between(NamedTuple):
    """The directions, as columns, in which the parameters act as one random effect does."""

    directions: Floats
    n_groups: int

    @property
    def df(self) -> int:
        return max(self.n_groups - self.directions.shape[1], 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class FewGroups(Covariance):
    """The likelihood's covariance, widened between the groups.

    Attributes
    ----------
    strata : int array
        The error stratum of each column of the root. The last is that within the groups.
    stratum_df, factors : float arrays
        Each stratum's degrees of freedom, and what its variance was multiplied by.
    """

    strata: Ints
    stratum_df: Floats
    factors: Floats

    @classmethod
    def of(cls, root: Floats, effects: list[Between]) -> Self:
        """Correct a root. What two effects share goes to the one of fewer degrees of freedom."""
        effects = sorted(effects, key=lambda each: each.df)
        units = np.maximum(np.linalg.norm(root, axis=1, keepdims=True), 1e-300)
        left, parts = np.eye(root.shape[1]), []
        for each in effects:
            white = np.linalg.lstsq(root / units, each.directions / units, rcond=None)[0]
            axes, sizes, _ = np.linalg.svd(left.T @ np.linalg.qr(white).Q)
            count = np.count_nonzero(sizes > 1e-6)
            parts.append(left @ axes[:, :count])
            left = left @ axes[:, count:]
        parts.append(left)
        strata = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        factors = np.array([each.n_groups / each.df if each.df else 1 for each in effects] + [1.0])
        return cls(
            root @ np.hstack(parts) * np.sqrt(factors[strata]),
            strata=strata,
            stratum_df=np.array([each.df for each in effects] + [np.inf]),
            factors=factors,
        )

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        moves = self.root_of(gradients)
        unknown = moves[..., self.stratum_df[self.strata] == 0]
        return without_error(super().std_errors(gradients, averaged), unknown, moves)

    def degrees(self, gradients: Floats) -> Floats:
        return self._satterthwaite(self._shares(self.root_of(gradients)) ** 2)

    def joint_degrees(self, gradients: Floats) -> float:
        axes = self._axes(gradients)
        grams = [axes[:, self.strata == s] for s in range(len(self.factors))]
        squares = np.array([np.sum((part @ part.T) ** 2) for part in grams])
        return float(self._satterthwaite(squares / max(len(axes), 1)))

    def joint_test(self, gradients: Floats, distances: Floats) -> JointTest:
        """Give the plain F, since each stratum's part has only its size to be estimated."""
        if (df := self.joint_degrees(gradients)) == np.inf:
            return super().joint_test(gradients, distances)
        chi_squared, count = self.chi_squared(gradients, distances)
        statistic = chi_squared / max(count, 1)
        return JointTest("Wald F", statistic, count, df, float(special.fdtrc(count, df, statistic)))

    def ratio_test(self, gradients: Floats, statistic: float, count: int) -> JointTest | None:
        """Turn a likelihood ratio into F, by G log(1 + q F / (G − p)), as in a linear model."""
        if (df := self.joint_degrees(gradients)) == np.inf:
            return None
        ratio = float(
            np.expm1(min(statistic / self._effective_groups(gradients), 700)) * df / count
        )
        if np.isnan(self.std_errors(gradients)).any():
            ratio = np.nan
        p_value = float(special.fdtrc(count, df, ratio))
        return JointTest("likelihood ratio F", ratio, count, df, p_value)

    def profile_critical(self, gradient: Floats, critical: float) -> float:
        """Invert `ratio_test`."""
        if np.isnan(self.std_errors(gradient[None])[0]):
            return np.nan
        if (df := self.joint_degrees(gradient[None])) == np.inf:
            return critical
        t = special.stdtrit(df, special.ndtr(critical))
        return float(np.sqrt(self._effective_groups(gradient[None]) * np.log1p(t**2 / df)))

    def _effective_groups(self, gradients: Floats) -> float:
        """Return the G of some functions, whose G − p is their `joint_degrees`."""
        shares = self._shares(self._axes(gradients)).mean(axis=0)
        return self.joint_degrees(gradients) / float(shares @ (1 / self.factors))

    def _axes(self, gradients: Floats) -> Floats:
        """Return orthonormal rows that span the root of some functions."""
        moves = self.root_of(gradients)
        moves = moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-300)
        _, sizes, axes = np.linalg.svd(moves, full_matrices=False)
        return axes[sizes > 1e-9]

    def _shares(self, moves: Floats) -> Floats:
        """Return each stratum's share of the variance, along the last axis."""
        parts = moves**2 @ np.eye(len(self.factors))[self.strata]
        return parts / np.maximum(parts.sum(axis=-1, keepdims=True), 1e-300)

    def _satterthwaite(self, squared_shares: Floats) -> Floats:
        inverse = squared_shares @ (1 / np.maximum(self.stratum_df, 1))
        return np.where(inverse > 1e-4, 1 / np.maximum(inverse, 1e-4), np.inf)
