"""The types that a model file may hold beside our own."""

from functools import cache
from importlib import import_module

# skops itself trusts plain values, arrays, and scikit-learn's estimators. These are the inert
# helpers that common Pipelines and searches hold besides.
_HELPERS = (
    "builtins.object",
    "builtins.range",
    "builtins.NoneType",
    "numpy.dtype",
    "numpy.number",
    "numpy.mean",
    "numpy.median",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.utils._bunch.Bunch",
)
_FAMILIES = {
    "ordinalkit.metrics": ("",),
    "sklearn.metrics": ("_score", "_error", "_loss"),
    "sklearn.feature_selection": ("_classif", "_regression", "chi2"),
    "sklearn.model_selection": ("Fold", "Split", "Out"),
}


@cache
def trusted_helpers() -> frozenset[str]:
    """Return the full names of what we trust beyond our estimators and skops's own list."""
    names = set(_HELPERS)
    for module_name, endings in _FAMILIES.items():
        module = import_module(module_name)
        members = (getattr(module, name) for name in module.__all__ if name.endswith(endings))
        names |= {f"{member.__module__}.{member.__name__}" for member in members}
    return frozenset(names)
