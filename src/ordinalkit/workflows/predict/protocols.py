"""What some models offer beyond scikit-learn's interface, as `predict` and `explain` use it."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array
from ordinalkit.data.reading.table import Table


@runtime_checkable
class ReadsTables(Protocol):
    """A step that stores the schema of its columns, and reads a new table by it."""

    def read_rows(self, table: Table, /) -> pd.DataFrame: ...


@runtime_checkable
class NeedsCompleteRows(Protocol):
    """A model that imputes no missing values, such as a regression."""

    def complete_rows(self, X: Any, /) -> Array: ...


def predictable_rows(model: Any, X: Any, described: str = "row") -> Array:
    """Mark the rows that a model can predict, and refuse if there are none."""
    if not isinstance(model, NeedsCompleteRows):
        return np.ones(X.shape[0], dtype=bool)
    if not (complete := np.asarray(model.complete_rows(X))).any():
        raise ValueError(f"Every {described} has a blank in a column that the model uses.")
    return complete
