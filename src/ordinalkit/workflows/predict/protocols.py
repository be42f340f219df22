"""What some models offer beyond scikit-learn's interface, as `predict` and `explain` use it."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.nesting import final_model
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


@runtime_checkable
class ScoresPeople(Protocol):
    """Saved scales, which give scores in place of a level."""

    def score_table(self, table: Table, /) -> dict[str, Array]: ...


def check_probabilities(model: Any, needed_by: str) -> None:
    """Refuse an argument that needs each level's probability, if the model gives none."""
    last = final_model(model)
    if getattr(last, "is_measurement", False):
        raise ValueError(argument(needed_by) + " is for levels, and this model has a measurement.")
    if not hasattr(last, "predict_proba"):
        raise ValueError(
            argument(needed_by) + f" needs probabilities, which {type(last).__name__} does not "
            "give. Fit a model that does, such as 'auto', 'pom' or 'calibrated'."
        )


def predictable_rows(model: Any, X: Any, described: str = "row") -> Array:
    """Mark the rows that a model can predict, and refuse if there are none."""
    if not isinstance(model, NeedsCompleteRows):
        return np.ones(X.shape[0], dtype=bool)
    if not (complete := np.asarray(model.complete_rows(X))).any():
        raise ValueError(f"Every {described} has a blank in a column that the model uses.")
    return complete
