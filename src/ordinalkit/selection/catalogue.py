"""The catalogue: each model's command-line name, and its default grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR

from ordinalkit._messages import suggestion
from ordinalkit.models.logistic import BinaryLogistic
from ordinalkit.models.pom import POM
from ordinalkit.models.svm import SVOREX, SVORIM

Grid = dict[str, list[Any]]


@dataclass(frozen=True)
class Entry:
    """A model by name.

    Attributes
    ----------
    model : str
        Its class, as "module.Class" under ``ordinalkit.models``. It is imported when needed.
    grid : dict
        The values that a search tries by default.
    fixed : dict
        The parameters in which it departs from the class's defaults.
    """

    name: str
    description: str
    model: str
    grid: Grid = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def build(self, order: Any = None, random_state: Any = None, **settings: Any) -> Any:
        """Return a new, unfitted model. `settings` may use a wrapped model's own names."""
        module, _, name = self.model.rpartition(".")
        model_class = getattr(import_module(f"ordinalkit.models.{module}"), name)
        model = model_class(**clone(dict(self.fixed), safe=False), order=order)
        # Parts go first, since the other settings may be theirs.
        for key in sorted(settings, key=lambda key: not hasattr(settings[key], "fit")):
            model.set_params(
                **{_full_name(model, key, self.name): clone(settings[key], safe=False)}
            )
        unseeded = [
            key
            for key, value in model.get_params().items()
            if key.rpartition("__")[2] == "random_state" and value is None
        ]
        return model.set_params(**dict.fromkeys(unseeded, random_state))

    def parameter(self, name: str) -> str:
        """Return the full name of one of the model's, or a wrapped model's, parameters."""
        return _full_name(self.build(), name, self.name)


def _full_name(model: Any, name: str, title: str) -> str:
    keys = sorted(model.get_params(), key=lambda key: key.count("__"))
    for key in keys:
        if key == name or key.endswith(f"__{name}"):
            return str(key)
    short = dict.fromkeys(key.rpartition("__")[2] for key in keys)
    raise ValueError(f"{title} has no parameter {name!r}. {suggestion(name, short)}")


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
    Entry("baseline", "Always the median class", "nominal.MedianBaseline"),
    Entry("pom", "Proportional odds, or another cumulative link", "pom.POM",
          {"alpha": _decades(-3, 3)}),
    Entry("pcdoc", "Regression on the pairwise class distances projection", "pcdoc.PCDOC",
          _SVM | _TUBE),
    Entry("svorim", "Ordinal SVM with implicit constraints", "svm.SVORIM", _SVM),
    Entry("svorex", "Ordinal SVM with explicit constraints", "svm.SVOREX", _SVM),
    Entry("redsvm", "Ordinal SVM by reduction to one binary SVM", "svm.REDSVM", _SVM),
    Entry("svorlin", "SVORIM with the linear kernel", "svm.SVORIM", _C, {"kernel": "linear"}),
    Entry("kdlor", "Kernel discriminant with ordered class means", "kdlor.KDLOR",
          _GAMMA | {"u": _decades(-6, 2)}),
    Entry("nnpom", "Neural network with a proportional odds output", "neural.NNPOM", _NETWORK),
    Entry("orboost", "Boosting with thresholds", "orboost.ORBoost",
          {"n_estimators": [25, 50, 100, 250, 500, 1000, 2000]}),
    Entry("stacking", "POM on the projections of SVORIM, SVOREX and POM",
          "stacking.ProjectionStacking", {},
          {"estimators": [("svorim", SVORIM()), ("svorex", SVOREX()), ("pom", POM(alpha=1.0))]}),
    Entry("subspace", "POM on SVORIM models of random subsets of the features",
          "ensembles.SubspaceEnsemble", {}, {"estimator": SVORIM()}),
    Entry("sweep", "POM on SVORIM models with different values of C",
          "ensembles.ParameterEnsemble", _within("estimator", {"gamma": _decades(-3, 1)}),
          {"estimator": SVORIM()}),
    Entry("calibrated", "SVORIM with probabilities", "calibrated.CalibratedOrdinal",
          _within("estimator", {"C": _decades(-1, 2), "gamma": _decades(-3, 1)}),
          {"estimator": SVORIM()}),
    Entry("nnop", "Neural network with an output for each threshold", "neural.NNOP", _NETWORK),
    Entry("elmop", "Extreme learning machine with ordered partitions", "elmop.ELMOP",
          {"n_hidden": [5, 10, 20, 30, 40, 50, 100]}),
    Entry("svmop", "An SVM for each threshold", "ordered_partitions.OrderedPartitions",
          _WRAPPED_SVM, {"estimator": SVC()}),
    Entry("opbe", "An SVORIM for each class against those below and above", "opbe.OPBE",
          _WRAPPED_SVM, {"estimator": SVORIM()}),
    Entry("hpold", "The first class against the rest, then an SVORIM", "hpold.HPOLD", _SVM,
          {"estimator": SVORIM()}),
    Entry("svr", "Support vector regression, rounded", "rounded.RoundedRegressor",
          _within("estimator", _SVM | _TUBE), {"estimator": SVR()}),
    Entry("cssvc", "Cost-sensitive SVMs, one against all", "one_vs_all.CostSensitiveOneVsAll",
          _WRAPPED_SVM, {"estimator": SVC()}),
    Entry("svc1va", "Nominal SVMs, one against all", "one_vs_all.CostSensitiveOneVsAll",
          _WRAPPED_SVM, {"estimator": SVC(), "weighted": False}),
    Entry("svc1v1", "Nominal SVMs, one against one", "nominal.Nominal", _WRAPPED_SVM,
          {"estimator": SVC()}),
    Entry("liblinear", "Logistic regressions, one against all", "one_vs_all.CostSensitiveOneVsAll",
          _within("estimator", _C),
          {"estimator": BinaryLogistic(), "weighted": False}),
]
# fmt: on

CATALOGUE = {entry.name: entry for entry in _ENTRIES}
BASELINE = "baseline"
DEFAULT_MODELS = ("pom", "pcdoc", "svorim", "svorex", "redsvm", "kdlor")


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
    if isinstance(estimator, SVC | SVR):
        return applicable(estimator, _SVM | _TUBE)
    names = [base.__name__ for base in type(estimator).__mro__ if "ordinalkit" in base.__module__]
    for entry in _ENTRIES:
        if entry.model.rpartition(".")[2] in names:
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
