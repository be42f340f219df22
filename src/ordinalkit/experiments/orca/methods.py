"""ORCA's algorithms and their keys, as models of ours."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from ordinalkit.experiments.orca.ini import known_name
from ordinalkit.experiments.orca.matlab import parse_vector
from ordinalkit.features.standardize import Standardize
from ordinalkit.prediction.models.meta.binary_logistic import BinaryLogistic
from ordinalkit.prediction.selection.runs.estimators import member


def number(text: str) -> float:
    """Read one number, in any form that a vector may take."""
    values = parse_vector(text)
    if len(values) > 1:
        raise ValueError(
            "This takes one number, with a decimal point. Values to search go under "
            "{algorithm-hyper-parameters-to-cv}."
        )
    return values[0]


def whole_number(value: float) -> int:
    if not value.is_integer():
        raise ValueError(f"This takes whole numbers; got {value:g}.")
    return int(value)


def choice(kind: str, meanings: Mapping[str, Any]) -> Callable[[str], Any]:
    """Return a reader of one word among several."""
    return lambda text: meanings[known_name(text, meanings, kind)]


truth = choice("truth value", {"true": True, "false": False, "1": True, "0": False})


class Key(NamedTuple):
    """What one of ORCA's keys means here."""

    parameter: str | None  # None if it is accepted, and sets nothing by itself
    default: Any
    read: Callable[[Any], Any]  # takes a number if `numeric`, else the text
    numeric: bool = False


class Method(NamedTuple):
    model: str
    keys: dict[str, Key]
    settings: Mapping[str, Any] = {}
    linear: bool = False


def _numeric(parameter: str, default: float | None, read: Callable[[float], Any] = float) -> Key:
    return Key(parameter, default, read, numeric=True)


def _same(*words: str) -> dict[str, str]:
    return {word: word for word in words}


def _algorithm(text: str) -> str:
    return known_name(text, METHODS, "algorithm")


def _part(text: str) -> str:
    return known_name(text, [name for name in METHODS if name != "HPOLD"], "part of HPOLD")


_KERNELS = _same("rbf", "linear", "poly", "sigmoid")
_KERNELS |= {"gauss": "rbf", "gaussian": "rbf", "polynomial": "poly"}
_LINKS = _same("logit", "probit", "loglog", "cloglog", "cauchit") | {"comploglog": "cloglog"}
_MEMBERS = _same("SVORIM", "SVOREX", "SVORLin", "REDSVM", "KDLOR", "POM", "NNPOM", "ORBoost")

_C = {"C": _numeric("C", 0.1)}
_GAMMA = {"k": _numeric("gamma", 0.1)}
_SVM = _C | _GAMMA | {"kernelType": Key("kernel", "rbf", choice("kernel", _KERNELS))}
_ACTIVATIONS = _same("sigmoid", "sine", "rbf") | {"sig": "sigmoid", "sin": "sine", "krbf": "rbf"}
_ACTIVATIONS |= {"hardlim": "step", "tribas": "triangle", "radbas": "gaussian"}
_ACTIVATIONS |= {"up": "product", "grbf": "generalized-rbf"}
_HIDDEN = {"hiddenN": _numeric("n_hidden", 50, whole_number)}
_NETWORK = _HIDDEN | {
    "activationFunction": Key(None, None, choice("activation function", _same("sig", "sigmoid"))),
    "iter": _numeric("max_iter", 500, whole_number),
    "lambda": _numeric("alpha", 0.01),
    "epsilonInit": _numeric("init_range", None),
}
_JITTER = {"jitter": 1e-3}  # Chu's program adds this to the kernel's diagonal
_SOLVER = Key(None, "0", choice("LIBLINEAR classifier", _same(*"01234567")))
_MARGINS = Key("margins", "all", lambda text: "all" if truth(text) else "left-right")
_LINK = Key("link", "logit", choice("link", _LINKS))
_DECISION = Key("decision", None, choice("decision rule", _same("mode", "median", "threshold")))
_ACTIVATION = Key("activation", None, choice("activation function", _ACTIVATIONS))

METHODS: dict[str, Method] = {
    "POM": Method("pom", {"linkFunction": _LINK, "decision": _DECISION}),
    "SVORIM": Method("svorim", _SVM, _JITTER),
    "SVOREX": Method("svorex", _SVM, _JITTER),
    "SVORLin": Method("svorlin", _C, _JITTER, linear=True),
    "REDSVM": Method("redsvm", _SVM),
    "KDLOR": Method("kdlor", _SVM | {"u": _numeric("u", 0.01)}),
    "PCDOC": Method("pcdoc", _SVM | {"e": _numeric("epsilon", 0.1)}),
    "NNPOM": Method("nnpom", _NETWORK),
    "NNOP": Method("nnop", _NETWORK),
    "ELMOP": Method("elmop", _HIDDEN | {"activationFunction": _ACTIVATION}),
    "ORBoost": Method("orboost", {"weights": _MARGINS}),
    "SVR": Method("svr", _SVM | {"e": _numeric("epsilon", 0.1)}),
    "SVC1V1": Method("svc1v1", _SVM),
    "SVC1VA": Method("svc1va", _SVM),
    "CSSVC": Method("cssvc", _SVM),
    "SVMOP": Method("svmop", _SVM | {"weights": Key("weighted", True, truth)}),
    "OPBE": Method(
        "opbe", {"base_algorithm": Key(None, "SVORIM", choice("threshold model", _MEMBERS))}
    ),
    "HPOLD": Method(
        "hpold",
        _C
        | _GAMMA
        | {"binaryMethod": Key(None, "SVC1V1", _part), "ordinalMethod": Key(None, "SVORIM", _part)},
    ),
    "LIBLINEAR": Method("liblinear", _C | {"solver": _SOLVER}),
}
ALGORITHM = Key(None, None, _algorithm)


def keys_of(algorithm: str, base: str = "SVORIM") -> dict[str, Key]:
    """Return the keys that an algorithm takes. OPBE takes its member's too."""
    keys = {"algorithm": ALGORITHM, "optimizationMethod": Key(None, None, str)}
    return keys | METHODS[algorithm].keys | (METHODS[base].keys if algorithm == "OPBE" else {})


class Translation(NamedTuple):
    """The arguments of a `Model`, and whether its features must be divided by √d."""

    model: str
    settings: dict[str, Any]
    linear: bool


def translate(algorithm: str, values: Mapping[str, Any]) -> Translation:
    """Translate an algorithm, given the value of each key that is not searched."""
    method = METHODS[algorithm]
    settings = dict(method.settings)
    for name, key in method.keys.items():
        if key.parameter and values.get(name) is not None:
            settings[key.parameter] = values[name]
    if algorithm == "OPBE":
        base = translate(values["base_algorithm"], values)
        nested = {f"estimator__{name}": value for name, value in base.settings.items()}
        return Translation("opbe", {"estimator": member(base.model, {}), **nested}, base.linear)
    if algorithm == "HPOLD":
        settings["binary"] = _hpold_part(values["binaryMethod"])
        settings["estimator"] = _hpold_part(values["ordinalMethod"])
    if algorithm == "LIBLINEAR":
        settings["estimator"] = _liblinear(values["solver"])
        if values["solver"] == "4":  # Crammer and Singer's machine takes all the classes at once
            return Translation("svc1v1", settings, False)
    return Translation(method.model, settings, method.linear or settings.get("kernel") == "linear")


def _hpold_part(algorithm: str) -> Any:
    part = translate(algorithm, {name: key.default for name, key in keys_of(algorithm).items()})
    estimator = member(part.model, part.settings)
    if not part.linear:
        return estimator
    return Pipeline(
        [("scale", Standardize(standardize=False, per_feature=True)), ("model", estimator)]
    )


def _liblinear(solver: str) -> Any:
    """Return the model that LIBLINEAR's option -s names."""
    logistic = BinaryLogistic(solver="liblinear")
    svm = LinearSVC(fit_intercept=False, max_iter=10_000)
    models: dict[str, tuple[Any, dict[str, Any]]] = {
        "0": (logistic, {}),
        "1": (svm, {"dual": True}),
        "2": (svm, {"dual": False}),
        "3": (svm, {"dual": True, "loss": "hinge"}),
        "4": (svm, {"multi_class": "crammer_singer"}),
        "5": (svm, {"dual": False, "penalty": "l1"}),
        "6": (logistic, {"l1_ratio": 1.0}),
        "7": (logistic, {"dual": True}),
    }
    model, settings = models[solver]
    return model.set_params(**settings)
