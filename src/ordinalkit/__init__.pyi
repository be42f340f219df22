# The one list of public names. `__init__.py` reads it, and imports each on first use.

from . import datasets as datasets
from . import experiments as experiments
from . import metrics as metrics
from . import plots as plots
from .analysis.psychometrics.scales.scorer import ScaleScorer as ScaleScorer
from .core.nesting import model_and_features as model_and_features
from .data.reading.table import read_table as read_table
from .features.columns import PrepareColumns as PrepareColumns
from .inference.power import power as power
from .inference.power import sample_size as sample_size
from .persistence.model_files import load as load
from .persistence.model_files import save as save
from .prediction.auto.model import AutoOrdinal as AutoOrdinal
from .prediction.models.cumulative.pom import POM as POM
from .prediction.models.cumulative.threshold_logistic import (
    ThresholdLogistic as ThresholdLogistic,
)
from .prediction.models.ensembles.calibrated import CalibratedOrdinal as CalibratedOrdinal
from .prediction.models.ensembles.clones import ParameterEnsemble as ParameterEnsemble
from .prediction.models.ensembles.clones import SubspaceEnsemble as SubspaceEnsemble
from .prediction.models.ensembles.stacking import ProjectionStacking as ProjectionStacking
from .prediction.models.kernel.kdlor import KDLOR as KDLOR
from .prediction.models.kernel.pcdoc import PCDOC as PCDOC
from .prediction.models.kernel.projection import pcd_projection as pcd_projection
from .prediction.models.kernel.svm import REDSVM as REDSVM
from .prediction.models.kernel.svm import SVOREX as SVOREX
from .prediction.models.kernel.svm import SVORIM as SVORIM
from .prediction.models.meta.conformal import ConformalOrdinal as ConformalOrdinal
from .prediction.models.meta.hpold import HPOLD as HPOLD
from .prediction.models.meta.one_vs_all import CostSensitiveOneVsAll as CostSensitiveOneVsAll
from .prediction.models.meta.opbe import OPBE as OPBE
from .prediction.models.meta.ordered_partitions import OrderedPartitions as OrderedPartitions
from .prediction.models.meta.ranked import RankedClassifier as RankedClassifier
from .prediction.models.meta.rounded import RoundedRegressor as RoundedRegressor
from .prediction.models.networks.deep import OrdinalNetwork as OrdinalNetwork
from .prediction.models.networks.elmop import ELMOP as ELMOP
from .prediction.models.networks.neural import NNOP as NNOP
from .prediction.models.networks.neural import NNPOM as NNPOM
from .prediction.models.trees.boosting import OrdinalBoosting as OrdinalBoosting
from .prediction.models.trees.forest import OrdinalForest as OrdinalForest
from .prediction.models.trees.orboost import ORBoost as ORBoost
from .prediction.selection.search.estimator import OrdinalSearchCV as OrdinalSearchCV
from .workflows.agreement import agreement as agreement
from .workflows.compare import compare as compare
from .workflows.explain import explain as explain
from .workflows.export import export as export
from .workflows.fit import fit_table as fit_table
from .workflows.inspect import inspect as inspect
from .workflows.items import item_analysis as item_analysis
from .workflows.monitor import monitor as monitor
from .workflows.predict import predict_table as predict_table
from .workflows.project import project_table as project_table
from .workflows.regress import regress as regress
from .workflows.tabulate import tabulate as tabulate

__version__: str
