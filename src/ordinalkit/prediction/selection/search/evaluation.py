"""Score a search's cells on its folds: all of them, or those that a coordinate search visits."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ordinalkit.core.scale import Scale
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.routing import with_configuration
from ordinalkit.prediction.selection.search.coordinate_search import coordinate_search
from ordinalkit.prediction.selection.search.results import STEADY_METRICS, SearchResults
from ordinalkit.prediction.selection.search.scoring import Scorers
from ordinalkit.prediction.selection.search.sweep import Branch, CellScores, Fold


@dataclass(frozen=True)
class Evaluation:
    """Fills `scores` for the cells of some `branches`."""

    branches: list[Branch]
    scale: Scale
    scorers: Scorers
    scores: SearchResults
    n_jobs: int | None
    verbose: int

    def exhaustive_search(self, folds: Iterable[Fold]) -> None:
        """Score every cell on every fold."""
        self._score(range(len(self.scores.cells)), enumerate(folds))

    def coordinate_search(self, folds: list[Fold], metric: str, n_rows: int) -> None:
        """Score each step's cells by racing: those far behind are dropped after each fold."""
        scores, tried = self.scores, list[int]()
        means = np.full(len(scores.cells), np.nan)
        sizes = [len(fold.test.ranks) for fold in folds]
        scorer = self.scorers[metric]
        races = isinstance(scorer, Scorer) and scorer.name in STEADY_METRICS
        start = folds[0].usual_settings(self.branches[0])
        for step in coordinate_search(scores.cells, means, start, n_rows):
            tried += step
            for number, fold in enumerate(folds):
                self._score(step, [(number, fold)])
                if races and number + 1 < len(folds):
                    step = scores.race(step, metric, means, sizes[: number + 1])
            means[:] = scores.means(metric)
        scores.keep(sorted(tried))

    def _score(self, cells: Collection[int], folds: Iterable[tuple[int, Fold]]) -> None:
        if not cells:
            return
        branches, n_jobs = [b.only(cells) for b in self.branches], effective_n_jobs(self.n_jobs)
        # Our solvers release the GIL, and their threads can share a fold's matrices.
        threads = n_jobs == 1 or all(isinstance(b.model, OrdinalClassifier) for b in branches)
        tasks = (
            (number, task)
            for number, fold in folds
            for task in fold.tasks(branches, self.scale, self.scorers, prepare_now=not threads)
        )
        stopped: list[bool] = []
        if n_jobs == 1:
            results = (_collect(number, task, stopped) for number, task in tasks)
        else:
            pool = Parallel(n_jobs, "threading" if threads else None, "generator", batch_size=1)
            collect = delayed(with_configuration(_collect))
            results = pool(collect(number, task, stopped) for number, task in tasks)
        try:
            for done, (number, outcomes) in enumerate(results, start=1):
                for outcome in outcomes:
                    self.scores.add(number, outcome)
                if self.verbose and done % sum(len(b.runs) for b in branches) == 0:
                    where = f"Fold {number + 1} of {self.scores.n_folds}"
                    print(f"{where}: {len(cells)} cells", file=sys.stderr)
        finally:
            stopped.append(True)  # after Ctrl-C, threads end with their present cell


def _collect(
    number: int, task: Callable[[], Iterator[CellScores]], stopped: list[bool]
) -> tuple[int, list[CellScores]]:
    outcomes = []
    for outcome in task():
        outcomes.append(outcome)
        if stopped:
            break
    return number, outcomes
