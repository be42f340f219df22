"""The runs of a comparison. They keep their fitted models, and share the members of `auto`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from joblib import cpu_count

from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.engine import run
from ordinalkit.experiments.fitting import Task
from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results
from ordinalkit.selection.catalogue import find

Progress = Callable[[int, int, str], Any]

#: The splits whose fitted models are kept, to measure each column's importance.
KEPT_SPLITS = 5
_SECONDS_TO_START = 6  # of work, below which starting the workers costs more than they save
_MOST_CELLS = 2e8  # of the table, in all the workers together


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(Run):
    """A run, with its fitted Pipeline and the outcomes of the members that are models too."""

    fitted: Any = field(default=None, repr=False)
    members: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class _Task(Task):
    keeps_model: bool = False
    members: tuple[str, ...] = ()

    def record(self, **outcome: Any) -> Trial:
        return Trial(**vars(super().record()) | outcome)

    def outcome_of(self, search: Any) -> dict[str, Any]:
        fitted = search.best_estimator_
        members = {name: self._member_outcome(fitted, name) for name in self.members}
        kept = fitted if self.keeps_model else None
        return super().outcome_of(search) | {"fitted": kept, "members": members}

    def _member_outcome(self, pool: Any, name: str) -> dict[str, Any]:
        raise NotImplementedError


class Contest(Experiment):
    """An experiment on one dataset, with catalogue models."""

    def results(self, n_jobs: int | None, progress: Progress | None) -> Results:
        """Do the runs. They come back in the order of the models."""
        waiting = [task.model for task in self._tasks()]

        def step(done: int, total: int, ended: Run | None) -> None:
            if ended is not None:
                waiting.remove(ended.model)
            if progress is not None:
                progress(done, total, waiting[0] if waiting else "")

        results = run(self, jobs=n_jobs or self._usual_jobs(), progress=step, warn=False)
        runs = [*results.runs]
        for trial in results.runs:
            for name, outcome in getattr(trial, "members", {}).items():
                runs.append(replace(trial, model=name, warnings=[], **outcome))
        names = [model.name for model in self.models]
        runs.sort(key=lambda run: names.index(run.model))
        entries = [(run.dataset, run.partition, run.model, run.key) for run in runs]
        return Results(replace(results._outline, runs=entries), runs)

    def _shared(self) -> dict[str, tuple[str, ...]]:
        """Return, for each model that pools others, those of them that are compared too."""
        return {}

    def _tasks(self) -> list[Task]:
        """Return the longest tasks first, so that no worker is left with one at the end."""
        shared = self._shared()
        kept = [split.number for split in self.datasets[0]._splits[:KEPT_SPLITS]]
        tasks: list[Task] = [
            _Task(
                **vars(task),
                keeps_model=task.split.number in kept,
                members=shared.get(task.model, ()),
            )
            for task in super()._tasks()
            if not any(task.model in members for members in shared.values())
        ]
        return sorted(tasks, key=lambda task: -getattr(find(task.model), "complexity", 2))

    def _usual_jobs(self) -> int:
        (dataset,) = self.datasets
        n_rows, width = dataset._rows.X.shape
        linear, other = 0.05 + n_rows * width / 1e6, 0.2 + n_rows / 1000
        seconds = sum(
            linear if getattr(find(m.name), "complexity", 2) < 2 else other for m in self.models
        )
        if seconds * dataset.n_splits < _SECONDS_TO_START:
            return 1
        return max(1, min(cpu_count(), int(_MOST_CELLS / (n_rows * width))))
