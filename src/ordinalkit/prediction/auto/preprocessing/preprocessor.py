"""The steps from the caller's columns to the members' features."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Array, Floats, Matrix
from ordinalkit.data.rows import Rows
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.auto.preprocessing.screening import FeatureScreening, is_wide
from ordinalkit.solvers.graph.operations import constant_columns, in_blocks

_BLOCK_VALUES = 2_000_000


class Preprocessor(BaseEstimator):
    """Encode the columns, and screen the features if they are very many.

    `encoder` is None for a very wide matrix, which only the `screening` sees.
    """

    def __init__(self, encoder: PrepareColumns | None, screening: FeatureScreening | None) -> None:
        self.encoder = encoder
        self.screening = screening

    @property
    def trends(self) -> list[int]:
        """The places of the members' features that are dates' trends."""
        if self.encoder is None or self.screening is not None:
            return []
        return self.encoder.trend_places()

    def apply(self, predict: Callable[[Floats], Floats], X: Matrix) -> Floats:
        """Return what `predict` gives for the encoded columns, a block of rows at a time."""
        step = max(_BLOCK_VALUES // X.shape[1], 1000)
        if (encoder := self.encoder) is None:
            return in_blocks(predict, X, step)

        def of_columns(by_column: Floats) -> Floats:
            return predict(encoder.joined(by_column))

        return in_blocks(partial(encoder.through, of_columns), X, step)

    def known_entities(self, X: Matrix) -> Array:
        """Mark, for each column with entities' effects, the rows that have one."""
        if self.encoder is None:
            return np.empty((X.shape[0], 0), dtype=bool)
        return self.encoder.known_entities(self.encoder.transform(X))

    def screened(self, encoded: Floats) -> Floats:
        """Return the members' features, from the encoded columns."""
        return _at_least_one(
            encoded if self.screening is None else self.screening.transform(encoded)
        )


def fit_preprocessor(
    rows: Rows, text_model: str | PathLike[str] | None, keep_rows: bool
) -> tuple[Preprocessor, Floats, Array]:
    """Return it with the rows' features, and their marks as of `known_entities`.

    The features are cross-fitted wherever they use the target.
    """
    known = np.empty((len(rows), 0), dtype=bool)
    X, encoder, screening = rows.X, None, None
    if isinstance(X, pd.DataFrame) or not is_wide(X) or text_model is not None:
        encoder = PrepareColumns(
            fill=False,
            keep_names=False,
            selective=True,
            keep_rows=keep_rows,
            mix_numbers=True,
            text_model=text_model,
        )
        X = encoder.fit_transform(X, rows.ranks, rows.weights, rows.groups, rows.time)
        known = encoder.known_entities(X)
    if is_wide(X):
        screening = FeatureScreening()
        X = screening.fit_features(replace(rows, X=X))
    return Preprocessor(encoder, screening), _at_least_one(X), known


def _at_least_one(features: Floats) -> Floats:
    """Return the features or, if every category was too rare to give any, a column of 0."""
    return features if features.shape[1] else constant_columns(features, [0])
