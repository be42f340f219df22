"""Fitted scales as an estimator, which is what a model file holds. It has no person's answers."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ordinalkit.analysis.psychometrics.scales.choices import Choices, read_items
from ordinalkit.analysis.psychometrics.scales.scoring import describe, read_ranks, score_rows
from ordinalkit.analysis.psychometrics.scales.study import Study, build_scales
from ordinalkit.core.types import Array
from ordinalkit.data.reading.table import Table
from ordinalkit.features.frames import as_frame, as_rows
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.selection import select_rows


class ScaleScorer(TransformerMixin, BaseEstimator):
    """Score people on the scales that `item_analysis` builds from a table's items.

    A score is the posterior mean of the trait z ~ N(0, 1). In the graded response model (Samejima,
    1969), P(y_j > k | z) = σ(a_j (z − b_jk)).

    Parameters
    ----------
    items, reverse, factors, family, order : optional
        As in `item_analysis`.

    Attributes
    ----------
    feature_names_in_ : array of str
        The items that are in a scale.
    """

    def __init__(
        self,
        *,
        items: Any = None,
        reverse: Any = None,
        factors: int | None = None,
        family: str = "cumulative",
        order: Any = None,
    ) -> None:
        self.items = items
        self.reverse = reverse
        self.factors = factors
        self.family = family
        self.order = order

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the scales from a frame's items. `y` is ignored."""
        table, choices = _table(X), Choices(**self.get_params())
        items = read_items(table, choices)
        table.ask_questions([item.name for item in items])
        rows = select_rows(Roles(), np.ones(len(table.rows), dtype=bool))
        self.store(build_scales(table, items, rows, choices))
        _warn(table)
        return self

    def store(self, study: Study) -> Self:
        """Take scales that have been fitted.

        :meta private:
        """
        self._scales = [describe(scale) for scale in study.scales]
        names = [name for scale in study.scales for name in scale.responses.names]
        self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Return each row's ``score``, its ``std_error``, and the ``mean`` of its answers.

        With several scales, each column's name begins with its scale's. A row with no answer to a
        scale has blanks there.
        """
        table = _table(X)
        scores = pd.DataFrame(
            self.score_table(table), X.index if isinstance(X, pd.DataFrame) else None
        )
        _warn(table)
        return scores

    def predict(self, X: Any) -> Array:
        """Return the scores alone: one for each row or, with several scales, a row of them."""
        scores = self.transform(X).to_numpy()[:, ::3]
        return scores[:, 0] if len(self._scales) == 1 else scores

    def score_table(self, table: Table) -> dict[str, Array]:
        """Return the columns to add to a table.

        :meta private:
        """
        check_is_fitted(self)
        return score_rows(self._scales, read_ranks(table, self._scales))


def _table(X: Any) -> Table:
    frame = as_frame([X] if isinstance(X, dict) else X)
    return Table(as_rows(X).add_prefix("x") if frame is None else frame, name="X")


def _warn(table: Table) -> None:
    for notice in table.notices:
        warnings.warn(notice, stacklevel=3)
