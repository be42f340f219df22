"""Everything that one call runs: an experiment, or the several of an ORCA file."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.fitting import Task
from ordinalkit.experiments.results import Outline


@dataclass(frozen=True)
class Plan:
    """Checked experiments. The other fields go into the `Outline`."""

    experiments: list[Experiment]
    metrics: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    orca: dict[str, Any] | None = None

    @cached_property
    def tasks(self) -> list[Task]:
        return [task for experiment in self.experiments for task in experiment._tasks()]

    @cached_property
    def outline(self) -> Outline:
        notices = [notice for experiment in self.experiments for notice in experiment._notices()]
        return Outline(
            runs=[(t.dataset, int(t.split.number), t.model, t.key) for t in self.tasks],
            metrics=list(dict.fromkeys(self.metrics or [e.metric for e in self.experiments])),
            notices=list(dict.fromkeys([*self.notices, *notices])),
            orca=self.orca,
        )
