"""The catalogue: each model's command-line name, and its default grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from ordinalkit.core.class_names import lasting_class, lasting_names
from ordinalkit.core.messages import suggestion
from ordinalkit.prediction.models.cumulative.pom import POM
from ordinalkit.prediction.models.kernel.svm import SVOREX, SVORIM
from ordinalkit.prediction.models.meta.binary_logistic import BinaryLogistic
from ordinalkit.prediction.models.meta.ranked import Translating
from ordinalkit.prediction.models.seeding import seeded
from ordinalkit.prediction.selection.parameters import members_first, names_to_set

Grid = dict[str, list[Any]]


#: The rows to tune on, where a fit takes time linear in them, and where it takes longer.
_MANY_ROWS, _FEW_ROWS = 50_000, 1_500


@dataclass(frozen=True)
class Entry:
    """A model by name.

    Attributes
    ----------
    model : str
        Its class's lasting name. The class is imported when it is needed.
    grid : dict
        The values that a search tries by default.
    fixed : dict
        The parameters in which it departs from the class's defaults.
    tuning_rows : int
        On a larger table, `compare` and `fit` tune it on a sample of this many rows.
    takes : {"numbers", "blanks", "columns"}
        Whether it needs scaled numbers, takes numbers with blanks too, or prepares a table itself.
    complexity : int
        0 for the baseline, 1 for a linear model, 2 for one kernel model or network, 3 for trees and
        ensembles, and 4 for a pool. Of tied models, `compare` names the simplest.
    """

    name: str
    description: str
    model: str
    grid: Grid = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    tuning_rows: int = _FEW_ROWS
    takes: Literal["numbers", "blanks", "columns"] = "numbers"
    complexity: int = 2

    def build(self, order: Any = None, random_state: Any = None, **settings: Any) -> Any:
        """Return a new, unfitted model. `settings` may use a wrapped model's own names."""
        model = lasting_class(self.model)(**clone(dict(self.fixed), safe=False), order=order)
        for key in members_first(settings):
            for full in names_to_set(model, key):
                model.set_params(**{full: clone(settings[key], safe=False)})
        return seeded(model, random_state)


def _decades(low: int, high: int) -> list[float]:
    return [float(f"1e{power}") for power in range(low, high + 1)]


def _within(prefix: str, grid: Grid) -> Grid:
    return {f"{prefix}__{name}": values for name, values in grid.items()}


_C, _GAMMA = {"C": _decades(-3, 3)}, {"gamma": _decades(-3, 3)}
_SVM = _C | _GAMMA
_WRAPPED_SVM = _within("estimator", _SVM)
_TUBE = {"epsilon": _decades(-3, 0)}
_NETWORK: Grid = {"n_hidden": [5, 20, 50], "alpha": _decades(-2, 1)}

# fmt: off
_ENTRIES = [
    Entry("baseline", "Always the median class", "MedianBaseline", complexity=0),
    Entry("auto", "Several tuned models, pooled by their held-out errors", "AutoOrdinal",
          tuning_rows=_MANY_ROWS, takes="columns", complexity=4),
    Entry("forest", "Random forest on the cumulative indicators", "OrdinalForest",
          tuning_rows=_MANY_ROWS, takes="blanks", complexity=3),
    Entry("boosting", "Gradient-boosted trees with thresholds", "OrdinalBoosting",
          tuning_rows=_MANY_ROWS, takes="blanks", complexity=3),
    Entry("network", "Deep neural network with thresholds", "OrdinalNetwork",
          tuning_rows=_MANY_ROWS, takes="blanks", complexity=3),
    Entry("pom", "Proportional odds, or another cumulative link", "POM",
          {"alpha": _decades(-3, 3)}, tuning_rows=_MANY_ROWS, complexity=1),
    Entry("logistic-at", "All-threshold logistic regression", "ThresholdLogistic",
          {"alpha": _decades(-3, 3)}, tuning_rows=_MANY_ROWS, complexity=1),
    Entry("logistic-it", "Immediate-threshold logistic regression", "ThresholdLogistic",
          {"alpha": _decades(-3, 3)}, {"loss": "immediate"}, tuning_rows=_MANY_ROWS, complexity=1),
    Entry("pcdoc", "Regression on the pairwise class distances projection", "PCDOC",
          _SVM | _TUBE),
    Entry("svorim", "Ordinal SVM with implicit constraints", "SVORIM", _SVM),
    Entry("svorex", "Ordinal SVM with explicit constraints", "SVOREX", _SVM),
    Entry("redsvm", "Ordinal SVM by reduction to one binary SVM", "REDSVM", _SVM),
    Entry("svorlin", "SVORIM with the linear kernel", "SVORIM", _C, {"kernel": "linear"},
          tuning_rows=_MANY_ROWS, complexity=1),
    Entry("kdlor", "Kernel discriminant with ordered class means", "KDLOR",
          _GAMMA | {"u": _decades(-6, 2)}),
    Entry("nnpom", "Neural network with a proportional odds output", "NNPOM", _NETWORK),
    Entry("orboost", "Boosting with thresholds", "ORBoost",
          {"n_estimators": [25, 50, 100, 250, 500, 1000, 2000]}, complexity=3),
    Entry("stacking", "POM on the projections of SVORIM, SVOREX and POM",
          "ProjectionStacking", {},
          {"estimators": [("svorim", SVORIM()), ("svorex", SVOREX()), ("pom", POM(alpha=1.0))]},
          complexity=3),
    Entry("subspace", "POM on SVORIM models of random subsets of the features",
          "SubspaceEnsemble", {}, {"estimator": SVORIM()}, complexity=3),
    Entry("sweep", "POM on SVORIM models with different values of C",
          "ParameterEnsemble", _within("estimator", {"gamma": _decades(-3, 1)}),
          {"estimator": SVORIM()}, complexity=3),
    Entry("calibrated", "SVORIM with probabilities", "CalibratedOrdinal",
          _within("estimator", {"C": _decades(-1, 2), "gamma": _decades(-3, 1)}),
          {"estimator": SVORIM()}, complexity=3),
    Entry("nnop", "Neural network with an output for each threshold", "NNOP", _NETWORK),
    Entry("elmop", "Extreme learning machine with ordered partitions", "ELMOP",
          {"n_hidden": [5, 10, 20, 30, 40, 50, 100]}, tuning_rows=_MANY_ROWS),
    Entry("svmop", "An SVM for each threshold", "OrderedPartitions",
          _WRAPPED_SVM, {"estimator": SVC()}),
    Entry("opbe", "An SVORIM for each class against those below and above", "OPBE",
          _WRAPPED_SVM, {"estimator": SVORIM()}),
    Entry("hpold", "The first class against the rest, then an SVORIM", "HPOLD", _SVM,
          {"estimator": SVORIM()}),
    Entry("svr", "Support vector regression, rounded", "RoundedRegressor",
          _within("estimator", _SVM | _TUBE), {"estimator": SVR()}),
    Entry("cssvc", "Cost-sensitive SVMs, one against all", "CostSensitiveOneVsAll",
          _WRAPPED_SVM, {"estimator": SVC()}),
    Entry("svc1va", "Nominal SVMs, one against all", "CostSensitiveOneVsAll",
          _WRAPPED_SVM, {"estimator": SVC(), "weighted": False}),
    Entry("svc1v1", "Nominal SVMs, one against one", "Nominal", _WRAPPED_SVM,
          {"estimator": SVC()}),
    Entry("liblinear", "Logistic regressions, one against all", "CostSensitiveOneVsAll",
          _within("estimator", _C),
          {"estimator": BinaryLogistic(fit_intercept=True), "weighted": False},
          tuning_rows=_MANY_ROWS, complexity=1),
]
# fmt: on

CATALOGUE = {entry.name: entry for entry in _ENTRIES}
BASELINE = "baseline"
DEFAULT_MODELS = (
    "pom",
    "pcdoc",
    "svorim",
    "svorex",
    "redsvm",
    "kdlor",
    "forest",
    "boosting",
    "auto",
)


def find(name: str) -> Entry:
    """Return the entry of this name, in any letter case."""
    if (key := name.strip().lower()) not in CATALOGUE:
        raise ValueError(f"There is no model {name!r}. {suggestion(name, CATALOGUE)}")
    return CATALOGUE[key]


def default_grid(estimator: Any) -> Grid:
    """Return the grid to search for a model, or for the last step of a Pipeline."""
    if isinstance(estimator, Pipeline):
        name, model = estimator.steps[-1]
        return _within(name, default_grid(model))
    if isinstance(estimator, Translating):
        return _within("estimator", default_grid(estimator.classifier))
    if isinstance(estimator, SVC | SVR):
        return applicable(estimator, _SVM | _TUBE)
    names = lasting_names(type(estimator))
    for entry in _ENTRIES:
        if entry.model in names:
            return applicable(estimator, entry.grid)
    raise ValueError(
        f"There is no default grid for {type(estimator).__name__}. Give the values to try as "
        "param_grid, such as {'max_depth': [2, 4, 8]}."
    )


def applicable(model: Any, grid: Grid) -> Grid:
    """Drop from a default grid what this model lacks, or would ignore."""
    parameters = model.get_params()
    if parameters.get("regressor") is not None:
        return {}
    return {
        name: values
        for name, values in grid.items()
        if name in parameters
        and parameters.get(name.removesuffix("gamma") + "kernel") not in ("linear", "precomputed")
    }
