"""Evaluate ORBoost's weak learners. This needs no compiler, so predicting starts quickly."""

import numpy as np

from ordinalkit.core.types import Floats

_SHARPNESS = 4


def learner_outputs(kind: str, learners: Floats, X: Floats) -> Floats:
    """Return h(x) in [−1, 1], with a row for each learner and a column for each row of X.

    A stump is (column, split), and is +1 above the split. A perceptron is (w, b).
    """
    if kind == "stump":
        return np.where(X.T[learners[:, 0].astype(np.intp)] > learners[:, 1:], 1.0, -1.0)
    return np.tanh(_SHARPNESS * (learners[:, :-1] @ X.T + learners[:, -1:]))
