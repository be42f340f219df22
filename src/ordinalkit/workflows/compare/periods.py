"""A comparison's errors by period, where its splits went forward in time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.data.problem import Problem
from ordinalkit.data.timeline import Timeline, period_numbers
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.selection.catalogue import BASELINE
from ordinalkit.report.findings import Leaderboard
from ordinalkit.workflows.compare.standings import metric_of

_PERIODS_OF_A_TEST = 5


def with_periods(
    board: Leaderboard, problem: Problem, held_out: dict[str, HeldOut], scorer: Scorer
) -> Leaderboard:
    """Add the errors by period to a leaderboard, if the rows have a time."""
    if board.winner is None or problem.timeline is None:
        return board
    ranked = {s.model: held_out[s.model] for s in board.standings if s.complete}
    periods = _by_period(ranked, problem.timeline, scorer)
    line = _describe_periods(periods, board.winner.model, board.metric, problem.timeline.column)
    return replace(board, by_period=periods, remarks=[*board.remarks, line])


def _by_period(held_out: dict[str, HeldOut], timeline: Timeline, scorer: Scorer) -> pd.DataFrame:
    """Return each period's number of held-out rows, and each model's metric on them."""
    first = next(iter(held_out.values()))
    assert first.time is not None
    numbers = first.splits if first.splits.any() else period_numbers(first.time, _PERIODS_OF_A_TEST)
    periods = [numbers == number for number in np.unique(numbers)]
    columns = {
        name: [metric_of(rows.take(period), scorer) for period in periods]
        for name, rows in held_out.items()
    }
    names = pd.Index(timeline.spans([first.time[period] for period in periods]), name="period")
    return pd.DataFrame({"rows": [period.sum() for period in periods], **columns}, index=names)


def _describe_periods(periods: pd.DataFrame, winner: str, metric: str, column: str) -> str:
    """Return the verdict's line for a comparison whose splits went forward."""
    latest = periods.iloc[-1]
    usual = f", against {latest[BASELINE]:.3f} for the baseline" if BASELINE in latest else ""
    return (
        f"Each period of {column!r} was predicted from earlier rows alone. In the latest, "
        f"{periods.index[-1]}, {winner}'s {metric} is {latest[winner]:.3f}{usual}."
    )
