"""Let a picture take the result of `regress` as it takes any model."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.regression_result import estimator_of
from ordinalkit.core.types import Array


@runtime_checkable
class CompleteCaseModel(Protocol):
    """An estimator that predicts only complete rows, as `FormulaModel` does."""

    def complete_rows(self, X: Any) -> Array: ...

    def levels_of(self, y: Any) -> Any: ...


def with_rows(model: Any, X: Any, y: Any = None, weights: Any = None) -> tuple[Any, Any, Any, Any]:
    """Return the estimator, and the rows that it can predict. A regression fills in no blanks."""
    model = estimator_of(model)
    if X is None or not isinstance(model, CompleteCaseModel):
        return model, X, y, weights
    X, kept = as_pandas(X), model.complete_rows(X)
    if y is not None:
        if len(y) != len(kept):
            raise ValueError(f"X has {len(kept)} rows and y has {len(y)}.")
        kept &= np.asarray(pd.notna(y := np.asarray(as_pandas(y))))
        y = model.levels_of(y[kept])
    return model, X[kept], y, None if weights is None else np.asarray(weights)[kept]
