"""A regression's specification: its formula and its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ordinalkit.analysis.regression.fitters.mixed.components import (
    GROUPS,
    MAX_QUADRATURE_POINTS,
)
from ordinalkit.analysis.regression.formulas.terms import split
from ordinalkit.core.arguments import argument, check_choice
from ordinalkit.core.links import LINKS
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import THRESHOLDS

_CHOICES: Mapping[str, Any] = {
    "family": FAMILIES,
    "link": LINKS,
    "thresholds": THRESHOLDS,
    "groups": GROUPS,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """The checked parameters of a `FormulaModel`. `regress` describes them."""

    formula: str
    order: Any
    baseline: Any
    family: str
    link: str
    thresholds: str
    scale: Any
    nonproportional: Any
    robust: bool
    small_sample: bool
    quadrature_points: int | None
    groups: str = "own"

    def __post_init__(self) -> None:
        """Refuse a wrong setting, before any table is read."""
        split(self.formula)
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        if self.family == "adjacent" and self.link != "logit":
            raise ValueError(
                "The adjacent-category family has only the logit link. Leave out "
                + argument("link")
                + "."
            )
        for name in "robust", "small_sample":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(argument(name) + f" must be True or False; got {value!r}.")
        points = 1 if self.quadrature_points is None else self.quadrature_points
        if isinstance(points, bool) or not (
            isinstance(points, Integral) and 1 <= int(points) <= MAX_QUADRATURE_POINTS
        ):
            raise ValueError(
                argument("quadrature_points") + " must be a whole number from 1 to "
                f"{MAX_QUADRATURE_POINTS}; got {points!r}."
            )
        if self.baseline is not None and not isinstance(self.baseline, Mapping):
            raise ValueError(
                "Give each column's baseline, as in "
                + argument("baseline", {"region": "North"})
                + f"; got {self.baseline!r}."
            )
