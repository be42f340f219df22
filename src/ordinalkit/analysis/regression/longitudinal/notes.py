"""What a summary says of a transition model."""

import numpy as np

from ordinalkit.analysis.regression.formulas.syntax import GAP, PREVIOUS
from ordinalkit.analysis.regression.longitudinal.visits import FirstVisits, Visits
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.messages import listing

#: A level that this many visits follow, all at that same level, looks absorbing.
_MANY_STAYS = 5
_NOTABLE_SHARE = 0.02


def transition_notes(sample: Sample) -> list[str]:
    """Return nothing for any other model."""
    if (visits := sample.visits) is None or (first := visits.first) is None:
        return []
    n_subjects = len(np.unique(visits.subjects[sample.origin]))
    note = (
        f"A transition model of {n_subjects:,} subjects: each row is a visit after the first, and "
        "each coefficient is an effect given the previous level."
    )
    if visits.columns.absorbing:
        note += f" No subject leaves {listing(visits.columns.absorbing)}"
        note += (
            f", so the later rows ({first.n_absorbed:,}) are left out." if first.n_absorbed else "."
        )
    notes = [note]
    if GAP not in sample.X and (uneven := _uneven_gaps(sample, visits, first)):
        notes.append(uneven)
    if sample.X[PREVIOUS].dtype == "category" and (kept := _never_left(sample)):
        notes.append(
            f"No subject left the level {listing(kept)}. If none can, name it in `absorbing`."
        )
    return notes


def _uneven_gaps(sample: Sample, visits: Visits, first: FirstVisits) -> str:
    gaps = np.round(first.gaps[sample.origin], 9)
    values, counts = np.unique(gaps, return_counts=True)
    if counts.max() >= (1 - _NOTABLE_SHARE) * len(gaps):
        return ""
    pairs = np.unique(visits.times[sample.origin] + 1j * gaps)
    if visits.columns.time in sample.X and len(np.unique(pairs.real)) == len(pairs):
        return ""  # the time, which the formula has, settles the gap
    return (
        f"The time since the previous visit runs from {values[0]:g} to {values[-1]:g}, and the "
        "model takes all such steps as alike. To let the previous level count for less after a "
        "long one, write previous() * gap() in the formula."
    )


def _never_left(sample: Sample) -> list[object]:
    before = sample.X[PREVIOUS].array.codes
    now = np.array([sample.order.index(level) for level in sample.levels])[sample.ranks]
    followed = np.bincount(before, minlength=len(sample.order))
    left = np.bincount(before[before != now], minlength=len(sample.order))
    return [sample.order[k] for k in np.flatnonzero((followed >= _MANY_STAYS) & (left == 0))]
