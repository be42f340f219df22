"""The subjects whom a transition model follows, and the rows at which it predicts them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.functions import place_of
from ordinalkit.analysis.regression.formulas.syntax import GAP, PREVIOUS
from ordinalkit.analysis.regression.longitudinal.markov import States
from ordinalkit.analysis.regression.longitudinal.schedule import (
    by_time,
    typical_times,
    varies_within,
)
from ordinalkit.analysis.regression.longitudinal.visits import FirstVisits, Visits
from ordinalkit.core.arguments import argument, split_list
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints

MAX_VISITS = 2_000


def is_transition_model(analysis: Analysis) -> bool:
    """Tell whether the formula has ``previous()``, from the subjects' own visits."""
    visits = analysis.sample.visits
    return visits is not None and visits.first is not None


@dataclass(frozen=True, eq=False)
class Course:
    """The visits at which the levels are predicted.

    Attributes
    ----------
    start : float
        The time of the first visit, whose levels are given.
    times : float array
        The times of the later ones.
    values : DataFrame
        For each of those, the columns that the time settles.
    """

    start: float
    times: Floats
    values: pd.DataFrame

    @property
    def gaps(self) -> Floats:
        return np.diff(self.times, prepend=self.start)

    @classmethod
    def of(cls, analysis: Analysis, given: Any) -> "Course":
        """Take the `given` times, or else those that the study planned."""
        sample, (visits, first) = analysis.sample, _visits_of(analysis)
        subjects, seen = visits.subjects[sample.origin], visits.times[sample.origin]
        start = float(np.quantile(first.times, 0.5, method="lower"))
        times = typical_times(subjects, seen) if given is None else _read_times(visits, given)
        if not 0 < len(times := times[times > start]) <= MAX_VISITS:
            raise ValueError(
                f"Occupancy takes 1 to {MAX_VISITS:,} visits after the first, which is at "
                f"{visits.columns.value_at(start)}; got {len(times):,}. List them in `times`."
            )
        values, held = {}, []
        for name in analysis.designs.inputs:
            column = sample.X[name]
            if name == GAP:
                values[name] = np.diff(times, prepend=start)
            elif name == visits.columns.time and column.dtype != "category":
                values[name] = times
            elif name == visits.columns.time or (
                name != PREVIOUS and varies_within(column, subjects)
            ):
                is_time = name == visits.columns.time
                own = column.groupby(seen).first() if is_time else by_time(column, seen)
                if own is None:
                    held.append(name)
                else:
                    values[name] = _at_times(name, own, times)
        if held:
            warnings.warn(
                f"A subject's {listing(held)} changes between visits. For the occupancy, it keeps "
                "its value at the subject's first modelled visit.",
                stacklevel=5,
            )
        course = cls(start, times, pd.DataFrame(values, index=range(len(times))))
        if given is not None and GAP not in values:
            _warn_of_other_steps(course, typical_times(subjects, seen))
        return course


@dataclass(frozen=True, eq=False)
class Cohort:
    """The subjects who have a level before the first of a course's times.

    Attributes
    ----------
    data : DataFrame
        Each one's columns.
    levels : int array
        Each one's first level, among the sample's `order`.
    weights, counts : float array
    rows : int array
        Each one's first row in the sample, or −1 if no visit of theirs is modelled.
    """

    data: pd.DataFrame
    levels: Ints
    weights: Floats
    counts: Floats
    rows: Ints

    @classmethod
    def of(cls, analysis: Analysis, course: Course) -> "Cohort":
        sample, (visits, first) = analysis.sample, _visits_of(analysis)
        names = [name for name in analysis.designs.inputs if name not in (PREVIOUS, *course.values)]
        subjects = visits.subjects[sample.origin]
        order = np.lexsort((visits.times[sample.origin], subjects))
        earliest = order[np.diff(subjects[order], prepend=-1) > 0]
        row_of = np.full(len(visits.names), -1)
        row_of[subjects[earliest]] = earliest
        rows = row_of[first.subjects]

        is_modelled = rows >= 0
        data = first.data[names].copy()
        for name in names:
            data.loc[is_modelled, name] = sample.X[name].array.take(rows[is_modelled])
        # The weights of a survey's other subjects are not known on the sample's scale.
        is_known = is_modelled | (False if sample.is_survey else _is_complete(analysis, data))
        counts = np.where(is_modelled, sample.counts[rows], first.counts)
        weights = np.where(is_modelled, sample.weights[rows], first.counts)
        is_known &= weights > 0
        kept = is_known & (first.times < course.times[0])
        if not kept.any():
            raise ValueError("No subject has a level before the first of the `times`.")
        if (n_late := np.sum(is_known & ~kept)) > len(kept) / 10:
            warnings.warn(
                f"The occupancy leaves out {n_late:,} of the {is_known.sum():,} subjects, whose "
                f"first level is not before {visits.columns.value_at(course.times[0])}. Count "
                + argument("time")
                + " from each subject's own start.",
                stacklevel=5,
            )
        return cls(data[kept], first.levels[kept], weights[kept], counts[kept], rows[kept])


def states_of(analysis: Analysis, cohort: Cohort) -> States:
    """Return the levels' roles. One that no subject can reach needs no transitions."""
    sample, visits = analysis.sample, _visits_of(analysis)[0]
    modelled = np.array([sample.order.index(level) for level in sample.levels])
    absorbing = [sample.order.index(level) for level in visits.columns.absorbing]
    transient = np.setdiff1d(np.union1d(modelled, cohort.levels), absorbing)
    tried = sample.X.iloc[np.zeros(len(transient), dtype=np.intp)].copy()
    tried[PREVIOUS] = pd.Categorical.from_codes(transient, dtype=sample.X[PREVIOUS].dtype)
    if not (is_known := analysis.designs.complete(tried)).all():
        levels = [sample.order[place] for place in transient[~is_known]]
        raise ValueError(
            f"No visit follows the level {listing(levels)}, so the model can't say what comes "
            "after it. If no subject leaves it, give "
            + argument("absorbing", levels)
            + ". Otherwise merge it with a neighbour, or write as.numeric(previous())."
        )
    return States(len(sample.order), transient, modelled)


def _visits_of(analysis: Analysis) -> tuple[Visits, FirstVisits]:
    visits = analysis.sample.visits
    if visits is None or visits.first is None:
        raise ValueError(
            "Occupancy is for a transition model. Add previous() to the formula, and give "
            + argument("subject")
            + " and "
            + argument("time")
            + "."
        )
    if analysis.predictors.random:
        raise ValueError(
            "Occupancy is for a transition model with no random effects. Drop those terms: the "
            "errors are then clustered by the subject."
        )
    if analysis.sample.is_continuous or analysis.sample.X[PREVIOUS].dtype != "category":
        raise ValueError(
            f"Occupancy is for grades, and {analysis.sample.response!r} is a measurement. Cut it "
            "into grades, as cut() does on the left of the ~, or list its levels in "
            + argument("order")
            + "."
        )
    return visits, visits.first


def _is_complete(analysis: Analysis, data: pd.DataFrame) -> Any:
    """Mark the subjects at whose values every term can be worked out."""
    tried = analysis.sample.X.iloc[np.zeros(len(data), dtype=np.intp)].reset_index(drop=True)
    for name, column in data.items():
        tried[name] = column.array
    return analysis.designs.complete(tried)


def _read_times(visits: Visits, given: Any) -> Floats:
    listed = split_list(given) if isinstance(given, str) else np.ravel(given).tolist()
    if named := visits.columns.visit_times:
        places = [place_of(each, named, repr(visits.columns.time)) for each in listed]
        return np.unique(np.array(list(named.values()))[places])
    try:
        times = np.unique(np.array(listed, dtype=float))
    except (TypeError, ValueError):
        times = np.array([np.nan])
    if not np.isfinite(times).all():
        raise ValueError(f"`times` takes a list of numbers, such as [7, 14, 28]; got {given!r}.")
    return times


def _at_times(name: str, by_time: pd.Series, times: Floats) -> Any:
    if (places := by_time.index.get_indexer(times)).min() < 0:
        raise ValueError(
            f"No row of the fit gives {name!r} a value at the time {times[np.argmin(places)]:g}. "
            "Choose other `times`."
        )
    return by_time.array.take(places)


def _warn_of_other_steps(course: Course, planned: Floats) -> None:
    if not np.array_equal(course.times, planned[planned > course.start][: len(course.times)]):
        usual = np.diff(planned, prepend=course.start)
        if not np.allclose(course.gaps, np.median(usual)):
            warnings.warn(
                "The model makes one transition to each of the `times`, and these are not spaced "
                "as the visits were. Add gap() to the formula, or list every visit.",
                stacklevel=6,
            )
