"""The ranking of a comparison's models, and the verdict on it."""

import math
from dataclasses import dataclass, field

import pandas as pd

from ordinalkit.core.output.metric_names import METRIC_NAMES
from ordinalkit.metrics import Scorer

_IN_LEVELS = ("mae", "amae", "mmae")


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One model's results over the splits. `parameters` are those chosen most often."""

    model: str
    complexity: int
    means: dict[str, float]
    spreads: dict[str, float]
    runs: int
    planned: int
    parameters: str
    seconds: float

    @property
    def complete(self) -> bool:
        """Whether every run succeeded."""
        return self.runs == self.planned


@dataclass(frozen=True)
class Leaderboard:
    """The standings from best to worst, the baseline among them.

    `margins` has, for each model, the gap from the winner's mean that chance could explain: the
    half-width of a 95% interval for their paired difference. The verdict starts with the `alarms`,
    which put the figures in doubt, and ends with the `remarks`.
    """

    metric: str
    standings: list[Standing]
    baseline: str
    margins: dict[str, float] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    #: The winner's mean on further rows of known groups, if the audit found groups.
    on_known_groups: float | None = None
    #: With time, each tested period's ``rows`` and each model's metric.
    by_period: pd.DataFrame | None = None
    #: The lines on levels that the winner neglects, which follow the conclusion.
    rare_levels: list[str] = field(default_factory=list)
    #: The gap between the levels, if they are numbers and errors count that gap as 1.
    step: float | None = None

    @property
    def winner(self) -> Standing | None:
        """The best model, other than the baseline, that finished every run."""
        return next((s for s in self.standings if s.complete and s.model != self.baseline), None)

    @property
    def winner_name(self) -> str | None:
        """The name of the `winner`."""
        return self.winner.model if self.winner else None

    @property
    def meaning(self) -> str:
        """The metric in words."""
        better = "lower" if Scorer(self.metric).sign < 0 else "higher"
        meaning = METRIC_NAMES[self.metric].meaning
        if self.step is not None and self.metric in _IN_LEVELS:
            meaning += f", in levels of {self.step:g}"
        return f"{meaning}; {better} is better"

    def display(self) -> tuple[list[str], list[list[str]]]:
        """Return a header and rows of text, whose first and last columns are words."""
        others = [name for name in ("mae", "amae", "accuracy") if name != self.metric][-2:]
        if self.metric == "mean_cost":
            others = ["mae", "accuracy"]
        elif any("mean_cost" in standing.means for standing in self.standings):
            others.append("mean_cost")
        board = self.standings
        columns = {
            "model": [s.model for s in board],
            self.metric: [_figure(s.means[self.metric]) if s.runs else "failed" for s in board],
            "± sd": [_figure(s.spreads.get(self.metric, math.nan)) for s in board],
        }
        for name in others:
            columns[name] = [_figure(s.means.get(name, math.nan)) for s in board]
        if not all(s.complete for s in board):
            columns["runs"] = [f"{s.runs} of {s.planned}" for s in board]
        columns["time"] = [f"{s.seconds:.1f} s" for s in board]
        columns["parameters"] = [
            self._constant() if s.model == self.baseline else s.parameters for s in board
        ]
        return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]

    def tied(self) -> list[Standing]:
        """Return the other models that the held-out rows can't tell from the winner."""
        winner = self.winner
        return [
            s
            for s in self.standings
            if winner and s is not winner and s.model in self.margins
            if abs(s.means[self.metric] - winner.means[self.metric])
            <= self.margins[s.model] + 1e-12
        ]

    def why_no_winner(self) -> str:
        """Return the start of a sentence, for a board that has no `winner`."""
        alone = len(self.standings) == 1
        return "No model but the baseline was run" if alone else "No model finished every run"

    def verdict(self) -> list[str]:
        """Return the conclusion, with its cautions."""
        return [*self.alarms, *self._conclusion(), *self.rare_levels, *self.remarks]

    def _conclusion(self) -> list[str]:
        cautions = []
        if any(0 < s.runs < s.planned for s in self.standings):
            cautions.append(
                "Some runs failed, so the means cover different numbers of runs. Those models are "
                "listed last, and can't be compared with the rest."
            )
        if (winner := self.winner) is None:
            return [f"{self.why_no_winner()}, so there is no winner.", *cautions]
        baseline = next(s for s in self.standings if s.model == self.baseline)
        mean, usual = (s.means.get(self.metric, math.nan) for s in (winner, baseline))
        figures = f"{self.metric} {_figure(mean)} against {_figure(usual)}"
        if self.step is not None and self.metric in _IN_LEVELS:
            cautions.insert(
                0,
                f"The {self.metric} counts levels, which are {self.step:g} apart. In the target's "
                f"units it is {_figure(mean * self.step)} against {_figure(usual * self.step)}.",
            )
        if self.standings[0] is baseline:
            opening = f"No model beats the baseline. The nearest is {winner.model}: {figures}."
            return [opening, *cautions]
        opening = f"The best model is {winner.model}: {figures} for the baseline."
        return [opening, self._gain(mean, usual, baseline), *self._rivals(winner), *cautions]

    def _constant(self) -> str:
        median = self.metric in ("mae", "rps") and "mean_cost" not in self.standings[0].means
        return "always the median level" if median else "always the same level"

    def _gain(self, mean: float, usual: float, baseline: Standing) -> str:
        if Scorer(self.metric).sign < 0 and 0 <= mean < usual:
            what = "cost" if self.metric == "mean_cost" else "error"
            share = 100 * (1 - mean / usual)
            gain = f"Its {what} is {share:.{int(share < 2)}f}% lower than that of"
        elif self.metric in ("accuracy", "off_by_one"):
            gain = f"It gets {100 * (mean - usual):.1f} more rows in every 100 than"
        else:
            gain = f"It scores {abs(mean - usual):.3f} better than"
        doubt = ", but chance could explain the gap" if baseline in self.tied() else ""
        return f"{gain} the baseline, which ignores the columns{doubt}."

    def _rivals(self, winner: Standing) -> list[str]:
        close = [s for s in self.tied() if s.model != self.baseline]
        if not close:
            others = self.margins.keys() - {winner.model, self.baseline}
            return (
                ["Its lead over each other model is more than chance explains."] if others else []
            )
        names = [s.model for s in [winner, *close]]
        simplest = min([winner, *close], key=lambda s: s.complexity)
        return [
            f"It is a tie: {', '.join(names[:-1])} and {names[-1]} are too close to tell apart on "
            f"these rows. The simplest of them is {simplest.model}."
        ]

    def frame(self) -> pd.DataFrame:
        """Return a row for each model, with every metric's mean and standard deviation."""
        names = dict.fromkeys([self.metric, *(name for s in self.standings for name in s.means)])
        return pd.DataFrame(
            {
                "model": s.model,
                **{name: s.means.get(name, math.nan) for name in names},
                **{f"{name}_std": s.spreads.get(name, math.nan) for name in names},
                "runs": s.runs,
                "planned": s.planned,
                "seconds": round(s.seconds, 3),
                "parameters": s.parameters,
            }
            for s in self.standings
        )


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"
