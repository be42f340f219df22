"""Gather the evidence about a comparison's winner, for its report."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordinalkit._inspect import model_and_features, unwrap
from ordinalkit._types import Floats
from ordinalkit.experiments.data import Dataset, Rows
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.records import Run, plain
from ordinalkit.experiments.results import Results
from ordinalkit.metrics import scorer
from ordinalkit.report.findings import Evidence, describe_parameters
from ordinalkit.tables.problem import Problem

MAX_SHUFFLED_COLUMNS = 1_000
_SHUFFLED_SPLITS = 5
_SHUFFLED_ROWS = 1_000  # predicted for each column and split, counting the repeats
_SHUFFLED_TOTAL = 50_000  # predicted for each split, unless the columns are very many


def evidence_for(model: str, search: Any, experiment: Experiment, results: Results) -> Evidence:
    """Gather a model's held-out predictions. `search` is that model, fitted on all rows."""
    (dataset,) = experiment.datasets
    runs = [run for run in results.runs if run.model == model]
    weights = dataset._rows.weights
    held_out = np.concatenate([run.test.rows for run in runs if run.test])
    return Evidence(
        search=search,
        parameters=describe_parameters(search.best_params_),
        y_true=np.concatenate([run.y_true for run in runs]),
        y_pred=np.concatenate([run.y_pred for run in runs]),
        weights=None if weights is None else weights[held_out],
        importances=importances(experiment, runs),
    )


def problem_of(dataset: Dataset) -> Problem:
    """Describe a partition folder by its first training and test files."""
    rows = dataset._rows
    y = pd.Categorical.from_codes(rows.ranks, dataset.order, ordered=True)
    X = pd.DataFrame(rows.X).rename(columns=_column_name)
    return Problem(dataset.name, X, pd.Series(y, name="the last column"))


def importances(experiment: Experiment, runs: list[Run]) -> pd.DataFrame | None:
    """Return how much the metric worsens when each column is shuffled among held-out rows.

    There is a row for each of the table's own columns, and a column for each split used. The
    result is None for a table with too many columns.
    """
    (dataset,) = experiment.datasets
    if dataset._rows.X.shape[1] > MAX_SHUFFLED_COLUMNS:
        return None
    splits = {split.number: split for split in dataset._splits}
    rng = np.random.default_rng(experiment._seed)
    found = {}
    for run in runs[:_SHUFFLED_SPLITS]:
        split, recipe = splits[run.partition], experiment._recipes[run.model, run.dataset]
        chosen = {
            full: next(v for v in values if plain(v) == run.parameters[recipe.names[full]])
            for full, values in recipe.grid
        }
        fixed = clone(recipe.pipeline).set_params(**chosen)
        fitted = replace(recipe, pipeline=fixed, grid=[]).fit(split.rows.take(split.train))
        budget = int(np.clip(_SHUFFLED_TOTAL // split.rows.X.shape[1], 200, _SHUFFLED_ROWS))
        held_out = split.rows.take(rng.permutation(split.test)[:budget])
        repeats = min(budget // len(held_out.ranks), 20)
        found[run.partition] = _worsening(fitted, held_out, experiment.metric, repeats, rng)
    if isinstance(dataset._rows.X, pd.DataFrame):
        return pd.DataFrame(found)
    return pd.DataFrame(found).reset_index(drop=True).rename(index=_column_name)


def _column_name(position: int) -> str:
    return f"column{position + 1}"


def _worsening(
    fitted: Any, rows: Rows, metric: str, repeats: int, rng: np.random.Generator
) -> dict[str, float]:
    """Shuffle the features of one column at a time, so that its categories move together."""
    (prepare,), _ = unwrap(fitted)
    model, features = model_and_features(fitted, rows.X)
    size = len(rows.ranks)
    again = np.tile(np.arange(size), repeats)
    labels = rows.scale.levels[rows.ranks[again]]
    weights = None if rows.weights is None else rows.weights[again]

    def score(X: Floats) -> float:
        return scorer(metric)(model, X, labels, weights)

    X = features[again]
    intact, start, worsening = score(X), 0, {}
    for column, names in prepare.features_by_column().items():
        block = slice(start, start := start + len(names))
        if rows.weights is None:
            donors = np.concatenate([rng.permutation(size) for _ in range(repeats)])
        else:  # a row that stands for many lends its value as often
            donors = rng.choice(size, len(again), p=rows.weights / rows.weights.sum())
        X[:, block] = features[donors, block]
        worsening[column] = intact - score(X)
        X[:, block] = features[again, block]
    return worsening
