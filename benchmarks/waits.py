"""Time `predict --explain` beside CatBoost's SHAP values, and `compare --out` beside one fit.

All the times are CPU seconds, and ours are of whole commands. It needs CatBoost.
"""

import argparse
import compileall
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import ordinalkit as ok
from benchmarks.commands import OURS, in_process, process
from benchmarks.pooling import DATA

TARGET = "level"


def _copy_of(name, folder, n_rows):
    frame = pd.read_csv(DATA / "mixed" / f"{name}.csv", nrows=n_rows)
    frame.to_csv(path := folder / f"{name}.csv", index=False)
    return path


def _fit_auto(table, model):
    command = ["fit", table, "--target", TARGET, "--model", "auto", "--jobs", "1", "--out", model]
    return process([*OURS, *command], cpu=True)()


def explain(folder, n_rows):
    from catboost import CatBoostClassifier, CatBoostRegressor, Pool

    train = _copy_of("crash-injuries-train", folder, n_rows)
    test = _copy_of("crash-injuries-test", folder, n_rows)
    _fit_auto(train, model := folder / "model.skops")
    X, rows = pd.read_csv(train), pd.read_csv(test).drop(columns=TARGET)
    y = X.pop(TARGET)
    categories = X.select_dtypes(exclude="number").columns.tolist()
    pool = Pool(rows, cat_features=categories)

    command = [*OURS, "predict", model, test, "--explain", "3", "--out", folder / "reasons.csv"]
    ours = min(process(command, cpu=True)() for _ in range(2))  # the first may compile
    work = f"`predict --explain 3` on {len(rows):,} rows"
    for kind in CatBoostRegressor, CatBoostClassifier:
        peer = kind(verbose=False, allow_writing_files=False).fit(X, y, cat_features=categories)
        theirs = in_process(partial(peer.get_feature_importance, pool, type="ShapValues"))()
        yield work, f"{kind.__name__}'s SHAP values", ours, theirs


def compare(folder, n_rows):
    table = _copy_of("loan-grades-train", folder, n_rows)
    of_command = _fit_auto(table, folder / "model.skops")
    X = pd.read_csv(table)
    y = X.pop(TARGET)
    of_call = in_process(lambda: ok.AutoOrdinal(n_jobs=1).fit(X, y))()
    command = [*OURS, "compare", table, "--target", TARGET, "--out", folder / "out", "--jobs", "1"]
    ours, work = process(command, cpu=True)(), f"`compare --out` on {len(X):,} loans"
    yield work, "`fit --model auto --out`", ours, of_command
    yield work, "`AutoOrdinal().fit`", ours, of_call


PAIRS = {"explain": explain, "compare": compare}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--quick", action="store_true", help="only 300 rows of each table")
    options = parser.parse_args()
    compileall.compile_dir(Path(ok.__file__).parent, quiet=1)
    print("| Work | Beside | Ours | Theirs | Ratio |\n|---|---|--:|--:|--:|")
    for name in options.only:
        with TemporaryDirectory() as folder:
            pairs = PAIRS[name](Path(folder), 300 if options.quick else None)
            for work, peer, ours, theirs in pairs:
                times = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f}"
                print(f"| {work} | {peer} | {times} |", flush=True)


if __name__ == "__main__":
    main()
