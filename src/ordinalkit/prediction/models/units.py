"""Warn of unscaled features, on which a model would else predict poorly in silence."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Matrix

_SAMPLE = 10_000  # rows are enough to see a column's units
_FAR = 1e6  # a column this many times narrower than its due has no say, and a wider one has all
_NARROW = 0.1  # if no column spans this, default penalties and starting weights outweigh the data
_SQUARABLE = 1e150
_ROUNDING = 1e-14


def check_units(model: Any, X: Matrix, names: Any = None) -> None:
    """Warn if `model`, ours or scikit-learn's, needs the columns of `X` scaled."""
    need = _need(vars(model))
    if need is None:
        return
    spans, largest = _spans(X)
    widest = spans.max()
    varies = spans > _ROUNDING * largest
    least = {"any": 1 / _SQUARABLE, "alike": max(widest / _FAR, 1 / _SQUARABLE)}.get(need, 1 / _FAR)
    narrow = need in ("not small", "near 1") and widest < _NARROW
    too_wide = spans > (_FAR if need == "near 1" else _SQUARABLE)
    faulty = np.flatnonzero(too_wide | (varies & (narrow | (spans < least))))
    if len(faulty):
        name, worst = type(model).__name__, spans[faulty].max()
        beside = f", beside {widest:.0e} in the widest" if worst < widest else ""
        warnings.warn(
            f"{name} may predict poorly in these units: the values span about {worst:.0e} in "
            f"column {listing(faulty if names is None else names[faulty], 6)}{beside}. Scale the "
            f"features first, as in make_pipeline(ordinalkit.PrepareColumns(), {name}(...)).",
            UserWarning,
            stacklevel=4,
        )


def _need(settings: dict[str, Any]) -> str | None:
    """Tell from a model's parameters which units suit it. None is for trees and the unknown."""
    kernel = settings.get("kernel")
    if kernel == "precomputed" or settings.get("base_learner") == "stump":
        return None
    if kernel not in (None, "linear"):
        return "alike" if settings.get("gamma") == "scale" else "near 1"
    if settings.keys() & {"n_hidden", "hidden_layer_sizes", "base_learner"}:
        return "near 1"
    if "n_estimators" in settings or "estimator" in settings:
        return None
    if "C" in settings:
        return "near 1"
    if "alpha" in settings:
        return "not small" if np.any(settings["alpha"]) else "any"
    return None


def _spans(X: Matrix) -> tuple[Floats, float]:
    """Return each column's range, and the largest magnitude of all."""
    rows = X[:: max(1, X.shape[0] // _SAMPLE)]
    if sparse.issparse(rows):
        low, high = (np.ravel(ends.toarray()) for ends in (rows.min(axis=0), rows.max(axis=0)))
    else:
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    with np.errstate(over="ignore"):
        return np.nan_to_num(high - low), float(np.nan_to_num(np.maximum(high, -low)).max())
