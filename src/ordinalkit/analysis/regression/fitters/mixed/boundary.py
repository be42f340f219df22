"""Tests of variances against 0, which lies on the boundary of their range."""

import numpy as np
from scipy import special

from ordinalkit.analysis.regression.fitters.mixed.structure import RandomBlock


def boundary_p_value(statistic: float, df: int) -> float:
    """Refer a likelihood-ratio statistic to an equal mixture of chi-squared on `df` − 1 and `df`.

    That is its limit when one variance is tested, with any of its covariances (Stram and Lee,
    1994). For several variances it gives an upper bound on the p-value (Kodde and Palm, 1986).
    """
    if statistic < 1e-5:
        return 1.0
    return (
        float(special.chdtrc(df, statistic) + (special.chdtrc(df - 1, statistic) if df > 1 else 0))
        / 2
    )


def added_variances(narrow: list[RandomBlock], wide: list[RandomBlock]) -> int | None:
    """Return how many more variances `wide` blocks have, or None if they lack a `narrow` one."""
    if not all(any(_contains(outer, inner) for outer in wide) for inner in narrow):
        return None
    return max(sum(len(b.names) for b in wide) - sum(len(b.names) for b in narrow), 0)


def _contains(outer: RandomBlock, inner: RandomBlock) -> bool:
    if outer.grouping.size != inner.grouping.size or not outer.grouping.settles(
        inner.grouping.codes
    ):
        return False
    basis = np.linalg.qr(outer.columns).Q
    left = inner.columns - basis @ (basis.T @ inner.columns)
    return bool(
        (np.linalg.norm(left, axis=0) <= 1e-9 * np.linalg.norm(inner.columns, axis=0)).all()
    )
