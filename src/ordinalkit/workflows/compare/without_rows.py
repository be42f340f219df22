"""The model that a comparison hands over when a kernel model wins: one without rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.metrics import Scorer
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.selection.runs.tasks import Task
from ordinalkit.workflows.compare.contest import ComparedRun, Contest
from ordinalkit.workflows.training_rows import is_spoilt, takes_inducing_points, without_rows


class Substitute(NamedTuple):
    """What stands in for a winner that keeps rows: its name, its tests, and a note that says so.

    If it has the winner's name, it is the winner `without_rows`.
    """

    name: str
    runs: list[ComparedRun]
    note: str


def substitute(
    contest: Contest, ranked: dict[str, list[ComparedRun]], scorer: Scorer, seed: int
) -> Substitute | None:
    """Return the better of the winner without its rows and the best model that keeps none.

    `ranked` has the models that finished every run, best first. Returns None if the winner keeps no
    rows, or if nothing can stand in for it.
    """
    (winner, winner_runs), *others = ranked.items()
    if (fitted := winner_runs[0].fitted) is None or not keeps_rows(fitted):
        return None
    n_kept = sum(run.fitted is not None for run in winner_runs)

    def mean(own: list[ComparedRun], metric: str = scorer.name) -> float:
        return float(np.mean([run.metrics[metric] for run in own[:n_kept]]))

    candidates = {}
    rival = next((other for other, own in others if not keeps_rows(own[0].fitted)), None)
    if takes_inducing_points(fitted):
        runs = _runs_without_rows(contest, winner_runs, seed)
        if rival is not None or not is_spoilt(mean(runs, "mae"), mean(winner_runs, "mae")):
            candidates[winner] = runs
    if rival is not None:
        candidates[rival] = ranked[rival][:n_kept]
    if not candidates:
        return None

    name = max(candidates, key=lambda each: scorer.sign * mean(candidates[each]))
    if name == winner:
        what = f"{winner} with synthetic inducing points in their place"
    else:
        what = f"{rival}, the best that keeps none"
    note = (
        f"{winner} keeps training rows as its support vectors, so the model to use and to save is "
        f"{what}: {scorer.name} {mean(candidates[name]):.3f} against {mean(winner_runs):.3f}, on "
        f"the same held-out rows. For {winner} as it is, add "
    )
    return Substitute(name, candidates[name], note + argument("keep_rows", True) + ".")


def _runs_without_rows(contest: Contest, runs: list[ComparedRun], seed: int) -> list[ComparedRun]:
    """Return those of a kernel model's runs that kept their fit, tested again `without_rows`."""
    tested = []
    for split, run in zip(contest.dataset.splits, runs, strict=True):
        if run.fitted is not None:
            model = without_rows(run.fitted, split.rows.take(split.train), seed)
            task = Task(run.dataset, run.model, run.key, split, contest.recipes[run.model])
            test = task.predictions(model, split.test, split.test_offset)
            tested.append(replace(run, test=test, fitted=model))
    return tested
