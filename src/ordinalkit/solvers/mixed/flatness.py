"""Find the coefficients of the scale along which the likelihood is flat.

Beside random effects, the scale of some rows can fall towards 0 at almost no cost, since the random
effects then explain those rows alone. The Hessian does not show that: there it is mostly the error
of the integration.
"""

import numpy as np

from ordinalkit.solvers.mixed.fit import MixedFit
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood

_DISTANCE = 2.0  # in standard errors, where a quadratic log-likelihood has fallen by 2 or more
_LOG_RATIOS = 1.0, 3.0  # the least and the most that a trial changes the ratio of two rows' scales
_FLAT = 0.5  # the fall of the log-likelihood below which it is flat


def flat_scales(objective: MixedLikelihood, fit: MixedFit) -> list[int]:
    """Return the places of those that can move far, to one side, and lose almost no likelihood."""
    fixed, found = objective.fixed, []
    if fit.root is None or not fixed.has_scale:
        return []
    best = objective(fit.position, fit.point)
    for place, column in enumerate(fixed.scale.T, fixed.size - fixed.scale.shape[1]):
        if not fit.free[place]:
            continue
        step = np.zeros(objective.size)
        step[place] = np.clip(
            _DISTANCE * np.linalg.norm(fit.root[place]), *np.divide(_LOG_RATIOS, np.ptp(column))
        )
        trials = (objective(fit.position + side * step, best) for side in (-1, 1))
        if any(trial.value - best.value < _FLAT for trial in trials):
            found.append(place)
    return found
