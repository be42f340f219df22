"""Data that needs no download: two tables, and generators."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Floats, Ints

Table = tuple[pd.DataFrame, pd.Series]


def load_diabetes() -> Table:
    """Return 442 patients' ten measurements, and their progression a year later in five grades.

    This is scikit-learn's copy of the data of Efron, Hastie, Johnstone and Tibshirani (2004), in
    its original units. The grades cut the progression score at its quintiles.

    >>> X, y = load_diabetes()
    >>> X.shape, list(y.cat.categories)
    ((442, 10), ['very low', 'low', 'medium', 'high', 'very high'])
    """
    import sklearn.datasets  # which is slow to import, and every command looks for these names

    X, score = sklearn.datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    grades = ["very low", "low", "medium", "high", "very high"]
    return X, pd.qcut(score, len(grades), labels=grades).rename("progression")


def load_balance_scale() -> Table:
    """Return the 625 loadings of a balance (Siegler, 1976), and the side to which it tips.

    Weights and distances run from 1 to 5. The side with the greater product goes down.
    """
    columns = ["left_weight", "left_distance", "right_weight", "right_distance"]
    X = pd.DataFrame(list(product(range(1, 6), repeat=4)), columns=columns)
    torque = X["right_weight"] * X["right_distance"] - X["left_weight"] * X["left_distance"]
    return X, graded_target(np.sign(torque.to_numpy()) + 1, ["left", "balanced", "right"], "tilt")


def make_linear(
    n_samples: int = 500,
    *,
    n_features: int = 5,
    n_classes: int = 5,
    noise: float = 0.3,
    random_state: Any = None,
) -> Table:
    """Generate a problem whose classes are parallel slabs, as `POM` assumes.

    Features are standard normal, and the score is x·β, with β_j in proportion to 1/j.

    Parameters
    ----------
    n_samples, n_features : int
    n_classes : int
        The noisy score is cut into this many classes of equal size, labelled from 1.
    noise : float
        The deviation of the normal noise added to the score, as a share of the score's own.
    random_state : int, RandomState or None
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    if not isinstance(n_features, Integral) or n_features < 1:
        raise ValueError(f"n_features must be a whole number of 1 or more; got {n_features!r}.")
    X = rng.standard_normal((n_samples, n_features))
    return _graded(X, X @ (1 / np.arange(1, n_features + 1)), n_classes, noise, rng)


def make_spiral(
    n_samples: int = 500, *, n_classes: int = 5, noise: float = 0.1, random_state: Any = None
) -> Table:
    """Generate two features whose classes follow each other along two turns of a spiral.

    The score is the angle travelled from the centre. The parameters are those of `make_linear`.
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    turns = rng.uniform(0.25, 2.25, n_samples)
    radius, angle = turns + rng.uniform(-0.2, 0.2, n_samples), 2 * np.pi * turns
    X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return _graded(X, turns, n_classes, noise, rng)


def make_saddle(
    n_samples: int = 500, *, n_classes: int = 5, noise: float = 0.15, random_state: Any = None
) -> Table:
    """Generate two features, uniform in ±1, whose classes are bands of the saddle x₁x₂.

    No linear model beats chance on it. The parameters are those of `make_linear`.
    """
    rng = _generator(n_samples, n_classes, noise, random_state)
    X = rng.uniform(-1, 1, (n_samples, 2))
    return _graded(X, X[:, 0] * X[:, 1], n_classes, noise, rng)


def _generator(n_samples: Any, n_classes: Any, noise: Any, random_state: Any) -> Any:
    if not isinstance(n_classes, Integral) or int(n_classes) < 2:
        raise ValueError(f"n_classes must be a whole number of 2 or more; got {n_classes!r}.")
    if not isinstance(n_samples, Integral) or n_samples < n_classes:
        raise ValueError(
            f"n_samples must be a whole number, and at least n_classes ({n_classes}); "
            f"got {n_samples!r}."
        )
    if not isinstance(noise, Real) or not 0 <= float(noise) < np.inf:
        raise ValueError(f"noise must be a number of 0 or more; got {noise!r}.")
    from sklearn.utils import check_random_state

    return check_random_state(random_state)


def _graded(X: Floats, score: Floats, n_classes: int, noise: float, rng: Any) -> Table:
    noisy = score + noise * score.std() * rng.standard_normal(len(score))
    ranks = np.argsort(np.argsort(noisy)) * n_classes // len(score)
    columns = [f"x{j + 1}" for j in range(X.shape[1])]
    return pd.DataFrame(X, columns=columns), graded_target(ranks, range(1, n_classes + 1), "grade")


def graded_target(ranks: Ints, levels: Sequence[Any], name: str) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(ranks, list(levels), ordered=True), name=name)


_LOADERS: dict[str, Callable[[], Table]] = {
    "diabetes": load_diabetes,
    "balance-scale": load_balance_scale,
    "linear": partial(make_linear, random_state=0),
    "spiral": partial(make_spiral, random_state=0),
    "saddle": partial(make_saddle, random_state=0),
}
#: The names that `load` and the command line know.
BUILT_IN = tuple(_LOADERS)


def load(name: str) -> Table:
    """Return the dataset with one of the `BUILT_IN` names. It is the same on every call."""
    key = str(name).strip().casefold().replace("_", "-")
    if key not in _LOADERS:
        raise ValueError(f"No built-in dataset is called {name!r}. {suggestion(key, BUILT_IN)}")
    return _LOADERS[key]()
