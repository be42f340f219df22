"""Average marginal effects and win probabilities. Every term of a changed column moves."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.functions import STEPS
from ordinalkit.analysis.regression.post_estimation import averages, grid
from ordinalkit.analysis.regression.post_estimation.averages import Changed, Scenario
from ordinalkit.analysis.regression.post_estimation.interactions import interaction_test
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.core.arguments import argument, check_choice
from ordinalkit.core.types import Floats
from ordinalkit.inference.averages import Average, central_difference
from ordinalkit.inference.estimates import IntervalScale, critical_value, wald_table
from ordinalkit.inference.vcov.covariance import Estimates

PER_UNIT = "per unit"


class Change(NamedTuple):
    """How a column changes: from the first of some `values` to each other, or else by a unit.

    It does so within each of the `subgroups` of `by`, and at each row of `held`, which has other
    columns' values as the model takes them. `at` has those as the user gave them.
    """

    column: str
    values: list[Any] | None
    by: str | None
    subgroups: list[Any]
    at: pd.DataFrame
    held: pd.DataFrame

    @classmethod
    def read(
        cls, analysis: Analysis, column: Any, between: Any = None, by: Any = None, at: Any = None
    ) -> "Change":
        name = analysis.find(column)
        values = grid.usual_values(analysis, name) if between is None else between
        if values is not None and (not pd.api.types.is_list_like(values) or len(values) < 2):
            raise ValueError(
                argument("between") + f" takes two values, such as 30 and 60; got {between!r}."
            )
        by = None if by is None else analysis.find(by)
        subgroups = [None] if by is None else grid.subgroups_of(analysis, by, but=name)
        shown, held = grid.read_at(analysis, at)
        if by in held:
            raise ValueError(
                f"{by!r} is in both " + argument("by") + " and " + argument("at") + ". Keep one."
            )
        if name in held and values is not None:
            raise ValueError(
                f"{name!r} is the column that changes, so " + argument("at") + " can't hold it. "
                "Give its values to " + argument("between") + "."
            )
        return cls(name, None if values is None else list(values), by, subgroups, shown, held)

    @property
    def steps(self) -> list[str]:
        """The name of each comparison."""
        if self.values is None:
            return [PER_UNIT]
        first, *others = map(grid.spelt_value, self.values)
        return [f"{first} to {other}" for other in others]

    def arms(self) -> list[Any]:
        """Return the values, for an answer that has no meaning per unit."""
        if self.values is None:
            raise ValueError(
                f"{self.column!r} holds numbers, so it has no arms. Give two of its values to "
                "compare, as in " + argument("between", (30, 60)) + "."
            )
        return self.values

    def settings(self, analysis: Analysis, row: int) -> pd.DataFrame:
        """Return a row for each of the `values`, with one row of `held` beside it."""
        typed = grid.read_at(analysis, {self.column: self.arms()})[1]
        return grid.with_values(typed, self.held, row)

    def scenarios(self, analysis: Analysis) -> Iterator[list[Scenario]]:
        """For each row of `held` and each subgroup, yield the rows before and after each step."""
        sample = analysis.sample
        for row, group in product(range(len(self.held)), self.subgroups):
            inside = True if self.by is None else (sample.X[self.by] == group).to_numpy()
            weights = sample.weights * inside
            if self.values is None:
                data = grid.with_values(sample.X, self.held, row)
                weights = averages.once_per_subject(analysis, list(self.held), weights)
                yield either_side(analysis, data, self.column, weights)
            else:
                typed = self.settings(analysis, row)
                yield [averages.scenario_at(analysis, typed, i, weights) for i in typed.index]

    def labels(self) -> pd.DataFrame:
        """Return a row for each comparison: where it holds, its subgroup, and the new value."""
        ends = [PER_UNIT] if self.values is None else self.values[1:]
        within = pd.DataFrame({self.column: ends * len(self.subgroups)})
        if self.by is not None:
            within.insert(0, self.by, [group for group in self.subgroups for _ in ends])
        repeated = pd.concat([within] * len(self.at), ignore_index=True)
        return grid.beside(self.at, {}, repeated)


class _Arm:
    """A scenario, whose distribution is worked out once for all the figures that need it."""

    def __init__(self, analysis: Analysis, scenario: Scenario) -> None:
        self.analysis, self.scenario = analysis, scenario

    @cached_property
    def _exceedances(self) -> Average:
        cuts = np.eye(len(self.analysis.fit.levels) - 1)
        return averages.of_exceedances(self.analysis, self.scenario, cuts)

    def sums(self, matrix: Floats) -> Average:
        """Average Σ_k matrix[k] P(y > the k-th distinct value), for each column."""
        if self.analysis.sample.is_continuous:  # which may have a threshold for each row
            return averages.of_exceedances(self.analysis, self.scenario, matrix)
        return self._exceedances @ matrix

    def shares(self) -> Floats:
        """Return each distinct value's probability."""
        if self.analysis.sample.is_continuous:
            above = averages.exceedance_curve(self.analysis, self.scenario)
        else:
            above = self._exceedances.value
        return -np.diff(above, prepend=1, append=0)


def _in_levels(before: _Arm, after: _Arm, *, cumulative: bool) -> Average:
    analysis = before.analysis
    n_levels = len(analysis.fit.levels)
    sums = np.triu(np.ones((n_levels, n_levels)))[:, :-1] if cumulative else np.eye(n_levels)
    if analysis.sample.is_continuous:
        difference = after.scenario + averages.negated(before.scenario)
        return averages.of_levels(analysis, difference) @ sums
    return _difference(before, after, np.diff(sums, axis=0))


def _in_mean(before: _Arm, after: _Arm) -> Average:
    return _difference(before, after, np.diff(before.analysis.sample.scores)[:, None])


def _difference(before: _Arm, after: _Arm, matrix: Floats) -> Average:
    return after.sums(matrix) + before.sums(-matrix)


def _win_probability(before: _Arm, after: _Arm) -> Average:
    """It is linear in each arm's P(y > value), by the other arm's mass around that threshold."""
    control, treated = before.shares(), after.shares()
    moves = after.sums(_around(control)) + before.sums(-_around(treated))
    value = treated @ (control.cumsum() - control / 2)
    return Average(np.array([value]), moves.gradient, moves.deviations)


def _around(shares: Floats) -> Floats:
    return (shares[1:] + shares[:-1])[:, None] / 2


_MEASURES: dict[str, Callable[[_Arm, _Arm], Average]] = {
    "levels": partial(_in_levels, cumulative=False),
    "cumulative": partial(_in_levels, cumulative=True),
    "mean": _in_mean,
    "win_probability": _win_probability,
}


def average_effects(analysis: Analysis, change: Change, of: str, confidence: float) -> pd.DataFrame:
    """Return the mean change in each level's probability, in each cut's, or in the response."""
    check_choice("of", of, ("levels", "cumulative", "mean"))
    return effect_tables(analysis, change, [of], confidence)[of]


def win_probability(analysis: Analysis, change: Change, confidence: float) -> pd.DataFrame:
    """Return P(a row after the change is higher than one before it) + ½ P(they are equal)."""
    return effect_tables(analysis, change, ["win_probability"], confidence)["win_probability"]


def effect_tables(
    analysis: Analysis, change: Change, measures: Sequence[str], confidence: float
) -> dict[str, pd.DataFrame]:
    """Tabulate several measures of one effect, from one pass over the rows for each scenario."""
    critical_value(confidence)
    if "win_probability" in measures:
        change.arms()
    levels, labels = analysis.fit.levels, change.labels()
    inner = {"levels": {"level": levels}, "cumulative": {"level": levels[:-1]}}
    widths = [len(inner[name]["level"]) if name in inner else 1 for name in measures]
    measure_of = np.tile(np.repeat(measures, widths), len(labels))
    found = {id(one): _estimates(one, change, measures) for one in analysis.each}

    def part(name: str, one: Analysis) -> Estimates:
        return Estimates(*(figures[measure_of == name] for figures in found[id(one)]))

    test = None if change.by is None else interaction_test(analysis, change.column, change.by)
    tables = {}
    for name, width in zip(measures, widths, strict=True):
        scale: IntervalScale = "logit" if name == "win_probability" else None
        estimates = analysis.answer(partial(part, name), scale)
        grid.warn_unknown(int(np.isnan(estimates.value).sum()))
        table = wald_table(estimates, None, confidence, scale)[[*INTERVAL, "p_value"]]
        table["change"] = np.resize(np.repeat(change.steps, width), len(table))
        if test is not None:
            table["p_interaction"] = test.p_value
        if name == "win_probability":
            wins = table[["estimate", "lower", "upper"]]
            table[["win_odds", "odds_lower", "odds_upper"]] = wins / (1 - wins)
        elif name == "cumulative" and change.values is not None:
            table[["nnt", "nnt_lower", "nnt_upper"]] = 1 / table[["estimate", "upper", "lower"]]
        tables[name] = grid.beside(labels, inner.get(name, {}), table)
    return tables


def _estimates(analysis: Analysis, change: Change, measures: Sequence[str]) -> Estimates:
    def each_average() -> Iterator[Average]:
        for first, *others in change.scenarios(analysis):
            before = _Arm(analysis, first)
            for other in others:
                after = _Arm(analysis, other)
                yield from (_MEASURES[name](before, after) for name in measures)

    return averages.estimates_of(analysis, each_average())


def moves_in_steps(analysis: Analysis, name: str) -> str | None:
    """Return a variable, if there is one, that is a step function of a numeric column."""
    for design in analysis.designs.every:
        for text, variable in design.variables.items():
            for node in variable.walk():
                signs = node.value if node.kind == "chain" else [node.value]
                is_step = node.kind in ("chain", "call", "prefix") and STEPS.intersection(signs)
                if is_step and name in node.columns():
                    return text
    return None


def either_side(
    analysis: Analysis, data: pd.DataFrame, name: str, weights: Floats
) -> list[Scenario]:
    """Return the rows just below and above their values, whose difference is the derivative."""
    if variable := moves_in_steps(analysis, name):
        raise ValueError(
            f"{variable} moves in steps, so {name!r} has no effect per unit. Give two of its "
            "values to compare, as in " + argument("between", (30, 60)) + "."
        )
    x = data[name].to_numpy()
    below, above, factors = central_difference(x, analysis.sample.X[name].to_numpy().std())
    ends = []
    for moved in (below, above):
        changed = data.copy(deep=False)
        changed[name] = moved
        if not (complete := analysis.designs.complete(changed)).all():
            raise ValueError(
                f"A term has no derivative where {name} = {x[np.argmin(complete)]:g}. Give two "
                "values to compare, as in " + argument("between", (1, 2)) + "."
            )
        ends.append([Changed(changed, weights, factors)])
    return ends
