"""The model that a default comparison hands over when a kernel model wins: one without rows."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from ordinalkit.core.arguments import argument
from ordinalkit.core.kernels import Kernel, dense
from ordinalkit.data.rows import Rows
from ordinalkit.metrics import Scorer
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.selection.runs.tasks import Task
from ordinalkit.solvers.kernel.inducing_points import fitted_expansion, synthetic_inducing_points
from ordinalkit.workflows.compare.contest import ComparedRun, Contest

_MOST_ROWS, _FEWEST_POINTS, _MOST_POINTS = 5000, 300, 1000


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
    rows.
    """
    (winner, winner_runs), *others = ranked.items()
    if not keeps_rows(winner_runs[0].fitted):
        return None
    runs = _runs_without_rows(contest, winner_runs, seed)

    def mean(own: list[ComparedRun]) -> float:
        return float(np.mean([run.metrics[scorer.name] for run in own[: len(runs)]]))

    name, what = winner, f"{winner} with synthetic inducing points in their place"
    rival = next((other for other, own in others if not keeps_rows(own[0].fitted)), None)
    if rival is not None and scorer.sign * mean(ranked[rival]) > scorer.sign * mean(runs):
        name, what, runs = rival, f"{rival}, the best that keeps none", ranked[rival][: len(runs)]
    note = (
        f"{winner} keeps training rows as its support vectors, so the model to use and to save is "
        f"{what}: {scorer.name} {mean(runs):.3f} against {mean(winner_runs):.3f}, on the same "
        f"held-out rows. For {winner} as it is, name it in "
    )
    return Substitute(name, runs, note + argument("models") + ".")


def without_rows(pipeline: Pipeline, rows: Rows, seed: int) -> Pipeline:
    """Return a kernel model's Pipeline, with synthetic inducing points as its support vectors.

    It follows the original near the training `rows`, and does so poorly if the kernel is narrow.
    """
    sample = rows.take(np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS])
    X = dense(pipeline[:-1].transform(sample.X))
    points = synthetic_inducing_points(
        X, int(np.clip(2 * len(X), _FEWEST_POINTS, _MOST_POINTS)), seed
    )
    name, original = pipeline.steps[-1]
    kernel = Kernel(original.kernel, original.gamma_, original.degree, original.coef0)
    function = partial(kernel.times, B=original.support_vectors_, coefficients=original.dual_coef_)
    model: Any = copy(original)
    model.support_ = np.arange(0)
    model.support_vectors_, model.dual_coef_ = fitted_expansion(kernel, points, X, function)
    return Pipeline([*pipeline.steps[:-1], (name, model)])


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
