"""Small experiments, and classifiers that misbehave on purpose."""

import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestCentroid
from threadpoolctl import threadpool_info

from ordinalkit.experiments import Dataset, Experiment, Model
from tests.problems import graded

ROOT = Path(__file__).resolve().parents[2]


class Moody(ClassifierMixin, BaseEstimator):
    """Nearest centroids, after a warning, a wait, a crash, or an error while a file exists."""

    def __init__(self, mood="fine", seconds=0.0, obstacle=""):
        self.mood = mood
        self.seconds = seconds
        self.obstacle = obstacle

    def fit(self, X, y):
        time.sleep(self.seconds)
        if self.mood == "raise" or Path(self.obstacle).is_file():
            raise RuntimeError("not today")
        if self.mood == "warn":
            warnings.warn(f"Only {len(y)} rows.", stacklevel=1)
        if self.mood == "count threads":
            assert all(p["num_threads"] == 1 for p in threadpool_info() if p["user_api"] == "blas")
        if self.mood == "die":
            os._exit(1)
        self.inner_ = NearestCentroid().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def small(models=None, folds=3, data=None, **options):
    data = data or Dataset(*graded(61), folds=folds)
    models = models or [Model("pom", grid={"alpha": [0.1, 10.0]}), "baseline"]
    return Experiment([data], models, **{"inner_folds": 2, "prepare": "standardize", **options})


def outcome(results):
    """Return everything about the runs that must not depend on how they were done."""
    return [
        (
            (run.dataset, run.partition, run.model, run.key, run.error),
            (run.parameters, run.metrics, run.warnings),
            [None if a is None else a.tolist() for a in (run.thresholds, *_arrays(run.test))],
        )
        for run in results.runs
    ]


def _arrays(part):
    return () if part is None else (part.rows, part.predicted, part.projections, part.probabilities)


def write_partitions(root, name="tiny", count=2, seed=0, n_rows=60):
    folder = root / name / "matlab"
    folder.mkdir(parents=True)
    for number in range(count):
        X, y = graded(n_rows, noise=0.6, seed=100 * seed + number)
        table = np.column_stack([X * [1, 10, 100], np.full(n_rows, 7), y + 1])
        np.savetxt(folder / f"train_{name}.{number}", table[: 2 * n_rows // 3])
        np.savetxt(folder / f"test_{name}.{number}", table[2 * n_rows // 3 :])
    return root / name


def ini(algorithm="POM", fixed="", searched="", general="", name="exp", datasets="tiny"):
    """Return an experiment whose extra general, fixed and searched keys are on lines 5, 8, 10."""
    return (
        f"[{name}]\n{{general-conf}}\nbasedir = data\ndatasets = {datasets}\n{general}\n"
        f"{{algorithm-parameters}}\nalgorithm = {algorithm}\n{fixed}\n"
        f"{{algorithm-hyper-parameters-to-cv}}\n{searched}\n"
    )


def start(*arguments, **options):
    """Start Python in a process of its own, which can import this file."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, **options)


def start_command(*arguments, **options):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from ordinalkit.cli import main; main()"
    )
    return start("-c", script, *arguments, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.003)
