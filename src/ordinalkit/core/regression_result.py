"""Let the layers below `regress` recognise its result, without importing scikit-learn."""

from abc import ABC, abstractmethod
from typing import Any


class RegressionResult(ABC):
    """The result of `regress`, which stands for its estimator wherever one is taken."""

    @property
    @abstractmethod
    def model(self) -> Any:
        """The fitted estimator."""


def estimator_of(model: Any) -> Any:
    """Return the estimator of a regression's result, or else the model itself."""
    return model.model if isinstance(model, RegressionResult) else model
