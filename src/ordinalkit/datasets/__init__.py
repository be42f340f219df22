"""Ordinal data: built-in tables, generated problems, ORCA's partition folders and OpenML.

All but `load_partitions` return ``(X, y)``: a DataFrame, and a named Series that is an ordered
Categorical, so that no model or metric needs ``order=``.
"""

from ordinalkit.datasets.built_in import (
    BUILT_IN,
    load,
    load_balance_scale,
    load_diabetes,
    make_linear,
    make_saddle,
    make_spiral,
)
from ordinalkit.datasets.openml import fetch_openml
from ordinalkit.datasets.partitions import Partition, load_partitions

__all__ = [
    "BUILT_IN",
    "Partition",
    "fetch_openml",
    "load",
    "load_balance_scale",
    "load_diabetes",
    "load_partitions",
    "make_linear",
    "make_saddle",
    "make_spiral",
]
