"""Interventional Shapley values of any function of a table's columns."""

from ordinalkit.solvers.shapley.hybrids import equal_or_both_nan
from ordinalkit.solvers.shapley.values import ShapleyValueFunction

__all__ = ["ShapleyValueFunction", "equal_or_both_nan"]
