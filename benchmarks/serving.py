"""Time one row's prediction beside CatBoost, weigh the model file, and check exported files.

The model is `auto` on crash-injuries, and CatBoost has its defaults. With ``--agreement``, it
instead exports `auto` on each mixed table that has no text, and compares the probabilities on test
rows with blanks and unseen categories.
"""

import argparse
import hashlib
import time
import warnings
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import pandas as pd

import ordinalkit as ok
from benchmarks.pooling import DATA
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import key
from ordinalkit.features.schema_inference import infer_schema

MIXED = DATA / "mixed"


def tables(name, n_rows=None):
    """Return the training columns, their levels, and the test columns."""
    paths = (MIXED / f"{name}-{part}.csv" for part in ("train", "test"))
    train, test = (pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in paths)
    if n_rows and len(train) > n_rows:
        train = train.sample(n_rows, random_state=0)
    return train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1]


def feed(inputs, X):
    """Return a frame as the inputs of an ONNX file, as docs/deployment.md describes."""
    found = {}
    for name, column, holds in inputs:
        cells = X[column]
        if holds in ("label", "digest", "options"):
            spell = digest if holds == "digest" else lambda cell: str(cell).removesuffix(".0")
            found[name] = np.array(["" if pd.isna(c) else spell(c) for c in cells], dtype=object)
        elif holds == "number":
            found[name] = cells.to_numpy(float)
        else:
            found[name] = (
                (
                    pd.to_datetime(cells, unit="s" if cells.dtype.kind in "if" else None)
                    - pd.Timestamp(0)
                )
                / pd.Timedelta(days=1)
            ).to_numpy(float)
    return found


def digest(label):
    return hashlib.blake2b(key(label).encode(), digest_size=8).hexdigest()


def microseconds(work, rows):
    started = time.perf_counter()
    for row in rows:
        work(row)
    return (time.perf_counter() - started) / len(rows) * 1e6


def timings(folder, quick):
    from catboost import CatBoostClassifier

    X, y, new = tables("crash-injuries", 2000 if quick else None)
    ok.fit_table(X.assign(level=y), model="auto").save(path := folder / "model.skops")
    started = time.perf_counter()
    model, loading = ok.load(path), time.perf_counter() - started
    categories = [name for name in X if X[name].dtype.kind not in "if"]
    peer = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
    peer.fit(X, y)
    inputs = ok.export(model, folder / "model.onnx").inputs
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    some, many = new[:500], pd.concat([new] * (5 if quick else 50))
    feeds = [feed(inputs, some[i : i + 1]) for i in range(len(some))]
    pairs = {
        "One row, from a dict": (model.predict, some.to_dict("records")),
        "One row, in ONNX Runtime": (lambda row: session.run(None, row), feeds),
    }
    print("| Work | Ours, µs a row | CatBoost | Ratio |\n|---|--:|--:|--:|")
    for work, side in pairs.items():
        sides = side, (peer.predict, some.to_numpy(object).tolist())
        turns = [[microseconds(*each) for each in sides] for _ in range(7)]
        ours, theirs = map(median, zip(*turns, strict=True))
        print(f"| {work} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |")
    model.predict_proba(many)
    ours, theirs = (microseconds(m.predict_proba, [many]) / len(many) for m in (model, peer))
    print(f"| A frame of {len(many):,} rows | {ours:.1f} | {theirs:.1f} | {ours / theirs:.1f} |")
    print(f"\nThe model file has {path.stat().st_size / 1e6:.1f} MB, and loads in {loading:.2f} s.")


def agreement(folder, n_rows, only):
    print("| Table | Digest inputs | Largest difference | Labels that differ |\n|---|--:|--:|--:|")
    rng = np.random.default_rng(0)
    for name in only or sorted(path.name[:-10] for path in MIXED.glob("*-train.csv")):
        whole = Table(tables(name)[0])  # on fewer rows, names that recur could pass for text
        schema = infer_schema(whole, list(whole.columns), ask=False)[0].used
        if "text" in (kinds := {name: own.kind for name, own in schema.items()}).values():
            continue
        X, y, new = tables(name, n_rows)
        model = ok.AutoOrdinal(kinds=kinds).fit(X, pd.factorize(y, sort=True)[0])  # in any order
        inputs = ok.export(model, path := folder / f"{name}.onnx").inputs
        new = new[:2000].mask(rng.random(new[:2000].shape) < 0.03)
        for each in inputs:
            if each.holds in ("label", "digest"):
                is_new = rng.random(len(new)) < 0.03
                new[each.column] = new[each.column].astype(object).mask(is_new, "unheard of")
        labels, probabilities = onnxruntime.InferenceSession(path).run(None, feed(inputs, new))
        largest = np.abs(probabilities - model.predict_proba(new)).max()
        n_digests = sum(each.holds == "digest" for each in inputs)
        n_other = np.sum(labels != model.predict(new))
        print(f"| {name} | {n_digests} | {largest:.0e} | {n_other} of {len(new):,} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fit on fewer rows")
    parser.add_argument("--agreement", nargs="*", metavar="TABLE")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        if arguments.agreement is None:
            timings(Path(folder), arguments.quick)
        else:
            agreement(Path(folder), 600 if arguments.quick else 2500, arguments.agreement)


if __name__ == "__main__":
    main()
