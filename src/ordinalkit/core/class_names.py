"""The lasting names of our classes, by which model files and the catalogue know them.

A public class goes by its name in ``ordinalkit/__init__.pyi``. A module may move freely. To rename
or remove a class takes a migration.
"""

from importlib import import_module

#: The module under which a model file lists each of our classes.
LASTING_MODULE = "ordinalkit"
_PACKAGE = import_module(LASTING_MODULE)

#: Classes that are not public, but that the catalogue builds or a model file may hold.
INTERNAL = {
    "BinaryLogistic": "prediction.models.meta.binary_logistic",
    "FeatureScreening": "prediction.auto.preprocessing.screening",
    "FormulaModel": "analysis.regression.model",
    "KernelExpansion": "prediction.auto.fitted",
    "LaterDates": "prediction.auto.preprocessing.later_dates",
    "MedianBaseline": "prediction.models.meta.nominal",
    "MemberScaler": "prediction.auto.preprocessing.scaling",
    "NewGroupFallback": "prediction.auto.pool",
    "Nominal": "prediction.models.meta.nominal",
    "OpinionPool": "prediction.auto.pool",
    "PoolMember": "prediction.auto.fitted",
    "Preprocessor": "prediction.auto.preprocessing.preprocessor",
    "Scorer": "metrics",
    "Standardize": "features.standardize",
}

CLASSES = frozenset(name for name in [*_PACKAGE.__all__, *INTERNAL] if name[0].isupper())


def lasting_class(name: str) -> type:
    """Import the class that a lasting name means today."""
    home = import_module(f"ordinalkit.{INTERNAL[name]}") if name in INTERNAL else _PACKAGE
    return getattr(home, name)


def lasting_names(cls: type) -> list[str]:
    """Return the lasting names of a class and its bases, without importing any other class."""
    return [base.__name__ for base in cls.__mro__ if is_lasting(base.__module__, base.__name__)]


def is_lasting(module: str, name: str) -> bool:
    """Say whether the class of this module and name is the one that has the lasting name."""
    is_ours = module.startswith("ordinalkit.") and name in CLASSES
    return is_ours and lasting_class(name).__module__ == module
