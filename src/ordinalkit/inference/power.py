"""The size and the power of a two-arm trial with an ordered endpoint.

Whitehead's formula assumes a small effect and many rows at each level. So its answer is checked by
simulation, which replaces it where the two disagree.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from ordinalkit.core.arguments import argument, check_choice, is_finite_number
from ordinalkit.core.types import Floats
from ordinalkit.inference.simulated_trials import simulated_power

_ROUNDING = 0.002  # how far from 1 the sum of rounded shares may lie
_METHODS = ("likelihood-ratio", "wilcoxon", "whitehead")
_MAX_SIMULATED = 10**9  # rows, past which the formula stands


def sample_size(
    shares: Any,
    odds_ratio: float,
    power: float = 0.8,
    *,
    alpha: float = 0.05,
    allocation: float = 0.5,
    method: str = "likelihood-ratio",
) -> float:
    """Return the total number of rows that a two-arm trial needs to find a common odds ratio.

    Whitehead's formula is 3 (z_{α/2} + z_β)² / (A (1 − A) (log OR)² (1 − Σ p̄³)), where A is the
    treated arm's share of the rows and p̄ are the levels' shares over both arms. Where seeded,
    simulated trials of that size miss the power, as with skewed shares or a large odds ratio, the
    size is found by simulation instead. Round each arm's part up.

    Parameters
    ----------
    shares : list of float
        The control arm's share of each level, from lowest to highest. They sum to 1.
    odds_ratio : float
        The treated arm's odds of a higher level, over the control arm's, as `regress` gives it.
    power : float, default 0.8
    alpha : float, default 0.05
        The level of the two-sided test.
    allocation : float, default 0.5
        The treated arm's share of the rows: 2 / 3 for two treated to each control.
    method : {"likelihood-ratio", "wilcoxon", "whitehead"}, default "likelihood-ratio"
        The test to simulate: that of `regress`'s `term_tests`, or the Wilcoxon-Mann-Whitney test.
        "whitehead" gives the formula unchecked.

    References
    ----------
    Whitehead (1993), Sample size calculations for ordered categorical data.

    Examples
    --------
    >>> round(sample_size([0.2, 0.3, 0.5], odds_ratio=1.5, power=0.9))
    950
    """
    signal, critical = _signal(shares, odds_ratio, allocation), _critical(alpha)
    if _share("power", power, 0.9) <= alpha:
        raise ValueError(
            argument("power")
            + f" is {power:g}, which chance alone reaches at the level {alpha:g}. Give a share "
            "such as 0.9."
        )
    check_choice("method", method, _METHODS)
    by_formula = float((critical + special.ndtri(power)) ** 2 / signal)
    if method == "whitehead" or by_formula > _MAX_SIMULATED:
        return by_formula
    simulated = _simulation(shares, odds_ratio, alpha, allocation, method)
    if by_formula >= 2 and _agree(power, simulated(by_formula)):
        return by_formula
    enough = int(by_formula) + 2
    while enough < _MAX_SIMULATED and simulated(enough) < power:
        enough *= 2
    return float(bisect_left(range(enough), power, lo=2, key=simulated))


def power(
    shares: Any,
    odds_ratio: float,
    n: float,
    *,
    alpha: float = 0.05,
    allocation: float = 0.5,
    method: str = "likelihood-ratio",
) -> float:
    """Return the chance that a two-arm trial of `n` rows in all finds a common odds ratio.

    It is the inverse of `sample_size`, which has the formula and the other parameters.

    Examples
    --------
    >>> round(power([0.2, 0.3, 0.5], odds_ratio=1.5, n=600), 2)
    0.73
    """
    signal, critical = _signal(shares, odds_ratio, allocation), _critical(alpha)
    if not (is_finite_number(n) and n >= 2):
        raise ValueError(
            argument("n") + f" is the number of rows in both arms, so at least 2; got {n!r}."
        )
    check_choice("method", method, _METHODS)
    by_formula = float(special.ndtr(np.sqrt(n * signal) - critical))
    if method == "whitehead" or n > _MAX_SIMULATED:
        return by_formula
    simulated = _simulation(shares, odds_ratio, alpha, allocation, method)(n)
    return by_formula if _agree(by_formula, simulated) else simulated


def arm_shares(shares: Any, odds_ratio: float) -> tuple[Floats, Floats]:
    """Return the levels' shares in the control arm, and those that the odds ratio makes of them."""
    control = _checked(shares)
    if not (is_finite_number(odds_ratio) and odds_ratio > 0):
        raise ValueError(
            argument("odds_ratio") + f" must be a number above 0, such as 1.5; got {odds_ratio!r}. "
            "For a coefficient, give its exponential."
        )
    if odds_ratio == 1:
        raise ValueError(
            "An odds ratio of 1 is no effect, which no trial can find. Give "
            + argument("odds_ratio")
            + " the smallest effect that matters, such as 1.5."
        )
    below = np.minimum(np.cumsum(control), 1)
    below[-1] = 1
    return control, np.diff(below / (below + odds_ratio * (1 - below)), prepend=0)


def _simulation(
    shares: Any, odds_ratio: float, alpha: float, allocation: float, test: str
) -> Callable[[float], float]:
    """Return the simulated power as a function of the rows in both arms."""
    arms = np.array(arm_shares(shares, odds_ratio)).clip(0, 1)

    def at(n: float) -> float:
        n_treated = min(max(round(n * allocation), 1), round(n) - 1)
        return simulated_power(arms, (round(n) - n_treated, n_treated), alpha, test)

    return at


def _agree(by_formula: float, simulated: float) -> bool:
    """Tell whether two powers are as near as the simulation can tell: 0.01 at a power of 0.8."""
    return bool(
        abs(simulated - by_formula) <= 0.025 * np.sqrt(by_formula * (1 - by_formula)) + 1e-4
    )


def _signal(shares: Any, odds_ratio: float, allocation: float) -> float:
    """Return each row's part of the square of the test's expected z."""
    control, treated = arm_shares(shares, odds_ratio)
    part = _share("allocation", allocation, 0.5, " It is the treated arm's share: 2:1 is 0.667.")
    pooled = part * treated + (1 - part) * control
    return float(part * (1 - part) * np.log(odds_ratio) ** 2 * (1 - np.sum(pooled**3)) / 3)


def _critical(alpha: float) -> float:
    return -float(special.ndtri(_share("alpha", alpha, 0.05) / 2))


def _checked(shares: Any) -> Floats:
    try:
        values = np.asarray(shares, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not np.all(values >= 0) or np.count_nonzero(values) < 2:
        raise ValueError(
            "The shares are the control arm's, one for each level from lowest to highest, such as "
            f"0.2, 0.3, 0.5. None is negative, and two or more are above 0; got {shares!r}."
        )
    if not abs(values.sum() - 1) <= _ROUNDING:
        raise ValueError(
            f"The shares sum to {values.sum():g}, and must sum to 1. List every level, and divide "
            "counts or percentages by their total."
        )
    return values / values.sum()


def _share(name: str, value: Any, example: float, more: str = "") -> float:
    if not (is_finite_number(value) and 0 < value < 1):
        raise ValueError(
            argument(name) + f" must lie between 0 and 1, as {example} does; got {value!r}.{more}"
        )
    return float(value)
