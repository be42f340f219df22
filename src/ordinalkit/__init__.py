"""Predict ordered labels: disease stages, ratings, survey answers.

The public interface is what ``__all__`` lists here and in the modules ``datasets``,
``experiments``, ``metrics`` and ``plots``. Names load on first use, so that the command line
starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ordinalkit.core.homes import PUBLIC as _HOMES

__version__ = "0.1.0"

_MODULES = ("datasets", "experiments", "metrics", "plots")

__all__ = [*_HOMES, *_MODULES]

if TYPE_CHECKING:
    from ordinalkit import datasets as datasets
    from ordinalkit import experiments as experiments
    from ordinalkit import metrics as metrics
    from ordinalkit import plots as plots
    from ordinalkit.core.nesting import model_and_features as model_and_features
    from ordinalkit.data.reading.table import read_table as read_table
    from ordinalkit.evaluation.auto.model import AutoOrdinal as AutoOrdinal
    from ordinalkit.evaluation.searching.search import OrdinalSearchCV as OrdinalSearchCV
    from ordinalkit.features.columns import PrepareColumns as PrepareColumns
    from ordinalkit.models.cumulative.pom import POM as POM
    from ordinalkit.models.cumulative.threshold_logistic import (
        ThresholdLogistic as ThresholdLogistic,
    )
    from ordinalkit.models.ensembles.calibrated import CalibratedOrdinal as CalibratedOrdinal
    from ordinalkit.models.ensembles.copies import ParameterEnsemble as ParameterEnsemble
    from ordinalkit.models.ensembles.copies import SubspaceEnsemble as SubspaceEnsemble
    from ordinalkit.models.ensembles.stacking import ProjectionStacking as ProjectionStacking
    from ordinalkit.models.kernel.kdlor import KDLOR as KDLOR
    from ordinalkit.models.kernel.pcdoc import PCDOC as PCDOC
    from ordinalkit.models.kernel.projection import pcd_projection as pcd_projection
    from ordinalkit.models.kernel.svm import REDSVM as REDSVM
    from ordinalkit.models.kernel.svm import SVOREX as SVOREX
    from ordinalkit.models.kernel.svm import SVORIM as SVORIM
    from ordinalkit.models.meta.conformal import ConformalOrdinal as ConformalOrdinal
    from ordinalkit.models.meta.hpold import HPOLD as HPOLD
    from ordinalkit.models.meta.one_vs_all import CostSensitiveOneVsAll as CostSensitiveOneVsAll
    from ordinalkit.models.meta.opbe import OPBE as OPBE
    from ordinalkit.models.meta.ordered_partitions import OrderedPartitions as OrderedPartitions
    from ordinalkit.models.meta.ranked import RankedClassifier as RankedClassifier
    from ordinalkit.models.meta.rounded import RoundedRegressor as RoundedRegressor
    from ordinalkit.models.networks.elmop import ELMOP as ELMOP
    from ordinalkit.models.networks.neural import NNOP as NNOP
    from ordinalkit.models.networks.neural import NNPOM as NNPOM
    from ordinalkit.models.trees.boosting import OrdinalBoosting as OrdinalBoosting
    from ordinalkit.models.trees.forest import OrdinalForest as OrdinalForest
    from ordinalkit.models.trees.orboost import ORBoost as ORBoost
    from ordinalkit.persistence.model_files import load as load
    from ordinalkit.persistence.model_files import save as save
    from ordinalkit.workflows.compare import compare as compare
    from ordinalkit.workflows.fit import fit_table as fit_table
    from ordinalkit.workflows.predict import predict_table as predict_table
    from ordinalkit.workflows.project import project_table as project_table
    from ordinalkit.workflows.regress import regress as regress


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
