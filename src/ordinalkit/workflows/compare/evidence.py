"""Gather the evidence about a comparison's winner, for its report."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.data.problem import Problem
from ordinalkit.data.rows import Rows
from ordinalkit.data.schema import Schema
from ordinalkit.features.text.words import is_content_word
from ordinalkit.inference.summary import summarise_features
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.report.findings import (
    Diagnostics,
    OddsRatios,
    Probabilities,
    describe_parameters,
    entity_columns,
)
from ordinalkit.workflows.compare.cuts import operating_points
from ordinalkit.workflows.compare.error_analysis import ErrorAnalysis
from ordinalkit.workflows.compare.interval_quality import interval_quality
from ordinalkit.workflows.compare.rare_levels import flag_advice
from ordinalkit.workflows.explain.explaining import explained
from ordinalkit.workflows.explain.value_functions import text_scores
from ordinalkit.workflows.feature_regression import CompleteCases, in_own_units
from ordinalkit.workflows.inputs import Notes

_COVERAGES = (0.8, 0.9, 0.95)
_MOST_ODDS_FEATURES = 500
_MOST_ODDS_CATEGORIES = 12


def evidence_for(
    problem: Problem,
    search: Any,
    errors: ErrorAnalysis,
    rows: HeldOut,
    by_split: pd.DataFrame | None,
    importance_metric: str,
    probabilities: Probabilities | None,
) -> Diagnostics:
    """Measure what the report shows of a winner, from its held-out `rows` and its importances."""
    means = pd.Series(0, problem.X.columns) if by_split is None else by_split.mean(axis="columns")
    main = means.sort_values(ascending=False, kind="stable").index.tolist()
    qualities = {coverage: interval_quality(rows, coverage) for coverage in _COVERAGES}
    return Diagnostics(
        search=search,
        parameters=describe_parameters(search.best_params_),
        y_true=rows.scale.levels[rows.true],
        y_pred=rows.scale.levels[rows.predicted],
        weights=None if problem.weights is None else rows.weights,
        y_baseline=None
        if errors.baseline is None
        else rows.scale.levels[errors.baseline.predicted],
        cuts=errors.cuts,
        operating_points=partial(operating_points, errors.rows),
        segments=errors.segments,
        flag_advice=flag_advice(errors),
        importances=by_split,
        importance_metric=importance_metric,
        main_columns=main,
        intervals={coverage: found for coverage, found in qualities.items() if found},
        intervals_by_level=interval_quality(rows, 0.9, by_level=True),
        probabilities=probabilities,
        odds_ratios=odds_ratios(problem, main),
        words={
            name: [pair for pair in score.telling_words(100) if is_content_word(pair[0])]
            for name, score in text_scores(search).items()
            if score
        },
    )


def explained_rows(model: Any, rows: Rows, notes: Notes) -> list[dict[str, Any]]:
    """Return the main reasons of some rows that a model was not fitted on."""
    reasons = explained(model, rows.X, None, notes).reasons().to_numpy()
    levels = zip(rows.scale.levels[rows.ranks], model.predict(rows.X), reasons, strict=True)
    return [
        {"true": true, "predicted": predicted, "reasons": own[pd.notna(own)].tolist()}
        for true, predicted, own in levels
    ]


def odds_ratios(problem: Problem, columns: list[str]) -> OddsRatios:
    """Tabulate what `regress` gives for the numbers and categories, in the order of `columns`."""
    X = problem.X.select_dtypes(["number", "category"], exclude="timedelta")
    sizes = {name: values.nunique() for name, values in X.select_dtypes("category").items()}
    for name, column in (Schema.carried_by(problem.X) or {}).items():
        if column.kind == "multiple response":
            sizes[name] = len(column.levels)
    long = [name for name, size in sizes.items() if size > _MOST_ODDS_CATEGORIES]
    long += [name for name in entity_columns(problem.X) if name not in long]
    found = _odds_ratios_of(problem, X.drop(columns=long), columns)
    if long:
        found.notes.append(
            f"The odds ratios leave out, and don't adjust for, entities and the columns with over "
            f"{_MOST_ODDS_CATEGORIES} categories: {listing(long)}."
        )
    return found


def _odds_ratios_of(problem: Problem, X: pd.DataFrame, columns: list[str]) -> OddsRatios:
    columns = [name for name in columns if name in X]
    if not columns:
        return OddsRatios(None, ["No column holds numbers or a few categories."])
    complete = X.notna().all(axis="columns").to_numpy()
    if complete.mean() < 0.5 or problem.labels[complete].nunique() < 2:
        return OddsRatios(None, [f"Only {complete.sum():,} rows have no blanks."])
    prepare = in_own_units().set_params(selective=True)  # which names no rare category
    features = CompleteCases(problem, prepare, list(X))
    if not 0 < features.X.shape[1] <= min(_MOST_ODDS_FEATURES, len(features.X) / 5):
        return OddsRatios(None, ["There are too many columns and categories for so many rows."])
    summary = summarise_features(features.analyse().fit, 0.95, notes=features.notes)

    rows, names = [], features.prepare.features_by_column()
    categories = dict(zip(X, features.prepare.categories_, strict=True))
    for column in columns:
        levels = categories[column]
        step = 1.0 if X[column].dtype == "category" else _round_step(X.loc[complete, column])
        changes = [f"{level} against {levels[0]}" for level in levels[1:]] if levels else []
        if (own := features.prepare.schema_.get(column)) and own.kind == "multiple response":
            changes = [f"{option} ticked" for option in own.levels]
        for feature, change in zip(names[column], changes or [f"{step:,g} more"], strict=False):
            found = summary.coefficients.loc[feature, ["estimate", "lower", "upper"]]
            if not found.isna().any():
                rows.append((column, change, *np.exp(np.clip(step * found.to_numpy(), -99, 99))))
    table = pd.DataFrame(rows, columns=["column", "change", "odds_ratio", "lower", "upper"])
    return OddsRatios(table, list(summary.notes))


def _round_step(values: pd.Series) -> float:
    """Return a power of ten near a column's spread, so that its odds ratio is not 1.000."""
    spread = float(values.std())
    if not spread > 0 or (spread < 10 and (values == values.round()).all()):
        return 1.0
    return float(10 ** np.floor(np.log10(spread)))
