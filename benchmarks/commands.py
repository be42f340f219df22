"""Time whole commands, from start to exit, beside what a user would run instead.

Each pair takes turns in one run, and the ratio is that of their medians. R needs `ordinal`.
"""

import argparse
import compileall
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordinalkit as ok
from benchmarks.auto import _curved
from benchmarks.pooling import DATA

OURS = [sys.executable, "-m", "ordinalkit"]
SOUP = DATA / "tables" / "soup-sureness.csv"
FORMULA = "SURENESS ~ PROD * DAY + SOUPTYPE + GENDER"
IMPORTS = "import pandas as pd; from sklearn.ensemble import RandomForestClassifier as Forest"
FOLDS = """
from sklearn.model_selection import cross_val_predict
X = pd.read_csv({path!r}); y = X.pop({target!r})
"""
IN_R = f"""suppressMessages(library(ordinal)); d <- read.csv("{SOUP}")
d$SURENESS <- ordered(d$SURENESS); m <- clm({FORMULA}, data = d)
print(summary(m)); print(drop1(m, test = "Chisq"))"""


def script(path, target):
    code = IMPORTS + FOLDS.format(path=str(path), target=target)
    return [sys.executable, "-c", code + "cross_val_predict(Forest(), X, y, cv=5)"]


def process(command, *, cpu=False, cold=False):
    """Return a function that runs a command, and gives its elapsed or its CPU seconds."""

    def seconds():
        with TemporaryDirectory() as empty:
            environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            started, before = time.perf_counter(), _children_cpu()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            return _children_cpu() - before if cpu else time.perf_counter() - started

    return seconds


def in_process(work):
    def seconds():
        started = time.process_time()
        work()
        return time.process_time() - started

    return seconds


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _diabetes(folder):
    pd.concat(ok.datasets.load("diabetes"), axis=1).to_csv(path := folder / "d.csv", index=False)
    return path


def compare(folder, cold=False):
    return process([*OURS, "compare", "diabetes"], cold=cold), process(
        script(_diabetes(folder), "progression")
    )


def compare_and_save(folder, table):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import KFold, cross_val_predict

    if table == "wine":
        frame = pd.read_csv(DATA / "tables" / "winequality-white.csv")
    else:
        X, y, _, _ = _curved(2000)
        frame = pd.DataFrame(X).add_prefix("x").assign(response=y)
    frame.to_csv(path := folder / "table.csv", index=False)
    command = [
        *OURS,
        "compare",
        path,
        "--target",
        "response",
        "--out",
        folder / "out",
        "--jobs",
        "1",
    ]
    X, y, folds = (
        frame.drop(columns="response"),
        frame.response,
        KFold(5, shuffle=True, random_state=0),
    )
    return process(command, cpu=True), in_process(
        lambda: cross_val_predict(RandomForestClassifier(), X, y, cv=folds)
    )


def regress(_):
    return process([*OURS, "regress", SOUP, FORMULA]), process(
        ["Rscript", "-e", IN_R.replace("\n", ";")]
    )


def predict(folder):
    table = _diabetes(folder)
    ok.fit_table("diabetes", model="auto").save(model := folder / "model.skops")
    command = [*OURS, "predict", model, table, "--out", folder / "predictions.csv"]
    return process(command), process([sys.executable, "-c", IMPORTS])


def predict_many(_):
    from sklearn.ensemble import RandomForestClassifier

    X, y = ok.datasets.load_diabetes()
    rows, models = pd.concat([X] * 100), (ok.AutoOrdinal(), RandomForestClassifier(random_state=0))
    return [in_process(lambda m=model.fit(X, y): m.predict(rows)) for model in models]  # noqa: B008


def read(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(250_000, 20)).round(4)).add_prefix("x")
    frame["site"], frame["y"] = (
        rng.choice(["north", "south", "west"], 250_000),
        rng.integers(1, 6, 250_000),
    )
    frame.to_csv(path := folder / "large.csv", index=False)
    return in_process(lambda: ok.read_table(path)), in_process(lambda: pd.read_csv(path))


#: By name: the work, its peer, what sets them up, and the turns.
PAIRS = {
    "compare": ("`compare diabetes`, elapsed", "The script", compare, 3),
    "cold": ("The same with nothing compiled", "The script", lambda f: compare(f, cold=True), 2),
    "curved": (
        "`compare --out` on 2,000 x 20, CPU",
        "The forest's folds",
        lambda f: compare_and_save(f, "curved"),
        1,
    ),
    "wine": (
        "`compare --out` on white wine, CPU",
        "The forest's folds",
        lambda f: compare_and_save(f, "wine"),
        1,
    ),
    "regress": ("`regress` on the soup table", "Rscript", regress, 7),
    "predict": ("`predict` with `auto`'s file, 442 rows", "Importing the forest", predict, 7),
    "many": ("`auto` predicting 44,200 rows, in process", "The forest", predict_many, 5),
    "read": ("Reading 40 MB of CSV, CPU", "pandas", read, 7),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PAIRS, default=list(PAIRS))
    # An install writes bytecode, as it has for the peers. A checkout may have none.
    compileall.compile_dir(Path(ok.__file__).parent, quiet=1)
    print("| Work | Beside | Ours | Theirs | Ratio |\n|---|---|--:|--:|--:|")
    for name in parser.parse_args().only:
        work, peer, prepare, n_turns = PAIRS[name]
        if name == "regress" and not shutil.which("Rscript"):
            continue
        with TemporaryDirectory() as folder:
            sides = prepare(Path(folder))
            turns = [[side() for side in sides] for _ in range(n_turns)]
        ours, theirs = map(median, zip(*turns, strict=True))
        print(
            f"| {work} | {peer} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
