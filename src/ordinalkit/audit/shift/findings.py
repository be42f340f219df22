"""Decide which columns have drifted, and say how in plain words."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.columns import CATEGORY_KINDS, ColumnSummary, as_numbers
from ordinalkit.audit.shift.histogram import typical_value
from ordinalkit.audit.shift.shares import Change
from ordinalkit.audit.shift.summary import TrainingSummary
from ordinalkit.core.messages import listing
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.spelling import key
from ordinalkit.features.base import MIN_SUPPORT

#: The chances of a false alarm, over all columns: from their distributions; from correlations.
COLUMNS_LEVEL, _CORRELATIONS_LEVEL = 0.02, 0.01
_MOST_SWAP_CANDIDATES = 12


@dataclass(frozen=True)
class ColumnShift:
    """How one column differs from training.

    Attributes
    ----------
    shift : float
        The largest change in a share of its rows, from 0 to 1.
    is_detached : bool
        Whether its values no longer belong to their rows, whatever their distribution.
    """

    shift: float
    drifted: bool = False
    finding: str = ""
    is_detached: bool = False

    @classmethod
    def of(cls, changes: list[Change], n_columns: int) -> "ColumnShift":
        """Judge a column's changes, with Bonferroni's bound over them and over the columns."""
        n_tests = len(changes) * n_columns
        clear = [change for change in changes if change.p_value * n_tests <= COLUMNS_LEVEL]
        clear.sort(key=lambda change: (change.aspect not in _CAUSES, -change.size))
        return cls(
            max(change.size for change in changes),
            bool(clear),
            describe(clear[0]) if clear else "",
        )

    @classmethod
    def of_fault(cls, finding: str) -> "ColumnShift":
        """Return the shift of a column that is missing or unreadable."""
        return cls(1.0, True, finding, is_detached=True)


#: The aspects that bring changes in the others with them.
_CAUSES = ("blanks", "unseen", "unknown words")
_SUBJECTS = {
    "blanks": "Blanks are",
    "unseen": "Values that were unseen or rare in training are",
    "earlier": "Times from the start of the training period or before it are",
    "range": "Values outside the training range are",
}


def describe(change: Change) -> str:
    """Return a sentence on a change."""
    label = change.label
    figures = f"{change.now:.0%} of the rows, against {change.before:.0%} in training."
    if change.aspect in _SUBJECTS:
        return f"{_SUBJECTS[change.aspect]} {figures}"
    if change.aspect == "unknown words":
        return f"{change.now:.0%} of the words are unknown, against the usual {change.before:.0%}."
    if change.aspect == "length":
        return f"Texts of under {np.ceil(float(label)):.0f} words are {figures}"
    if change.aspect == "word":
        return f"{f'The word {label!r}' if label else 'A once common word'} is in {figures}"
    if change.aspect == "level":
        return f"{label!r} is in {figures}"
    return f"Values below {repr(label) if isinstance(label, str) else f'{label:.4g}'} are {figures}"


def find_shifts(
    summary: TrainingSummary, X: pd.DataFrame, schema: Schema
) -> dict[str, ColumnShift]:
    """Compare each column of some new rows with the training summary."""
    sizes, n_columns = summary.effective_sizes(X, schema), len(summary.columns)

    def shift_of(values: pd.Series, name: str) -> ColumnShift:
        changes = summary.columns[name].changes(values, schema[name], sizes[str(values.name)])
        return ColumnShift.of(changes, n_columns)

    shifts = {name: shift_of(X[name], name) for name in map(str, X)}
    drifted = sorted((n for n in shifts if shifts[n].drifted), key=lambda n: -shifts[n].shift)
    candidates = drifted[:_MOST_SWAP_CANDIDATES]
    for name in drifted:
        own, hint = summary.columns[name], ""
        partners = [
            other
            for other in (candidates if name in candidates else ())
            if other != name and _are_alike(schema[name], schema[other])
            if not (shift_of(X[name], other).drifted or shift_of(X[other], name).drifted)
        ]
        if partners:
            hint = _swap_hint(partners[0])
        elif unseen := _unseen_levels(own, X[name]):
            hint = f" New categories: {listing(unseen, 3)}."
        elif (factor := _factor(own, X[name])) and not shift_of(X[name] / factor, name).drifted:
            hint = f" It is as if multiplied by about {factor:.2g}: check its unit."
        shift = shifts[name]
        shifts[name] = replace(shift, finding=shift.finding + hint, is_detached=bool(partners))

    steady = X.drop(columns=drifted)
    for name, change in summary.changed_correlations(steady, sizes, _CORRELATIONS_LEVEL).items():
        finding = (
            f"Its rank correlation with {change.other!r} is {change.now:.2f}, against "
            f"{change.before:.2f} in training."
        )
        if change.swapped_with is not None:
            finding += _swap_hint(change.swapped_with)
        size = max(shifts[name].shift, abs(change.now - change.before) / 2)
        shifts[name] = ColumnShift(size, True, finding, is_detached=True)
    return shifts


def _swap_hint(other: str) -> str:
    return f" It seems to be swapped with {other!r}."


def _are_alike(first: ColumnSchema, second: ColumnSchema) -> bool:
    return first.kind == second.kind or bool(first.levels and second.levels)


def _unseen_levels(summary: ColumnSummary, values: pd.Series) -> list[str]:
    """Return the categories that training lacked and that are now common, the commonest first."""
    if summary.kind not in CATEGORY_KINDS:
        return []
    counts, known = values.value_counts(), set(map(key, summary.shares))
    common = counts.index[counts >= max(MIN_SUPPORT, 0.02 * len(values))]
    return [level for level in common if key(level) not in known]


def _factor(summary: ColumnSummary, values: pd.Series) -> float | None:
    """Return the ratio of the typical values, if both have the same sign."""
    if summary.kind != "number" or values.isna().all():
        return None
    before, now = summary.histograms["values"]["typical"], typical_value(as_numbers(values))
    return now / before if before and now / before > 0 else None
