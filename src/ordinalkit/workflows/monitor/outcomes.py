"""Set the new predictions and errors beside the held-out ones."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ordinalkit.audit.shift.shares import ShareTest
from ordinalkit.core.nesting import final_model
from ordinalkit.data.reading.table import Table
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.selection.performance import COVERAGE
from ordinalkit.workflows.inputs import Notes
from ordinalkit.workflows.predict.outputs import Predicted
from ordinalkit.workflows.predict.scores import levels_of, score

#: The chance of a false alarm from each of the predicted levels, the error and the coverage.
_LEVEL = 0.005
#: The held-out predictions came from other fits, on fewer rows.
_PREDICTED_TOLERANCE, _COVERAGE_TOLERANCE, _SMALLEST_RISE = 0.1, 0.02, 0.15


def level_shares(model: Any, bundle: ModelBundle, predicted: Predicted) -> pd.DataFrame | None:
    """Return each level's share of the training labels, and of the predictions then and now."""
    if getattr(model, "is_measurement", False):
        return None
    levels, columns = levels_of(model), {}
    if bundle.recipe is not None:
        labels = pd.Series(bundle.recipe.level_shares, bundle.recipe.levels)
        columns["training_labels"] = labels.reindex(levels, fill_value=0.0).to_numpy()
    if bundle.performance is not None and len(bundle.performance.predicted) == len(levels):
        columns["held_out"] = np.array(bundle.performance.predicted)
    names = [str(name) for name in predicted.table.columns]
    place = max(at for at, name in enumerate(names) if re.fullmatch(r"prediction(_\d+)?", name))
    counts = predicted.table.iloc[:, place].value_counts(normalize=True)
    columns["predicted"] = counts.reindex(levels, fill_value=0.0).to_numpy()
    return pd.DataFrame(columns, pd.Index(levels, name="level"))


def shift_of_predictions(shares: pd.DataFrame, bundle: ModelBundle, n_rows: float) -> list[str]:
    """Return a finding if the predicted levels' shares have clearly changed."""
    if "held_out" not in shares or bundle.performance is None:
        return []
    n_before = bundle.performance.n_rows / bundle.performance.design_effect
    change = ShareTest(n_before, n_rows, _PREDICTED_TOLERANCE).clearest(
        "level", shares.index, shares["held_out"], shares["predicted"]
    )
    if change.p_value > _LEVEL:
        return []
    return [
        f"The model predicts {change.label!r} for {change.now:.0%} of the rows, against "
        f"{change.before:.0%} of the held-out ones."
    ]


def score_table(
    model: Any, bundle: ModelBundle, table: Table, predicted: Predicted, notes: Notes
) -> pd.DataFrame:
    """Return each metric on the new rows and on held-out ones, and the baseline's on the new."""
    held_out = {} if bundle.performance is None else bundle.performance.scores
    if not held_out and hasattr(last := final_model(model), "leaderboard_"):
        held_out = last.leaderboard_[["mae", "rps"]].iloc[0].to_dict()
        notes.add("The held-out errors are those of the model's best member.", warn=False)
    elif not held_out:
        notes.add(
            "The model stores no held-out errors, so the new ones are not tested.", warn=False
        )
    baseline = _baseline_scores(model, bundle, table, predicted.target)
    columns = {"new": predicted.scores, "held_out": held_out, "baseline": baseline}
    frame = pd.DataFrame(columns, index=list(predicted.scores), dtype=float)
    return frame.rename_axis("metric")


def worse_scores(
    scores: pd.DataFrame, bundle: ModelBundle, n_rows: int, n_before: float
) -> list[str]:
    """Return the findings of a clearly greater error, and of intervals that cover too little."""
    effect = 1.0 if bundle.performance is None else bundle.performance.design_effect
    n_before, n_now, findings = n_before / effect, n_rows / effect, []
    new, held_out = scores.loc["mae", ["new", "held_out"]].astype(float)
    # A wrong prediction is off by `miss` levels on average, taken to be geometric.
    miss = max(new / (scores["new"].get("mze") or 1), 1)
    variance = max(new, held_out) * (2 * miss - 1) - min(new, held_out) ** 2
    error = np.sqrt(max(variance, 0) * (1 / n_before + 1 / n_now))
    if new - held_out > max(-ndtri(_LEVEL) * error, _SMALLEST_RISE * held_out):
        findings.append(f"The error has risen: mae is {new:.3f}, against {held_out:.3f} held out.")
    if "coverage" in scores.index:
        covered = float(scores["new"]["coverage"])
        test = ShareTest(n_before, n_now, _COVERAGE_TOLERANCE)
        if test.rise("level", 1 - COVERAGE, 1 - covered).p_value <= 2 * _LEVEL:
            findings.append(
                f"The {COVERAGE:.0%} intervals hold the truth in {covered:.0%} of the rows."
            )
    return findings


def _baseline_scores(
    model: Any, bundle: ModelBundle, table: Table, target: str | None
) -> dict[str, float]:
    """Score the training rows' median level or, if that is not stored, the new rows' own."""
    if getattr(model, "is_measurement", False) or target is None or not table.match(target):
        return {}
    levels, rows = levels_of(model), np.ones(len(table.rows), dtype=bool)
    if (recipe := bundle.recipe) is not None:
        levels = [recipe.levels[np.searchsorted(np.cumsum(recipe.level_shares), 0.5)]]
    found = (
        score(model, table, target, rows, {"prediction": np.full(len(rows), level)}, bundle)[0]
        for level in levels
    )
    return min(found, key=lambda scores: scores.get("mae", np.inf))
