"""The summary of a training table that a model stores, and the comparison of new rows with it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.columns import ColumnSummary, as_numbers
from ordinalkit.audit.shift.correlations import (
    MOST_COLUMNS,
    CorrelationChange,
    changed_correlations,
    rank_scores,
)
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.schema import Schema

_MOST_ROWS, _MOST_CLUSTERINGS = 20_000, 3


@dataclass(frozen=True)
class TrainingSummary:
    """What the training columns were like, with no row in it.

    Attributes
    ----------
    n_rows : int
    are_counts : bool
        Whether each row stood for its weight's number of cases.
    group_effects : dict
        The design effect of the training groups on each column, where it is over 1.
    correlated : list of str
        The columns of the `correlations`, which are the upper triangle of their matrix.
    """

    n_rows: int
    are_counts: bool
    columns: dict[str, ColumnSummary]
    group_effects: dict[str, float]
    correlated: list[str]
    correlations: list[float]

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        schema: Schema,
        *,
        counts: Floats | None = None,
        groups: Ints | None = None,
        time: Floats | None = None,
        time_column: str | None = None,
    ) -> Self:
        """Summarise the columns as the `schema` has read them."""
        if time is None and (dates := [name for name in X if schema[name].kind == "date"]):
            time = as_numbers(X[dates[0]])
        rows = sampled_rows(len(X), counts)
        if time is not None:
            rows = rows[np.argsort(time[rows], kind="stable")]
        sample = X.iloc[rows]
        of_entities = design_effects(sample, entity_codes(sample, schema))
        of_groups = design_effects(sample, [] if groups is None else [groups[rows]])
        columns, scores = {}, dict[str, Floats]()
        for name in X:
            values = sample[name]
            if schema[name].kind == "entity" and counts is None:  # a sample would miss many
                values = X[name] if time is None else X[name].iloc[np.argsort(time, kind="stable")]
            n_rows = len(rows) / max(of_entities[name], of_groups[name])
            columns[name] = ColumnSummary.of(
                values, schema[name], n_rows, is_time=name == time_column
            )
            if (
                len(scores) < MOST_COLUMNS
                and (own := rank_scores(values, columns[name])) is not None
            ):
                scores[name] = own
        Z = np.array(list(scores.values())).reshape(len(scores), len(rows))
        correlations = (Z @ Z.T / len(rows))[np.triu_indices(len(scores), 1)]
        return cls(
            len(X) if counts is None else int(counts.sum()),
            counts is not None,
            columns,
            {name: round(effect, 2) for name, effect in of_groups.items() if effect > 1.01},
            list(scores),
            correlations.round(3).tolist(),
        )

    def effective_sizes(self, X: pd.DataFrame, schema: Schema) -> dict[str, float]:
        """Return the number of independent rows that each column of some new rows is worth."""
        return {
            name: len(X) / max(effect, self.group_effects.get(name, 1))
            for name, effect in design_effects(X, entity_codes(X, schema)).items()
        }

    def changed_correlations(
        self, X: pd.DataFrame, sizes: Mapping[str, float], level: float
    ) -> dict[str, CorrelationChange]:
        """Return those of some new columns whose correlations with the others have changed."""
        found = {
            name: rank_scores(X[name], self.columns[name]) for name in self.correlated if name in X
        }
        scores = {name: own for name, own in found.items() if own is not None}
        if len(scores) < 2:
            return {}
        matrix = np.zeros((len(self.correlated),) * 2)
        matrix[np.triu_indices(len(matrix), 1)] = self.correlations
        places = [self.correlated.index(name) for name in scores]
        before = (matrix + matrix.T + np.eye(len(matrix)))[np.ix_(places, places)]
        n_before = np.array([self.columns[name].n_rows for name in scores])
        n_now = np.array([sizes[name] for name in scores])
        return changed_correlations(before, scores, n_before, n_now, level)

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a file."""
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """Undo `to_plain`."""
        columns = {name: ColumnSummary(**own) for name, own in plain["columns"].items()}
        return cls(**{**plain, "columns": columns})


def sampled_rows(n_rows: int, counts: Floats | None = None) -> Ints:
    """Return the numbers of all the rows, or of enough of them. Each comes its count's times."""
    ends = np.arange(1, n_rows + 1) if counts is None else np.cumsum(np.round(counts))
    n_cases = int(ends[-1])
    cases = np.random.default_rng(0).choice(n_cases, min(n_cases, _MOST_ROWS), replace=False)
    return np.searchsorted(ends, np.sort(cases), side="right")


def entity_codes(X: pd.DataFrame, schema: Schema) -> list[Ints]:
    """Return the clusters that the first columns of entities make."""
    names = [name for name in X if schema[name].kind == "entity"][:_MOST_CLUSTERINGS]
    return [pd.factorize(X[name], use_na_sentinel=False)[0] for name in names]


def design_effects(X: pd.DataFrame, clusterings: list[Ints]) -> dict[str, float]:
    """Return how many rows of each column are worth one independent row, at the worst."""
    effects = dict.fromkeys(map(str, X), 1.0)
    for name in effects if clusterings else ():
        codes = pd.factorize(X[name], sort=True)[0]
        effects[name] = max(design_effect(codes, clusters) for clusters in clusterings)
    return effects


def design_effect(values: Any, clusters: Ints) -> float:
    """Return the ratio of a mean's cluster-robust variance to its plain one, and at least 1."""
    centred = values - np.mean(values)
    if not (squares := centred @ centred):
        return 1.0
    sums = np.bincount(clusters, centred)
    return max(float(sums @ sums / squares), 1.0)
