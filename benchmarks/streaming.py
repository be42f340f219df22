"""Predict a long file with `auto`, file to file, beside a script of pandas and CatBoost."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
TRAINING, TARGET = DATA / "mixed" / "crash-injuries-train.csv", "level"

COMMAND = [sys.executable, "-m", "ordinalkit"]
PEER = """
import sys
import pandas as pd
from catboost import CatBoostClassifier

model, data, out = sys.argv[1:]
model, rows = CatBoostClassifier().load_model(model), pd.read_csv(data)
probabilities = model.predict_proba(rows[model.feature_names_])
rows["prediction"] = model.classes_[probabilities.argmax(axis=1)]
rows[[f"probability_{level}" for level in model.classes_]] = probabilities
rows.to_csv(out, index=False)
"""


def fit_models(folder: Path, quick: bool) -> tuple[Path, Path]:
    """Return the files of `auto` and of CatBoost, which are fitted unless they are there."""
    ours, theirs = (folder / f"{'quick' if quick else 'full'}.{end}" for end in ("skops", "cbm"))
    if not ours.exists():
        model = ["--model", "pom" if quick else "auto"]
        run([*COMMAND, "fit", TRAINING, "--target", TARGET, *model, "--out", ours])
    if not theirs.exists():
        from catboost import CatBoostClassifier

        X = pd.read_csv(TRAINING)
        y, categories = X.pop(TARGET), list(X.select_dtypes(exclude="number"))
        peer = CatBoostClassifier(20 if quick else None, verbose=0, allow_writing_files=False)
        peer.fit(X, y, cat_features=categories).save_model(str(theirs))
    return ours, theirs


def write_rows(path: Path, n_rows: int) -> None:
    """Write distinct rows: the training rows, drawn again, each with an age of its own."""
    rng = np.random.default_rng(0)
    rows = pd.read_csv(TRAINING).drop(columns=TARGET)
    rows = rows.iloc[rng.integers(len(rows), size=n_rows)]
    ages = rows.ageOFocc + rng.permutation(n_rows) / n_rows
    rows.assign(ageOFocc=ages.round(7)).to_csv(path, index=False)


def run(words: list[str | Path]) -> tuple[float, float]:
    """Return a command's seconds and its peak megabytes, which only Linux gives."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(words, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:  # a child's ru_maxrss would start at this process's
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.02)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return time.perf_counter() - started, peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small models and fewer rows")
    parser.add_argument("--models", type=Path, help="a folder that keeps the fitted models")
    arguments = parser.parse_args()
    n_rows = 200_000 if arguments.quick else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        data, out = Path(name, "rows.csv"), Path(name, "out.csv")
        (models := arguments.models or Path(name)).mkdir(parents=True, exist_ok=True)
        ours, theirs = fit_models(models, arguments.quick)
        predict: list[str | Path] = [*COMMAND, "predict", ours, data, "--out", out]
        write_rows(data, n_rows // 10)
        _, short_peak = run(predict)
        write_rows(data, n_rows)
        seconds, peak = run(predict)
        peer_seconds, peer_peak = run([sys.executable, "-c", PEER, theirs, data, out])
    print("| Work | ordinalkit | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|")
    for work, own, peer, other, unit in [
        (f"{n_rows:,} rows", seconds, "pandas and CatBoost", peer_seconds, "s"),
        ("Peak memory", peak, f"That for {n_rows // 10:,} rows", short_peak, "MB"),
        ("Peak memory", peak, "pandas and CatBoost", peer_peak, "MB"),
    ]:
        print(f"| {work} | {own:,.1f} {unit} | {peer} | {other:,.1f} {unit} | {own / other:.2f} |")


if __name__ == "__main__":
    main()
