"""The runs of an experiment, as objects and as tables."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.core.messages import suggestion
from ordinalkit.metrics import scorer, scorer_names
from ordinalkit.prediction.selection.runs.records import Run, run_notices

TIMES = ("search", "fit", "predict")


@dataclass(frozen=True, kw_only=True)
class Outline:
    """Which runs an experiment consists of, and how to report them.

    Attributes
    ----------
    runs : list of (dataset, partition, model, key)
    metrics : list of str
        What a report shows unless it is told otherwise.
    notices : list of str
        What was worth saying before the first fit.
    orca : dict or None
        For each model of an ORCA file, what its part of ``Results/`` needs.
    own_metrics : dict
        For "mean_cost" and each of the user's metrics: its "sign", which is 1 if greater is better
        and else -1, and its "digests", the fingerprint of its definition for each dataset.
    """

    runs: list[tuple[str, int, str, str]]
    metrics: list[str]
    notices: list[str] = field(default_factory=list)
    orca: dict[str, Any] | None = None
    own_metrics: dict[str, Any] = field(default_factory=dict)


class Results:
    """What `run` and `load_results` return.

    Attributes
    ----------
    runs : list of Run
        The runs that have ended, well or not, in the experiment's order.
    """

    def __init__(self, outline: Outline, runs: list[Run]) -> None:
        self.outline = outline
        self.runs = runs

    @property
    def failures(self) -> list[Run]:
        """The runs that ended in an error."""
        return [run for run in self.runs if run.error is not None]

    @property
    def notices(self) -> list[str]:
        """What a reader of the results should know: each warning and each error once."""
        notices = [*self.outline.notices, *run_notices(self.runs)]
        if missing := len(self.outline.runs) - len(self.runs):
            notices.append(
                f"{missing} of the {len(self.outline.runs)} runs have no result yet. "
                "Run the experiment again to finish them."
            )
        used = defaultdict(set)
        for run in self.runs:
            for library, version in run.versions.items():
                used[library].add(version)
        if mixed := [f"{name} {' and '.join(sorted(v))}" for name, v in used.items() if len(v) > 1]:
            notices.append(f"The runs were made with different versions: {'; '.join(mixed)}.")
        return notices

    def table(self) -> pd.DataFrame:
        """Return a row for each run: its metrics, times, chosen parameters and any error."""
        trained = any(run.train for run in self.runs)
        metrics = [*scorer_names(), *self.outline.own_metrics]
        columns = ["dataset", "partition", "model", "status", *metrics]
        columns += [f"train_{name}" for name in metrics if trained]
        columns += [*(f"{name}_time" for name in TIMES), "parameters", "seed", "key", "error"]
        rows = [
            {
                **vars(run),
                "status": "ok" if run.error is None else "failed",
                **run.metrics,
                **{f"train_{k}": v for k, v in (run.train.metrics if run.train else {}).items()},
                **{f"{name}_time": seconds for name, seconds in run.times.items()},
                "parameters": json.dumps(run.parameters, ensure_ascii=False),
            }
            for run in self.runs
        ]
        return pd.DataFrame(rows, columns=columns)

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """Return one metric for each dataset and model, over the splits.

        The columns are "dataset", "model", "mean", "std" (with n − 1), "runs" (how many the mean
        covers) and "planned". The default metric is the experiment's.
        """
        name = self.resolve_metric(metric or self.outline.metrics[0])[0]
        values = defaultdict(list)
        for run in self.runs:
            if name in run.metrics:
                values[run.dataset, run.model].append(run.metrics[name])
        planned = Counter((dataset, model) for dataset, _, model, _ in self.outline.runs)
        rows = []
        for pair, count in planned.items():
            sample = pd.Series(values[pair], dtype=float)
            rows.append((*pair, sample.mean(), sample.std(), len(sample), count))
        return pd.DataFrame(rows, columns=["dataset", "model", "mean", "std", "runs", "planned"])

    def resolve_metric(self, name: str) -> tuple[str, int]:
        """Return a metric's usual name, and 1 if greater is better or else -1.

        :meta private:
        """
        key, own = str(name).lower(), self.outline.own_metrics
        for usual, metric in own.items():
            if usual.lower() == key:
                return usual, metric["sign"]
        if key == "mean_cost":
            raise ValueError(
                "These results have no costs. Add `costs` to the experiment and run it again: "
                "the finished runs are kept."
            )
        if key not in [*scorer_names(), "ccr"]:
            valid = [*scorer_names(), *own]
            raise ValueError(f"There is no metric {name!r}. {suggestion(name, valid)}")
        return scorer(key).name, scorer(key).sign

    def __repr__(self) -> str:
        done = len(self.runs) - len(self.failures)
        return f"<Results: {done} of {len(self.outline.runs)} runs, {len(self.failures)} failed>"


def endings(paths: list[Path]) -> list[str]:
    """Return as much of the ends of some distinct paths as tells them apart."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        ends = [Path(*path.parts[-depth:]).as_posix() for path in paths]
        if len(set(ends)) == len(ends):
            break
    return ends
