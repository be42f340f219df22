"""State occupancy probabilities and the expected time in some levels, from a transition model.

Each is averaged over the subjects, with the arm set to each of its values. Errors are by the delta
method through the recursion, plus the sampling of the subjects.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.syntax import GAP, PREVIOUS
from ordinalkit.analysis.regression.longitudinal.cohort import Cohort, Course
from ordinalkit.analysis.regression.longitudinal.margins import Margins
from ordinalkit.analysis.regression.longitudinal.schedule import varies_within
from ordinalkit.analysis.regression.longitudinal.transitions import places_of_levels
from ordinalkit.analysis.regression.longitudinal.visits import VisitColumns
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.interactions import arm_column
from ordinalkit.core.types import Floats
from ordinalkit.inference.averages import Average
from ordinalkit.inference.estimates import IntervalScale, critical_value, wald_table
from ordinalkit.inference.vcov.covariance import Averaged, Estimates

MAX_ARMS = 20

_INTERVAL = ["estimate", "std_error", "lower", "upper"]
_MOST_DEFAULT_ARMS = 6


def default_arm(analysis: Analysis) -> str | None:
    """Return the likeliest treatment: a column that has a few values, and one for each subject."""
    sample, visits = analysis.sample, analysis.sample.visits
    likeliest = arm_column(analysis)
    inputs = sorted(analysis.designs.inputs, key=lambda name: name != likeliest)
    for name in inputs if visits else ():
        assert visits is not None
        if not varies_within(sample.X[name], visits.subjects[sample.origin]):
            values = grid.usual_values(analysis, name)
            if values is not None and len(values) <= _MOST_DEFAULT_ARMS:
                return name
    return None


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The occupancies of a transition model, from which each table is made."""

    analysis: Analysis
    by: str | None
    arms: list[Any]
    course: Course
    margins: list[Margins]

    @classmethod
    def of(cls, analysis: Analysis, by: Any = None, times: Any = None) -> "Occupancy":
        """`by` is a column, or a dict from one column to its values."""
        course = Course.of(analysis, times)
        name, arms = _read_arms(analysis, by, course)
        settings = grid.read_at(analysis, {} if name is None else {name: arms})[1]
        margins = [Margins.of(one, course, settings) for one in analysis.each]
        return cls(analysis, name, arms, course, margins)

    @property
    def levels(self) -> list[Any]:
        return self.analysis.sample.order

    @property
    def columns(self) -> VisitColumns:
        assert self.analysis.sample.visits is not None
        return self.analysis.sample.visits.columns

    @property
    def n_subjects(self) -> int:
        return round(self.margins[0].cohort.counts.sum())

    def describe(self, levels: Any) -> str:
        """Say that the response is at one of some levels."""
        names = " or ".join(str(self.levels[place]) for place in self._places(levels))
        return f"{self.analysis.sample.response} is {names}"

    def table(self, confidence: float) -> pd.DataFrame:
        """Return each arm's probability of each level at each visit."""
        table = self._probabilities(lambda values: values, confidence)
        return self._labelled(self.arms, self.levels, table)

    def in_levels(self, levels: Any, confidence: float) -> pd.DataFrame:
        """Return the probability of any of some levels, for each arm and then each visit."""
        places = self._places(levels)
        return self._probabilities(lambda values: values[:, :, places].sum(axis=2), confidence)

    def differences(self, confidence: float) -> pd.DataFrame:
        """Return each later arm's probabilities less those of the first."""
        self._check_arms()
        table = wald_table(self._estimates(_less_the_first), None, confidence)
        return self._labelled(self._contrasts, self.levels, table[[*_INTERVAL, "p_value"]])

    def time_in(self, levels: Any, confidence: float) -> pd.DataFrame:
        """Return each arm's expected time in some levels, and then the differences."""
        critical_value(confidence)
        places = self._places(levels)

        def total(values: Floats) -> Floats:
            times = np.tensordot(self.course.gaps, values[:, :, places].sum(axis=2), (0, 1))
            return np.concatenate((times, _less_the_first(times)))

        table = wald_table(self._estimates(total), None, confidence)[[*_INTERVAL, "p_value"]]
        arms = table.index < len(self.arms)
        table.loc[arms, "p_value"] = np.nan
        limits = table.loc[arms, ["lower", "upper"]]
        table.loc[arms, ["lower", "upper"]] = limits.clip(0, self.course.gaps.sum())
        if self.by is None:
            return table
        return grid.beside(pd.DataFrame({self.by: [*self.arms, *self._contrasts]}), {}, table)

    @property
    def _contrasts(self) -> list[str]:
        return [f"{arm} - {self.arms[0]}" for arm in self.arms[1:]]

    def _places(self, levels: Any) -> list[int]:
        if not (places := places_of_levels(levels, self.levels, self.analysis.sample.response)):
            raise ValueError("List at least one level, whose time is to be counted.")
        return places

    def _probabilities(self, linear: Callable[[Floats], Floats], confidence: float) -> pd.DataFrame:
        found = self._estimates(linear, "logit")
        found = found._replace(value=found.value.clip(0, 1))
        return wald_table(found, None, confidence, "logit")[_INTERVAL]

    def _check_arms(self) -> None:
        if len(self.arms) < 2:
            raise ValueError("Differences need two or more arms. Name their column in `by`.")

    def _labelled(self, arms: list[Any], levels: list[Any], table: pd.DataFrame) -> pd.DataFrame:
        times = [self.columns.value_at(time) for time in self.course.times]
        shown = pd.DataFrame({self.columns.time: times * len(arms)})
        if self.by is not None:
            shown.insert(0, self.by, [arm for arm in arms for _ in times])
        return grid.beside(shown, {"level": levels}, table)

    def _estimates(
        self, linear: Callable[[Floats], Floats], scale: IntervalScale = None
    ) -> Estimates:
        """Estimate a `linear` function of an array's first three axes: arms, visits and levels."""
        margins = dict(zip(map(id, self.analysis.each), self.margins, strict=True))

        def of_one(one: Analysis) -> Estimates:
            cohort, value, gradient, own = margins[id(one)]
            value = linear(value).ravel()
            gradient, own = (linear(part).reshape(len(value), -1) for part in (gradient, own))
            deviations = (own.T - value) / cohort.weights.sum()
            return _with_errors(one, cohort, Average(value, gradient, deviations))

        found = self.analysis.answer(of_one, scale)
        grid.warn_unknown(int(np.isnan(found.value).sum()))
        return found


def _less_the_first(values: Floats) -> Floats:
    return values[1:] - values[:1]


def _read_arms(analysis: Analysis, by: Any, course: Course) -> tuple[str | None, list[Any]]:
    given = None
    if isinstance(by, dict) and len(by) == 1:
        ((by, given),) = by.items()
    elif by is not None and not isinstance(by, str):
        raise ValueError(
            f"`by` takes one column, or its values as in {{'dose': [0, 9]}}; got {by!r}."
        )
    if (name := default_arm(analysis) if by is None else analysis.find(by)) is None:
        return None, [None]
    if name in (PREVIOUS, GAP, *course.values):
        raise ValueError(f"{name!r} changes from visit to visit, so it names no arms.")
    arms = grid.usual_values(analysis, name) if given is None else np.ravel(given).tolist()
    if arms is None or not 0 < len(arms) <= MAX_ARMS:
        raise ValueError(
            f"Give at most {MAX_ARMS} values of {name!r} to compare, as in by={{{name!r}: [1, 2]}}."
        )
    return name, arms


def _with_errors(analysis: Analysis, cohort: Cohort, average: Average) -> Estimates:
    """Let each subject's first row carry its deviations, so that they join its cluster's score."""
    fit, sample, deviations = analysis.fit, analysis.sample, average.deviations
    assert deviations is not None
    if not (analysis.fitter.small_sample or sample.is_survey):
        return fit.estimates_of(average.value, average.gradient)
    has_row = cohort.rows >= 0
    order = np.flatnonzero(has_row)[np.argsort(cohort.rows[has_row])]
    n_answers, carriers = len(average.value), np.zeros(len(sample.counts) + 1, dtype=np.intp)
    carriers[cohort.rows[order] + 1] = n_answers
    by_row: Any = sparse.csr_array(
        (deviations[order].ravel(), np.tile(np.arange(n_answers), len(order)), carriers.cumsum()),
        shape=(len(sample.counts), n_answers),
    )
    squares = deviations**2
    averaged = Averaged(by_row, (cohort.counts * has_row) @ squares)
    found = fit.estimates_of(average.value, average.gradient, averaged)
    unmodelled = (cohort.counts * ~has_row) @ squares
    return found._replace(std_error=np.sqrt(found.std_error**2 + unmodelled))
