# The one list of public names. `__init__.py` reads it, and imports each on first use.

from . import datasets as datasets
from . import experiments as experiments
from . import metrics as metrics
from . import plots as plots
from .core.nesting import model_and_features as model_and_features
from .data.reading.table import read_table as read_table
from .evaluation.auto.model import AutoOrdinal as AutoOrdinal
from .evaluation.searching.search import OrdinalSearchCV as OrdinalSearchCV
from .features.columns import PrepareColumns as PrepareColumns
from .inference.power import power as power
from .inference.power import sample_size as sample_size
from .models.cumulative.pom import POM as POM
from .models.cumulative.threshold_logistic import (
    ThresholdLogistic as ThresholdLogistic,
)
from .models.ensembles.calibrated import CalibratedOrdinal as CalibratedOrdinal
from .models.ensembles.copies import ParameterEnsemble as ParameterEnsemble
from .models.ensembles.copies import SubspaceEnsemble as SubspaceEnsemble
from .models.ensembles.stacking import ProjectionStacking as ProjectionStacking
from .models.kernel.kdlor import KDLOR as KDLOR
from .models.kernel.pcdoc import PCDOC as PCDOC
from .models.kernel.projection import pcd_projection as pcd_projection
from .models.kernel.svm import REDSVM as REDSVM
from .models.kernel.svm import SVOREX as SVOREX
from .models.kernel.svm import SVORIM as SVORIM
from .models.meta.conformal import ConformalOrdinal as ConformalOrdinal
from .models.meta.hpold import HPOLD as HPOLD
from .models.meta.one_vs_all import CostSensitiveOneVsAll as CostSensitiveOneVsAll
from .models.meta.opbe import OPBE as OPBE
from .models.meta.ordered_partitions import OrderedPartitions as OrderedPartitions
from .models.meta.ranked import RankedClassifier as RankedClassifier
from .models.meta.rounded import RoundedRegressor as RoundedRegressor
from .models.networks.deep import OrdinalNetwork as OrdinalNetwork
from .models.networks.elmop import ELMOP as ELMOP
from .models.networks.neural import NNOP as NNOP
from .models.networks.neural import NNPOM as NNPOM
from .models.trees.boosting import OrdinalBoosting as OrdinalBoosting
from .models.trees.forest import OrdinalForest as OrdinalForest
from .models.trees.orboost import ORBoost as ORBoost
from .persistence.model_files import load as load
from .persistence.model_files import save as save
from .workflows.compare import compare as compare
from .workflows.explain import explain as explain
from .workflows.fit import fit_table as fit_table
from .workflows.predict import predict_table as predict_table
from .workflows.project import project_table as project_table
from .workflows.regress import regress as regress
from .workflows.tabulate import tabulate as tabulate

__version__: str
