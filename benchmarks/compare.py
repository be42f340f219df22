"""What the short cuts of `compare` and `fit` gain and lose: ``python -m benchmarks.compare``.

The times are CPU seconds of whole commands, their workers included, with compiled code warm.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from benchmarks.workloads import DATA

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


def generated(n_rows, seed=0):
    """Return 20 columns, of which eight decide five levels, with a curve and an interaction."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20)).round(4)
    latent = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4:8].sum(axis=1) / 2
    y = np.digitize(latent + 0.7 * rng.normal(size=n_rows), [-1.6, -0.5, 0.5, 1.6]) + 1
    return pd.DataFrame(X).add_prefix("x").assign(response=y)


def command_seconds(*words):
    """Return the CPU and the elapsed seconds of a command."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "ordinalkit", *map(str, words)]
    subprocess.run(command, capture_output=True, check=True, env=os.environ | _ONE_THREAD)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - started


def components(folder, quick):
    print(
        "| `fit --model svorim` | CPU s | Exact, CPU s | MAE | Exact, MAE |\n|---|--:|--:|--:|--:|"
    )
    new, path, model = generated(10_000, seed=1), folder / "table.csv", folder / "model.skops"
    for n_rows in (6000,) if quick else (6000, 20_000):
        generated(n_rows).to_csv(path, index=False)
        seconds, errors = [], []
        for exact in (), ("--set", "n_components=none"):
            words = "fit", path, "--model", "svorim", "--out", model, *exact
            seconds.append(f"{command_seconds(*words)[0]:.1f}")
            errors.append(f"{ok.predict_table(model, new).scores['mae']:.3f}")
        print(f"| {n_rows:,} x 20 |", " | ".join(seconds + errors), "|", flush=True)


def walk(folder, quick):
    """A cheap grid is covered, so the datasets that are really walked are also given apart."""
    print("| Search | Datasets | Walk, MAE | Grid, MAE | Target | Grid's time over the walk's |")
    print("|---|---|--:|--:|--:|--:|")
    for model in ok.SVORIM, ok.PCDOC:
        rows = []
        for dataset in sorted((DATA / "partitions").iterdir()):
            for X, y, X_test, y_test, *_ in ok.datasets.load_partitions(dataset)[
                : 1 if quick else 5
            ]:
                row = {}
                for strategy in "walk", "grid":
                    if strategy == "walk" or row["walked"]:
                        pipeline, started = (
                            make_pipeline(StandardScaler(), model()),
                            time.process_time(),
                        )
                        search = ok.OrdinalSearchCV(pipeline, strategy=strategy).fit(X, y)
                        seconds = time.process_time() - started
                    row[strategy] = ok.metrics.mae(y_test, search.predict(X_test))
                    row[f"{strategy}_seconds"] = seconds
                    row.setdefault("walked", len(search.cv_results_["params"]) not in (49, 196))
                rows.append(row | {"dataset": dataset.name})
        means = pd.DataFrame(rows).groupby("dataset").mean()
        for part, target in (means, "0.005 more"), (means[means.walked > 0], ""):
            which = f"All {len(part)}" if target else f"The {len(part)} that are walked"
            ratio = part.grid_seconds.sum() / part.walk_seconds.sum()
            print(
                f"| {model.__name__} | {which} | {part.walk.mean():.4f} | {part.grid.mean():.4f} | "
                f"{target} | {ratio:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (components, walk)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer and smaller problems")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            parts[name](Path(scratch), options.quick)
            print()
