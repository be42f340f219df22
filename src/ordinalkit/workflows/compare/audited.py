"""Put the audit's findings into the verdict, with the errors that show what each one means."""

from dataclasses import replace
from typing import Any

import numpy as np

from ordinalkit.core.arguments import Message, argument
from ordinalkit.core.messages import listing
from ordinalkit.data.audit_findings import Groups, Leakage
from ordinalkit.data.problem import Problem
from ordinalkit.data.splits import cv_splits
from ordinalkit.prediction.selection.runs.datasets import OuterSplit
from ordinalkit.report.findings import Leaderboard
from ordinalkit.workflows.compare.contest import Contest

_MOST_LEAKAGE_LINES = 3


def with_findings(
    board: Leaderboard, contest: Contest, problem: Problem, n_jobs: int | None
) -> Leaderboard:
    """Return the leaderboard with a line for each finding. Some take further runs of one model."""
    audit, rerun = problem.audit, _Rerun(board, contest, n_jobs)
    known = _on_known_groups(problem, rerun) if audit.of_kind(Groups) else None
    remarks = [
        _groups_line(finding, board, known) if isinstance(finding, Groups) else finding.line()
        for finding in audit.findings
        if not isinstance(finding, Leakage)
    ]
    alarms = _leakage_lines(audit.of_kind(Leakage), rerun)
    alarms, remarks = [*alarms, *board.alarms], [*board.remarks, *remarks]
    return replace(board, alarms=alarms, remarks=remarks, on_known_groups=known)


class _Rerun:
    """Scores one of the models again, on other splits."""

    def __init__(self, board: Leaderboard, contest: Contest, n_jobs: int | None) -> None:
        self.board, self.contest, self._n_jobs = board, contest, n_jobs
        self.means = {s.model: s.means[board.metric] for s in board.standings if s.complete}

    def mean(self, model: str, splits: list[OuterSplit]) -> float | None:
        """Return the metric's mean, or None if a run fails."""
        runs = self.contest.of_one(model, splits).runs(self._n_jobs, None)[model]
        if any(run.error for run in runs):
            return None
        return float(np.mean([run.metrics[self.board.metric] for run in runs]))


def _leakage_lines(leaks: list[Leakage], rerun: _Rerun) -> list[str]:
    if not leaks:
        return []
    columns = [each.column for each in leaks]
    lines: list[str] = [each.statement() + "." for each in leaks[:_MOST_LEAKAGE_LINES]]
    if others := columns[_MOST_LEAKAGE_LINES:]:
        lines.append(f"So, wholly or in part, can {listing(others)}.")
    it, was, is_ = ("it", "was", "is") if len(columns) == 1 else ("they", "were", "are")
    lines[-1] += (
        Message(_without(columns, rerun))
        + f" If {it} {was} made from the target, or {is_} known only afterwards, use "
        + argument("schema", {column: {"used": False} for column in columns})
        + "; if not, "
        + argument("schema", {column: {"used": True} for column in columns})
        + "."
    )
    return lines


def _without(columns: list[str], rerun: _Rerun) -> str:
    """Return a sentence that gives a good model's error with some columns and without."""
    board, splits = rerun.board, rerun.contest.dataset.splits
    if board.winner is None:
        return ""
    # Any simple model may have won through the leak.
    model = "auto" if "auto" in rerun.means else board.winner.model
    rows: Any = replace(splits[0].rows, X=splits[0].rows.X.drop(columns=columns))
    if rows.X.shape[1]:
        without = rerun.mean(model, [split._replace(rows=rows) for split in splits])
    else:
        without = rerun.means.get(board.baseline)
    if without is None:
        return ""
    them = "it" if len(columns) == 1 else "them"
    with_them = f"{rerun.means[model]:.3f} with {them}"
    return f" The {board.metric} of {model} is {with_them}, and {without:.3f} without."


def _on_known_groups(problem: Problem, rerun: _Rerun) -> float | None:
    """Return the winner's mean on folds that split the groups, but keep duplicate rows together."""
    winner, dataset = rerun.board.winner, rerun.contest.dataset
    if winner is None or not dataset.draws_folds:
        return None
    rows = dataset.rows
    by_rows = cv_splits(dataset.n_splits, replace(rows, groups=problem.audit.duplicates), seed=0)
    splits = [OuterSplit(number, rows, *split) for number, split in enumerate(by_rows)]
    return rerun.mean(winner.model, splits)


def _groups_line(finding: Groups, board: Leaderboard, known: float | None) -> str:
    if board.winner is None or known is None:
        return finding.line()
    new = board.winner.means[board.metric]
    usual = next(s.means[board.metric] for s in board.standings if s.model == board.baseline)
    return (
        Message(f"{finding.statement()}, so each group is held out whole. ")
        + f"The {board.metric} of {board.winner.model} is {new:.3f} for new groups, and "
        + f"{known:.3f} for further rows of known ones. The baseline's is {usual:.3f}. "
        + argument("group", "none")
        + " turns this off."
    )
