"""Parameter validation: the values that each may take."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core import costs


class Rule(NamedTuple):
    """A test of a parameter's value, and the words that finish "it must be"."""

    allows: Callable[[Any], bool]
    wording: str


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)


NUMBER = Rule(lambda v: _is_number(v) and -inf < v < inf, "a finite number")
POSITIVE = Rule(lambda v: _is_number(v) and 0 < v < inf, "a number above 0")
NON_NEGATIVE = Rule(lambda v: _is_number(v) and 0 <= v < inf, "a number of 0 or more")
SEQUENCE = Rule(
    lambda v: (isinstance(v, list | tuple | range) or np.ndim(v) == 1) and len(v) > 0,
    "a list that is not empty",
)
FRACTION = Rule(lambda v: _is_number(v) and 0 < v <= 1, "a number above 0 and at most 1")
JOBS = Rule(
    lambda v: v is None or (isinstance(v, Integral) and v != 0), "None or a whole number, not 0"
)


def whole(least: int) -> Rule:
    """Allow whole numbers from `least` up."""
    return Rule(
        lambda v: _is_number(v) and isinstance(v, int | Integral) and int(v) >= least,
        f"a whole number of {least} or more",
    )


def one_of(*choices: str | bool | None) -> Rule:
    """Allow the listed values."""
    return Rule(
        lambda v: (v is None or isinstance(v, str | bool)) and v in choices,
        " or ".join(map(repr, choices)),
    )


def either(first: Rule, second: Rule) -> Rule:
    """Allow what either rule allows."""
    return Rule(
        lambda v: first.allows(v) or second.allows(v), f"{first.wording}, or {second.wording}"
    )


COSTS = Rule(costs.is_costs, costs.WORDING)
#: The metrics for which a `decision` of their name tunes cuts, with the power of their distances.
KAPPAS = {"kappa": 1, "qwk": 2}
#: The `decision` of a model with probabilities, of one with thresholds too, and with those alone.
DECISION = either(one_of("auto", "mode", "median", *KAPPAS), COSTS)
THRESHOLD_DECISION = either(one_of("auto", "mode", "median", "threshold", *KAPPAS), COSTS)
MARGIN_DECISION = one_of("auto", "threshold", *KAPPAS)

_SPLITS = Rule(
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, list | tuple)),
    "a splitter, or a list of (train, test) row numbers",
)
CV = either(whole(2), _SPLITS)


def check_rules(estimator: object, rules: Mapping[str, Rule]) -> None:
    """Refuse the first of an estimator's parameters that breaks its rule."""
    for name, rule in rules.items():
        if not rule.allows(value := getattr(estimator, name)):
            raise ValueError(
                f"{type(estimator).__name__}'s {name} must be {rule.wording}; got {value!r}."
            )
