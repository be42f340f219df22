"""Direct oblimin rotation with γ = 0, or quartimin, by gradient projection (Jennrich, 2002)."""

import numpy as np

from ordinalkit.core.types import Floats

_N_RANDOM_STARTS = 4


def oblimin(loadings: Floats) -> tuple[Floats, Floats]:
    """Return the pattern loadings and the factors' correlations, from the best of a few starts."""
    size, rng = loadings.shape[1], np.random.default_rng(0)
    random = np.linalg.qr(rng.standard_normal((_N_RANDOM_STARTS, size, size)))[0]
    ends = [_descend(loadings, start) for start in (np.eye(size), *random)]
    axes = min(ends, key=lambda end: _criterion(loadings, end)[0])
    return loadings @ np.linalg.inv(axes).T, axes.T @ axes


def _criterion(loadings: Floats, axes: Floats) -> tuple[float, Floats]:
    """Return the sum of products of each item's squared loadings, and its gradient in the axes."""
    inverse = np.linalg.inv(axes)
    pattern = loadings @ inverse.T
    others = np.sum(pattern**2, axis=1, keepdims=True) - pattern**2
    return np.sum(pattern**2 * others) / 4, -(pattern.T @ (pattern * others) @ inverse).T


def _descend(loadings: Floats, axes: Floats) -> Floats:
    (value, gradient), length = _criterion(loadings, axes), 1.0
    for _ in range(2_000):
        tangent = gradient - axes * np.sum(axes * gradient, axis=0)
        if (steepness := np.sum(tangent**2)) < 1e-12:
            break
        length *= 2
        for _ in range(30):
            trial = axes - length * tangent
            trial /= np.linalg.norm(trial, axis=0)
            trial_value, trial_gradient = _criterion(loadings, trial)
            if trial_value < value - length * steepness / 2:
                break
            length /= 2
        axes, value, gradient = trial, trial_value, trial_gradient
    return axes
