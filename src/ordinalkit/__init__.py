"""Predict ordered labels: disease stages, ratings, survey answers.

The public interface is what ``__all__`` lists here and in the modules ``datasets``,
``experiments``, ``metrics`` and ``plots``. Names load on first use, so that the command line
starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = ("datasets", "experiments", "metrics", "plots")
_HOMES = {
    "CalibratedOrdinal": "models.calibrated",
    "CostSensitiveOneVsAll": "models.one_vs_all",
    "ELMOP": "models.elmop",
    "HPOLD": "models.hpold",
    "KDLOR": "models.kdlor",
    "NNOP": "models.neural",
    "NNPOM": "models.neural",
    "OPBE": "models.opbe",
    "ORBoost": "models.orboost",
    "OrderedPartitions": "models.ordered_partitions",
    "OrdinalSearchCV": "selection.search",
    "PCDOC": "models.pcdoc",
    "POM": "models.pom",
    "ParameterEnsemble": "models.ensembles",
    "ProjectionStacking": "models.stacking",
    "REDSVM": "models.svm",
    "RoundedRegressor": "models.rounded",
    "SVOREX": "models.svm",
    "SVORIM": "models.svm",
    "SubspaceEnsemble": "models.ensembles",
    "load": "tables.model_files",
    "pcd_projection": "models.pcd",
    "read_table": "tables.read",
    "save": "tables.model_files",
}

__all__ = [*_HOMES, *_MODULES]

if TYPE_CHECKING:
    from ordinalkit import datasets as datasets
    from ordinalkit import experiments as experiments
    from ordinalkit import metrics as metrics
    from ordinalkit import plots as plots
    from ordinalkit.models.calibrated import CalibratedOrdinal as CalibratedOrdinal
    from ordinalkit.models.elmop import ELMOP as ELMOP
    from ordinalkit.models.ensembles import ParameterEnsemble as ParameterEnsemble
    from ordinalkit.models.ensembles import SubspaceEnsemble as SubspaceEnsemble
    from ordinalkit.models.hpold import HPOLD as HPOLD
    from ordinalkit.models.kdlor import KDLOR as KDLOR
    from ordinalkit.models.neural import NNOP as NNOP
    from ordinalkit.models.neural import NNPOM as NNPOM
    from ordinalkit.models.one_vs_all import CostSensitiveOneVsAll as CostSensitiveOneVsAll
    from ordinalkit.models.opbe import OPBE as OPBE
    from ordinalkit.models.orboost import ORBoost as ORBoost
    from ordinalkit.models.ordered_partitions import OrderedPartitions as OrderedPartitions
    from ordinalkit.models.pcd import pcd_projection as pcd_projection
    from ordinalkit.models.pcdoc import PCDOC as PCDOC
    from ordinalkit.models.pom import POM as POM
    from ordinalkit.models.rounded import RoundedRegressor as RoundedRegressor
    from ordinalkit.models.stacking import ProjectionStacking as ProjectionStacking
    from ordinalkit.models.svm import REDSVM as REDSVM
    from ordinalkit.models.svm import SVOREX as SVOREX
    from ordinalkit.models.svm import SVORIM as SVORIM
    from ordinalkit.selection.search import OrdinalSearchCV as OrdinalSearchCV
    from ordinalkit.tables.model_files import load as load
    from ordinalkit.tables.model_files import save as save
    from ordinalkit.tables.read import read_table as read_table


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
