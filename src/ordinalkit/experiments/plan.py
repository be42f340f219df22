"""Everything that one call runs: an experiment, or the several of an ORCA file."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import as_python, spell
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.fingerprint import fingerprint
from ordinalkit.experiments.own_metrics import Metric
from ordinalkit.experiments.results import Outline
from ordinalkit.prediction.selection.runs.tasks import Task


@dataclass(frozen=True, eq=False, kw_only=True)
class Preview:
    """What `run` would do, as `preview` returns it.

    Attributes
    ----------
    datasets : DataFrame
        The columns are "dataset", "rows", "features", "levels" and "splits".
    models : DataFrame
        The columns are "model", "runs", "cells", "fits" and "search".
    n_runs : int
        The distinct runs of the experiment.
    n_stored : int
        Those of them that the result folder holds, and that would not be done again.
    notices : list of str
    """

    datasets: pd.DataFrame
    models: pd.DataFrame
    n_runs: int
    n_stored: int
    notices: list[str]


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
    def own_metrics(self) -> dict[str, list[Metric]]:
        """Each dataset's metrics that a run does not come with."""
        return {d.name: e._own_metrics(d.name) for e in self.experiments for d in e.datasets}

    @cached_property
    def outline(self) -> Outline:
        notices = [notice for experiment in self.experiments for notice in experiment._notices()]
        own: dict[str, Any] = {}
        for dataset, metrics in self.own_metrics.items():
            for metric in metrics:
                entry = own.setdefault(metric.name, {"sign": metric._sign, "digests": {}})
                entry["digests"][dataset] = fingerprint(metric._definition)
        reported = self.metrics or [name for each in self.experiments for name in each._metrics]
        return Outline(
            runs=[(t.dataset, int(t.split.number), t.model, t.key) for t in self.tasks],
            metrics=list(dict.fromkeys([*reported, *own])),
            notices=list(dict.fromkeys(spell(n, as_python) for n in [*self.notices, *notices])),
            orca=self.orca,
            own_metrics=own,
        )

    def dataset_table(self) -> pd.DataFrame:
        """Return the size of each dataset."""
        datasets = {d.name: d for experiment in self.experiments for d in experiment.datasets}
        rows = [[name, *d.shape, len(d.order), d.n_splits] for name, d in datasets.items()]
        return pd.DataFrame(rows, columns=["dataset", "rows", "features", "levels", "splits"])

    def model_table(self) -> pd.DataFrame:
        """Return the work that each model takes."""
        runs = Counter(task.model for task in self.tasks)
        folds: Counter[str] = Counter()
        for task in self.tasks:
            folds[task.model] += _inner_folds(task)
        rows = []
        for experiment in self.experiments:
            for model in experiment.models:
                cells = prod(map(len, model.grid.values()))
                search = ", ".join(f"{name} ({len(values)})" for name, values in model.grid.items())
                tuning = f"{search} for {experiment.metric}" if search else "none"
                fits = runs[model.name] + cells * folds[model.name]
                rows.append([model.name, runs[model.name], cells, fits, tuning])
        return pd.DataFrame(rows, columns=["model", "runs", "cells", "fits", "search"])


def _inner_folds(task: Task) -> int:
    """Return the folds of a run's search: fewer than were asked for, if the rows are too few."""
    rows, recipe, train = task.split.rows, task.recipe, task.split.train
    if not recipe.grid:
        return 0
    used = train if rows.weights is None else train[rows.weights[train] > 0]
    units = len(used if rows.groups is None else np.unique(rows.groups[used]))
    return min(recipe.inner_folds, units, recipe.max_rows or units)
