"""Average marginal effects and win probabilities. Every term of a changed column moves."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.functions import STEPS
from ordinalkit.analysis.regression.post_estimation import averages, grid
from ordinalkit.analysis.regression.post_estimation.averages import Changed, Scenario
from ordinalkit.analysis.regression.post_estimation.interactions import interaction_test
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.types import Floats
from ordinalkit.inference.averages import Average, central_difference
from ordinalkit.inference.estimates import IntervalScale, critical_value, wald_table

_PER_UNIT = "per unit"


class Change(NamedTuple):
    """How a column changes: from the first of some `values` to each other, or else by a unit."""

    column: str
    values: list[Any] | None
    by: str | None
    subgroups: list[Any]

    @classmethod
    def read(cls, analysis: Analysis, column: Any, between: Any, by: Any) -> "Change":
        name = analysis.find(column)
        values = grid.usual_values(analysis, name) if between is None else between
        if values is not None and (not pd.api.types.is_list_like(values) or len(values) < 2):
            raise ValueError(f"`between` takes two values, such as (30, 60); got {between!r}.")
        by = None if by is None else analysis.find(by)
        subgroups = [None] if by is None else grid.subgroups_of(analysis, by, but=name)
        return cls(name, None if values is None else list(values), by, subgroups)

    def arms(self) -> list[Any]:
        """Return the values, for an answer that has no meaning per unit."""
        if self.values is None:
            raise ValueError(
                f"{self.column!r} holds numbers, so it has no arms. Give two of its values to "
                "compare, as in between=(30, 60)."
            )
        return self.values

    def scenarios(self, analysis: Analysis) -> Iterator[tuple[Scenario, Scenario]]:
        """Yield the rows before and after, for each subgroup and each step of the column."""
        sample = analysis.sample
        for group in self.subgroups:
            inside = True if self.by is None else (sample.X[self.by] == group).to_numpy()
            weights = sample.weights * inside
            if self.values is None:
                yield _either_side(analysis, self.column, weights)
                continue
            typed = grid.read_at(analysis, {self.column: self.values})[1]
            first, *others = (
                averages.scenario_at(analysis, typed, i, weights) for i in typed.index
            )
            yield from ((first, other) for other in others)

    def table(
        self,
        analysis: Analysis,
        effect: Callable[[Analysis, Scenario, Scenario], Average],
        inner: dict[str, list[Any]],
        confidence: float,
        scale: IntervalScale = None,
    ) -> pd.DataFrame:
        """Tabulate an effect. `inner` names the answers that one step of the column gives."""
        critical_value(confidence)
        found = analysis.answer(
            lambda one: averages.estimates_of(one, (effect(one, *s) for s in self.scenarios(one))),
            scale,
        )
        grid.warn_unknown(int(np.isnan(found.value).sum()))
        steps = [_PER_UNIT] if self.values is None else self.values[1:]
        changes = steps if self.values is None else [f"{self.values[0]} to {v}" for v in steps]
        shown = pd.DataFrame({self.column: steps * len(self.subgroups)})
        table = wald_table(found, None, confidence, scale)[[*INTERVAL, "p_value"]]
        table["change"] = np.repeat(changes * len(self.subgroups), len(table) // len(shown))
        if self.by is not None:
            shown.insert(0, self.by, [group for group in self.subgroups for _ in steps])
            table["p_interaction"] = interaction_test(analysis, self.column, self.by).p_value
        return grid.beside(shown, inner, table)


def average_effects(analysis: Analysis, change: Change, of: str, confidence: float) -> pd.DataFrame:
    """Return the mean change in each level's probability, in each cut's, or in the response."""
    check_choice("of", of, ("levels", "cumulative", "mean"))
    levels, gaps = analysis.fit.levels, np.diff(analysis.sample.scores)[:, None]
    sums = np.eye(len(levels)) if of == "levels" else np.triu(np.ones((len(levels),) * 2))[:, :-1]

    def effect(one: Analysis, before: Scenario, after: Scenario) -> Average:
        difference = after + averages.negated(before)
        if of == "mean":
            return averages.of_exceedances(one, difference, gaps)
        return averages.of_levels(one, difference) @ sums

    inner = {} if of == "mean" else {"level": levels[: sums.shape[1]]}
    table = change.table(analysis, effect, inner, confidence)
    if of == "cumulative" and change.values is not None:
        with np.errstate(divide="ignore"):
            table[["nnt", "nnt_lower", "nnt_upper"]] = 1 / table[["estimate", "upper", "lower"]]
    return table


def win_probability(analysis: Analysis, change: Change, confidence: float) -> pd.DataFrame:
    """Return P(a row after the change is higher than one before it) + ½ P(they are equal)."""
    change.arms()
    table = change.table(analysis, _win_probability, {}, confidence, "logit")
    wins = table[["estimate", "lower", "upper"]]
    table[["win_odds", "odds_lower", "odds_upper"]] = wins / (1 - wins)
    return table


def _win_probability(analysis: Analysis, before: Scenario, after: Scenario) -> Average:
    """It is linear in each arm's P(y > value), by the other arm's mass around that threshold."""
    control, treated = (
        -np.diff(averages.exceedance_curve(analysis, arm), prepend=1, append=0)
        for arm in (before, after)
    )
    moves = averages.of_exceedances(analysis, after, _around(control))
    moves += averages.of_exceedances(analysis, before, -_around(treated))
    value = treated @ (control.cumsum() - control / 2)
    return Average(np.array([value]), moves.gradient, moves.deviations)


def _around(shares: Floats) -> Floats:
    return (shares[1:] + shares[:-1])[:, None] / 2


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


def _either_side(analysis: Analysis, name: str, weights: Floats) -> tuple[Scenario, Scenario]:
    """Return the rows just below and above their values, whose difference is the derivative."""
    if variable := moves_in_steps(analysis, name):
        raise ValueError(
            f"{variable} moves in steps, so {name!r} has no effect per unit. Give two of its "
            "values to compare, as in between=(30, 60)."
        )
    data = analysis.sample.X
    x = data[name].to_numpy()
    below, above, factors = central_difference(x, x.std())
    ends = []
    for moved in (below, above):
        changed = data.copy(deep=False)
        changed[name] = moved
        if not (complete := analysis.designs.complete(changed)).all():
            raise ValueError(
                f"A term has no derivative where {name} = {x[np.argmin(complete)]:g}. Give two "
                "values to compare, as in between=(1, 2)."
            )
        ends.append([Changed(changed, weights, factors)])
    return ends[0], ends[1]
