"""The runs of a comparison. They keep their fitted models, and share the members of `auto`."""

from collections.abc import Callable
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from joblib import cpu_count
from sklearn.pipeline import Pipeline

from ordinalkit.core import forking
from ordinalkit.prediction.auto.members.registry import SAME_AS_ALONE
from ordinalkit.prediction.selection.catalogue import find
from ordinalkit.prediction.selection.runs.datasets import Dataset, OuterSplit
from ordinalkit.prediction.selection.runs.recipes import Recipe
from ordinalkit.prediction.selection.runs.records import Run
from ordinalkit.prediction.selection.runs.tasks import Task
from ordinalkit.prediction.selection.runs.workers import on_this_machine
from ordinalkit.prediction.selection.search.estimator import OrdinalSearchCV

Progress = Callable[[int, int, str], Any]

#: The splits whose fitted models are kept, to measure each column's importance.
KEPT_SPLITS = 5
_POOL = "auto"
_SECONDS_TO_START = 6  # of work, below which starting the workers costs more than they save
_MOST_CELLS = 2e8  # of the table, in all the workers together


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedRun(Run):
    """A run, with its fitted Pipeline, and the runs of its members that are compared too."""

    fitted: Pipeline | None = field(default=None, repr=False)
    members: list["ComparedRun"] = field(default_factory=list, repr=False)
    #: The model within which it was fitted, and whose time includes that fit.
    within: str | None = None
    #: Why a library that the model needs could not be loaded, if that is why the run failed.
    missing_library: str | None = None


@dataclass(frozen=True, eq=False)
class _ComparedTask(Task):
    keeps_model: bool = False
    members: tuple["_ComparedTask", ...] = ()

    def record(self, **outcome: Any) -> ComparedRun:
        if "error" in outcome:
            failure = {name: outcome.get(name) for name in ("error", "missing_library")}
            outcome["members"] = [member.record(**failure) for member in self.members]
        return ComparedRun(**vars(super().record()) | outcome)

    def failure(self, error: Exception) -> dict[str, Any]:
        missing_library = str(error) if isinstance(error, ImportError) else None
        return super().failure(error) | {"missing_library": missing_library}

    def outcome_of(self, search: OrdinalSearchCV) -> dict[str, Any]:
        fitted = search.best_estimator_
        members = [member.as_member_of(self.model, fitted) for member in self.members]
        kept = fitted if self.keeps_model else None
        return super().outcome_of(search) | {"fitted": kept, "members": members}

    def as_member_of(self, name: str, pipeline: Pipeline) -> ComparedRun:
        """Take this model from a fitted pool or, where the pool's differs, fit it alone."""
        pool = pipeline[-1]
        try:
            if self.model not in pool.same_as_alone_:
                return self.record(**self.outcome())
            fitted = Pipeline([pipeline.steps[0], ("model", pool.members_[self.model])])
            found = self.predictions(fitted, self.split.test, self.split.test_offset)
            return self.record(test=found, fitted=fitted if self.keeps_model else None, within=name)
        except Exception as error:
            return self.record(**self.failure(error))


@dataclass(frozen=True)
class Contest:
    """The recipes of some catalogue models, by name, on one dataset."""

    dataset: Dataset
    recipes: dict[str, Recipe]
    #: Whether this process has fitted nothing yet, and so has started no threads of OpenMP.
    is_first: bool = False

    def runs(self, n_jobs: int | None, progress: Progress | None) -> dict[str, list[ComparedRun]]:
        """Do the runs, and return each model's in the order of the splits."""
        tasks = self._tasks()
        waiting = [task.model for task in tasks]
        report = progress or (lambda done, total, model: None)
        report(0, len(tasks), waiting[0])
        ended: dict[tuple[str, int], ComparedRun] = {}
        with closing(
            on_this_machine(
                iter(tasks),
                len(tasks),
                n_jobs or self._usual_jobs(),
                forked=forking.is_allowed() and self.is_first,
            )
        ) as runs:
            for run in runs:
                assert isinstance(run, ComparedRun)
                ended |= {(each.model, each.partition): each for each in (run, *run.members)}
                waiting.remove(run.model)
                report(len(tasks) - len(waiting), len(tasks), waiting[0] if waiting else "")
        splits = self.dataset.splits
        return {name: [ended[name, split.number] for split in splits] for name in self.recipes}

    def of_one(self, name: str, splits: list[OuterSplit]) -> "Contest":
        """Return the contest of one model alone, on other splits."""
        dataset = copy(self.dataset)
        dataset.splits = splits
        return Contest(dataset, {name: self.recipes[name]})

    def _tasks(self) -> list[Task]:
        """Return each model's first split, and then the longest tasks first.

        So the workers compile different solvers, and none is left with a long task at the end.
        """
        tasks: list[Task] = []
        for place, split in enumerate(self.dataset.splits):
            own = {
                name: _ComparedTask(
                    self.dataset.name,
                    name,
                    f"{name} {place}",
                    split,
                    recipe,
                    keeps_model=place < KEPT_SPLITS,
                )
                for name, recipe in self.recipes.items()
            }
            if _POOL in own:
                members = tuple(own.pop(name) for name in SAME_AS_ALONE if name in own)
                own[_POOL] = replace(own[_POOL], members=members)
            tasks += own.values()
        names, first = list(self.recipes), self.dataset.splits[0]

        def turn(task: Task) -> tuple[bool, int, int]:
            return task.split is not first, -find(task.model).complexity, names.index(task.model)

        return sorted(tasks, key=turn)

    def _usual_jobs(self) -> int:
        n_rows, width = self.dataset.rows.X.shape
        linear, other = 0.05 + n_rows * width / 1e6, 0.2 + n_rows / 1000
        seconds = sum(linear if find(name).complexity < 2 else other for name in self.recipes)
        if seconds * self.dataset.n_splits < (1 if forking.is_allowed() else _SECONDS_TO_START):
            return 1
        return max(1, min(cpu_count(), int(_MOST_CELLS / (n_rows * width))))
