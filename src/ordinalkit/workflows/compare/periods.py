"""Drift: a comparison's errors by period, and whether its winner fails on the latest rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.times import as_days
from ordinalkit.data.splits import forward_splits
from ordinalkit.data.timeline import Timeline, period_numbers
from ordinalkit.features.base import words_in
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.held_out import HeldOut, tested_rows
from ordinalkit.prediction.selection.runs.datasets import OuterSplit
from ordinalkit.prediction.selection.runs.tasks import Task, perform
from ordinalkit.report.findings import Leaderboard
from ordinalkit.workflows.compare.contest import Contest
from ordinalkit.workflows.compare.standings import jackknife_blocks, jackknife_scores, metric_of

_PERIODS_OF_A_TEST = 5
_FEWEST_LATEST_ROWS = 30
_BIRTH = {"birth", "birthdate", "birthday", "born", "dob"}
#: The latest rows are clearly worse if they are so by this share, and at this one-sided level.
_LEAST_WORSENING, _P_VALUE = 0.1, 0.005


def with_periods(
    board: Leaderboard,
    contest: Contest,
    problem: Problem,
    held_out: dict[str, HeldOut],
    scorer: Scorer,
) -> Leaderboard:
    """Add what time shows to a leaderboard: the errors by period, or a failure on the last rows."""
    if board.winner is None:
        return board
    winner = board.winner.model
    if problem.timeline is not None:
        ranked = {s.model: held_out[s.model] for s in board.standings if s.complete}
        periods = _by_period(ranked, problem.timeline, scorer)
        line = _describe_periods(periods, winner, board.metric, problem.timeline.column)
        return replace(board, by_period=periods, remarks=[*board.remarks, line])
    if not contest.dataset.draws_folds:
        return board
    lines = _check_latest_rows(problem, contest, winner, held_out[winner], scorer)
    return replace(board, remarks=[*lines, *board.remarks])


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
    return (
        f"Each period of {column!r} was predicted from earlier rows alone. In the latest, "
        f"{periods.index[-1]}, {winner}'s {metric} is {periods[winner].iloc[-1]:.3f}."
    )


def _check_latest_rows(
    problem: Problem, contest: Contest, winner: str, shuffled: HeldOut, scorer: Scorer
) -> list[str]:
    """Test the winner of `shuffled` folds on a date's latest sixth, and say if it does much worse.

    The verdict gets no line where the table has no date, or too few rows at its end.
    """
    rows, splits = contest.dataset.rows, contest.dataset.splits
    if (column := _date_of_the_rows(problem.X)) is None:
        return []
    days = as_days(rows.X[column])
    dated = np.flatnonzero(~np.isnan(days))
    groups = None if rows.groups is None else rows.groups[dated]
    try:
        train, test = (dated[side] for side in forward_splits(days[dated], 3, 0, groups)[-1])
    except ValueError:  # no row, or no group, is later than another
        return []
    if len(test) < _FEWEST_LATEST_ROWS or 2 * len(train) < len(rows):
        return []
    split = OuterSplit(0, rows, train, test)
    run = perform(Task(problem.name, winner, "latest", split, contest.recipes[winner]))
    if run.test is None:
        return []
    latest = HeldOut.of(rows, [(train, test)], run.test.predicted, run.test.probabilities)

    blocks = jackknife_blocks(rows.units)
    n_blocks, tested = blocks.max() + 1, tested_rows([(s.train, s.test) for s in splits])
    claimed, found = metric_of(shuffled, scorer), metric_of(latest, scorer)
    gaps = jackknife_scores(latest, blocks[test], scorer, n_blocks)
    gaps -= jackknife_scores(shuffled, blocks[tested], scorer, n_blocks)
    if not _is_clearly_worse(claimed, found, gaps, scorer):
        return []
    (span,) = Timeline(column, days, are_dates=True).spans([days[test]])
    return [
        f"{winner} does worse on the latest rows. Fitted on the earlier ones by {column!r}, its "
        f"{scorer.name} for {span} is {found:.3f}. To predict later rows, compare the models with "
        + argument("time", column)
        + "."
    ]


def _is_clearly_worse(claimed: float, found: float, gaps: Floats, scorer: Scorer) -> bool:
    """Judge a worsening by its size, and by the jackknife of the `gaps` without each block."""
    worsening = scorer.sign * (claimed - found)
    shortfall = abs(claimed) if scorer.sign < 0 else 1 - claimed
    margin = special.stdtrit(len(gaps) - 1, 1 - _P_VALUE) * np.sqrt((len(gaps) - 1) * gaps.var())
    return bool(worsening > _LEAST_WORSENING * shortfall and worsening > margin)


def _date_of_the_rows(X: pd.DataFrame) -> str | None:
    """Return the column of dates that most likely says when each row arose: the latest full one."""
    medians = {
        str(name): np.nanmedian(as_days(values))
        for name, values in X.items()
        if values.dtype.kind == "M" and values.notna().mean() > 0.8
        if not _BIRTH.intersection(words_in(str(name)))
    }
    return max(medians, key=medians.__getitem__, default=None)
