"""The runs of a comparison. They keep their fitted models, and share the members of `auto`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from joblib import cpu_count
from sklearn.pipeline import Pipeline

from ordinalkit.evaluation.catalogue import find
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.engine import run
from ordinalkit.experiments.fitting import Task, describe
from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results

Progress = Callable[[int, int, str], Any]

#: The splits whose fitted models are kept, to measure each column's importance.
KEPT_SPLITS = 5
_POOL, _MEMBERS = "auto", ("forest", "boosting")
_SECONDS_TO_START = 6  # of work, below which starting the workers costs more than they save
_MOST_CELLS = 2e8  # of the table, in all the workers together


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(Run):
    """A run, with its fitted Pipeline, and the runs of its members that are compared too."""

    fitted: Any = field(default=None, repr=False)
    members: list["Trial"] = field(default_factory=list, repr=False)
    #: The model within which it was fitted, and whose time includes that fit.
    within: str | None = None


@dataclass(frozen=True, eq=False)
class _Task(Task):
    keeps_model: bool = False
    members: tuple["_Task", ...] = ()

    def record(self, **outcome: Any) -> Trial:
        if "error" in outcome:
            outcome["members"] = [member.record(error=outcome["error"]) for member in self.members]
        return Trial(**vars(super().record()) | outcome)

    def outcome_of(self, search: Any) -> dict[str, Any]:
        fitted = search.best_estimator_
        members = [member.as_member_of(self.model, fitted) for member in self.members]
        kept = fitted if self.keeps_model else None
        return super().outcome_of(search) | {"fitted": kept, "members": members}

    def as_member_of(self, name: str, pipeline: Any) -> Trial:
        """Take this model from a fitted pool or, where the pool's differs, fit it alone."""
        pool = pipeline[-1]
        try:
            if self.model not in pool._same_as_alone:
                return self.record(**self.outcome())
            fitted = Pipeline([pipeline.steps[0], ("model", pool.members_[self.model])])
            found = self.predictions(fitted, self.split.test, self.split.test_offset)
            return self.record(test=found, fitted=fitted if self.keeps_model else None, within=name)
        except Exception as error:
            return self.record(error=describe(error))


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
        runs = [each for own in results.runs for each in (own, *getattr(own, "members", ()))]
        names = [model.name for model in self.models]
        return with_runs(results, sorted(runs, key=lambda run: names.index(run.model)))

    def _tasks(self) -> list[Task]:
        """Return the longest tasks first, so that no worker is left with one at the end."""
        kept = [split.number for split in self.datasets[0]._splits[:KEPT_SPLITS]]
        tasks = {
            (task.model, task.split.number): _Task(
                **vars(task), keeps_model=task.split.number in kept
            )
            for task in super()._tasks()
        }
        for name, number in [key for key in tasks if key[0] == _POOL]:
            members = tuple(tasks.pop((m, number)) for m in _MEMBERS if (m, number) in tasks)
            tasks[name, number] = replace(tasks[name, number], members=members)
        return sorted(tasks.values(), key=lambda task: -find(task.model).complexity)

    def _usual_jobs(self) -> int:
        (dataset,) = self.datasets
        n_rows, width = dataset._rows.X.shape
        linear, other = 0.05 + n_rows * width / 1e6, 0.2 + n_rows / 1000
        seconds = sum(linear if find(m.name).complexity < 2 else other for m in self.models)
        if seconds * dataset.n_splits < _SECONDS_TO_START:
            return 1
        return max(1, min(cpu_count(), int(_MOST_CELLS / (n_rows * width))))


def with_runs(results: Results, runs: list[Run]) -> Results:
    """Return results that consist of just these runs."""
    entries = [(run.dataset, run.partition, run.model, run.key) for run in runs]
    return Results(replace(results._outline, runs=entries), runs)
