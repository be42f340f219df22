"""What a comparison found, in the form that the terminal and the page share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ordinalkit._types import Array, Floats
from ordinalkit.metrics import scorer, scorer_names

METRIC_WORDS = {
    "mae": "mean absolute error",
    "amae": "mean absolute error, averaged over the levels",
    "mmae": "mean absolute error of the worst level",
    "mze": "share of wrong predictions",
    "rps": "ranked probability score",
    "accuracy": "share of exact predictions",
    "ms": "lowest recall of any level",
    "gm": "geometric mean of the levels' recalls",
    "off_by_one": "share of predictions within one level",
    "spearman": "Spearman's rho",
    "kendall": "Kendall's tau-b",
    "kappa": "kappa with linear weights",
    "qwk": "kappa with quadratic weights",
}


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One model's results over the splits. `parameters` are those chosen most often."""

    model: str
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
    """The standings from best to worst, the baseline among them."""

    metric: str
    standings: list[Standing]
    baseline: str

    @property
    def winner(self) -> Standing | None:
        """The best model, other than the baseline, that finished every run."""
        return next((s for s in self.standings if s.complete and s.model != self.baseline), None)

    @property
    def meaning(self) -> str:
        """The metric in words."""
        better = "lower" if scorer(self.metric).sign < 0 else "higher"
        return f"{METRIC_WORDS[self.metric]}; {better} is better"

    def display(self) -> tuple[list[str], list[list[str]]]:
        """Return a header and rows of text, whose first and last columns are words."""
        others = [name for name in ("mae", "amae", "accuracy") if name != self.metric][-2:]
        partial = not all(standing.complete for standing in self.standings)
        header = ["model", self.metric, "± sd", *others, *["runs"] * partial, "time", "parameters"]
        rows = [
            [
                s.model,
                _figure(s.means[self.metric]) if s.runs else "failed",
                _figure(s.spreads[self.metric]),
                *(_figure(s.means[name]) for name in others),
                *[f"{s.runs} of {s.planned}"] * partial,
                f"{s.seconds:.1f} s",
                "always the median level" if s.model == self.baseline else s.parameters,
            ]
            for s in self.standings
        ]
        return header, rows

    def verdict(self) -> list[str]:
        """Return the conclusion, with its cautions."""
        sentences = []
        if any(0 < s.runs < s.planned for s in self.standings):
            sentences.append(
                "Some runs failed, so the means cover different numbers of runs. Those models are "
                "listed last, and can't be compared with the rest."
            )
        if (winner := self.winner) is None:
            return ["No model finished every run, so there is no winner.", *sentences]
        mean = winner.means[self.metric]
        baseline = next(s for s in self.standings if s.model == self.baseline)
        figures = f"{self.metric} {_figure(mean)} against {_figure(baseline.means[self.metric])}"
        if self.standings[0] is baseline:
            opening = f"No model beats the baseline. The nearest is {winner.model}: {figures}."
            return [opening, *sentences]
        error = winner.spreads[self.metric] / math.sqrt(winner.runs)
        rivals = (s for s in self.standings if s.complete and s is not winner)
        if close := [s.model for s in rivals if abs(s.means[self.metric] - mean) <= error]:
            sentences.insert(0, f"Within one standard error of it: {', '.join(close)}.")
        return [f"The best model is {winner.model}: {figures} for the baseline.", *sentences]

    def frame(self) -> pd.DataFrame:
        """Return a row for each model, with every metric's mean and standard deviation."""
        names = [self.metric, *(name for name in scorer_names() if name != self.metric)]
        return pd.DataFrame(
            {
                "model": s.model,
                **{name: s.means[name] for name in names},
                **{f"{name}_std": s.spreads[name] for name in names},
                "runs": s.runs,
                "planned": s.planned,
                "seconds": round(s.seconds, 3),
                "parameters": s.parameters,
            }
            for s in self.standings
        )


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of the winner.

    Attributes
    ----------
    search : OrdinalSearchCV
        Tuned and fitted on all rows, where it chose `parameters`.
    y_true, y_pred, weights : arrays
        The held-out rows of every split together.
    importances : DataFrame or None
        A row for each column of the table, and a column for each split.
    """

    search: Any
    parameters: str
    y_true: Array
    y_pred: Array
    weights: Floats | None
    importances: pd.DataFrame | None


def describe_parameters(parameters: Mapping[str, Any]) -> str:
    """Spell parameters as ``--set`` takes them."""
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in short_names(parameters).items()
    )


def short_names(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the prefixes of nested parameters, where that leaves them distinct."""
    short = {name.rpartition("__")[2]: value for name, value in parameters.items()}
    if len(short) == len(parameters):
        return short
    return {name.removeprefix("model__"): value for name, value in parameters.items()}


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"
