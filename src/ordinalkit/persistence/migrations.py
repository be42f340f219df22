"""What brings the estimators of an earlier format version up to the next."""

from collections.abc import Callable
from copy import deepcopy

from sklearn.base import BaseEstimator


def _add_parameters(estimator: BaseEstimator) -> None:
    """Give each parameter that the file lacks the value that keeps the old behaviour."""
    for name, value in getattr(estimator, "_added_parameters", {}).items():
        vars(estimator).setdefault(name, deepcopy(value))


#: For each earlier format version, what brings one estimator up to the next version, in place.
MIGRATIONS: dict[int, Callable[[BaseEstimator], None]] = {1: _add_parameters}
