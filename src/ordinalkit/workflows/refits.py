"""Fit a tuned model again without some rows, to calibrate its intervals and to score it."""

import warnings

import numpy as np
from sklearn.pipeline import Pipeline

from ordinalkit.core.nesting import model_and_features
from ordinalkit.data.rows import Rows, take_rows
from ordinalkit.data.splits import Split, cv_splits
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.prediction.selection.runs.tasks import level_probabilities
from ordinalkit.workflows.training_rows import without_rows

_CALIBRATION_ROWS = 2_000
#: The held-out cases to have for a flag's threshold, at the highest cut that has so many.
_CALIBRATION_CASES = 50


def calibration_splits(rows: Rows, seed: int) -> list[Split]:
    """Return as many folds, or as many of the latest periods, as hold out enough rows."""
    n_cases = np.cumsum(np.bincount(rows.ranks)[::-1])
    rarest = n_cases[n_cases >= _CALIBRATION_CASES].min(initial=len(rows))
    n_rows = max(_CALIBRATION_ROWS, _CALIBRATION_CASES * len(rows) // rarest)
    splits = cv_splits(int(np.clip(len(rows) // n_rows, 5, 50)), rows, seed)
    n_needed = int(np.ceil(0.9 * n_rows / len(splits[0][1])))
    return splits[:n_needed] if rows.time is None else splits[-n_needed:]


def held_out_predictions(
    recipe: Recipe, rows: Rows, splits: list[Split], *, inducing_too: bool = False
) -> list[HeldOut]:
    """Return a recipe's predictions and, with `inducing_too`, those of its fits `without_rows`."""
    scale = recipe.scale_for(rows.scale)

    def tested(pipeline: Pipeline, split: Split) -> HeldOut:
        model, X = model_and_features(pipeline, take_rows(rows.X, split[1]))
        predicted = scale.ranks(model.predict(X))
        return HeldOut.of(rows, [split], predicted, level_probabilities(model, X, scale))

    by_split = []
    with warnings.catch_warnings(action="ignore"):  # don't repeat the first fit's warnings
        for split in splits:
            training = rows.take(split[0])
            models = [recipe.fit(training).best_estimator_]
            if inducing_too:
                models.append(without_rows(models[0], training, recipe.seed))
            by_split.append([tested(model, split) for model in models])
    return [HeldOut.joined(parts) for parts in zip(*by_split, strict=True)]
