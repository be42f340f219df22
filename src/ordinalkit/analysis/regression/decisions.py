"""The one level that stands for a row's predicted distribution."""

import numpy as np

from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.types import Floats, Ints


def rule_for(decision: str | None, *, is_measurement: bool) -> str:
    """Return the rule asked for. The commonest value of a measurement says little of a row."""
    if decision is None:
        return "median" if is_measurement else "mode"
    check_choice("decision", decision, ("mode", "median", "mean"))
    return decision


def decided_ranks(found: Distributions, rule: str, scores: Floats) -> Ints:
    """Return each row's rank. For the mean, it is that of the nearest of the levels' `scores`."""
    if rule == "mean":
        return np.searchsorted((scores[1:] + scores[:-1]) / 2, found.means(scores))
    return found.modes() if rule == "mode" else found.quantiles(0.5)
