"""Measure how often `monitor` raises a false alarm, and how often it finds a planted fault.

Each run draws a training table and new rows of its own. A run tests the columns, as `monitor` does,
which needs no model. Every fifth run fits one too, and makes the whole call, with labels.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd

import ordinalkit as ok
from ordinalkit.audit.shift.findings import find_shifts
from ordinalkit.audit.shift.summary import TrainingSummary, sampled_rows
from ordinalkit.data.reading.table import Table
from ordinalkit.features.schema_inference import infer_schema, read_by_schema

_LETTERS = np.random.default_rng(0).choice(list("abcdefghiklmnoprstu"), (3000, 6))
WORDS = np.array(["".join(letters) for letters in _LETTERS], dtype=object)


def texts(rng, n_rows, first_word=0):
    """Return texts of 12 words by Zipf's law. Another field shares only the 20 commonest words."""
    weights = 1 / np.arange(1, 1501)
    ranks = rng.choice(1500, (n_rows, 12), p=weights / weights.sum())
    return [" ".join(row) for row in WORDS[np.where(ranks < 20, ranks, ranks + first_word)]]


def table(rng, n_rows, first_day=0):
    """Return 20 columns of many kinds, and a grade. `left` and `right` are alike in margin."""
    size, other = rng.normal(size=(2, n_rows))

    def around(factor):
        return 0.8 * factor + 0.6 * rng.normal(size=n_rows)

    columns = {
        "speed": np.exp(2.5 + 0.5 * around(size)).round(1),
        "age": (45 + 12 * around(other)).round(),
        "left": around(size),
        "right": around(other),
        **{f"x{k}": around(other if k % 2 else size) for k in range(6)},
        "noise": rng.normal(size=n_rows),
        "visits": rng.poisson(2, n_rows),
        "claim": np.where(rng.random(n_rows) < 0.8, 0, rng.exponential(500, n_rows).round()),
        "income": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(10, 1, n_rows)),
        "member": rng.choice(["yes", "no"], n_rows, p=[0.1, 0.9]),
        "region": rng.choice(["north", "south", "east", "west"], n_rows, p=[0.5, 0.3, 0.18, 0.02]),
        "risk": np.array(["low", "medium", "high"])[np.digitize(around(size), [-0.5, 0.8])],
        "shop": [f"shop-{k}" for k in (rng.pareto(1.0, n_rows) * 20).astype(int)],
        "day": pd.Timestamp("2024-01-01")
        + pd.to_timedelta(first_day + rng.integers(0, 365, n_rows), "D"),
        "remark": texts(rng, n_rows),
    }
    grade = np.digitize(size + other + rng.logistic(size=n_rows), [-1.5, 0, 1.5]) + 1
    return pd.DataFrame(columns).assign(grade=grade)


def swapped(rows, first, second):
    return rows.rename(columns={first: second, second: first})


def cases(rng):
    """Yield each case's name, its new rows, and the columns that are at fault."""
    new = table(rng, 200, first_day=365)
    yield "false alarm, 200 rows", new, []
    yield "knots to km/h", new.assign(speed=new["speed"] * 1.852), ["speed"]
    yield "a centred column times 1.852", new.assign(noise=new["noise"] * 1.852), ["noise"]
    yield "swapped, unlike distributions", swapped(new, "speed", "age"), ["speed", "age"]
    yield "swapped, equal distributions", swapped(new, "left", "right"), ["left", "right"]
    yield "text of another field", new.assign(remark=texts(rng, 200, 1500)), ["remark"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--training-rows", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    population = table(np.random.default_rng(10**6), 300_000, first_day=365)
    results, read_population = defaultdict(list), None
    for seed in range(10 if arguments.quick else 200):
        rng = np.random.default_rng(seed)
        training = table(rng, arguments.training_rows)
        schema, X = infer_schema(Table(training), training.columns[:-1], ask=False)
        summary = TrainingSummary.of(X, schema)
        if read_population is None:
            read_population = read_by_schema(Table(population), schema)
        large = rng.choice(len(population), 100_000, replace=False)
        shifts = find_shifts(summary, read_population.iloc[large[sampled_rows(100_000)]], schema)
        results["false alarm, 100,000 rows"].append(any(own.drifted for own in shifts.values()))
        for name, rows, faulty in cases(rng):
            shifts = find_shifts(summary, read_by_schema(Table(rows), schema), schema)
            drifted = {column for column, own in shifts.items() if own.drifted}
            results[name].append(drifted >= set(faulty) if faulty else bool(drifted))
        if seed % 5 == 0:
            numbers = training.drop(columns=["shop", "day", "remark"])
            model = ok.fit_table(numbers, "grade", n_jobs=1).model
            for rows in table(rng, 200), population[numbers.columns].iloc[large]:
                name = f"false alarm, {len(rows):,} rows, whole call on 17 columns"
                results[name].append(ok.monitor(model, rows).drifted)
    for name, found in results.items():
        print(f"{name:56} {np.mean(found):6.1%} of {len(found)} runs")


if __name__ == "__main__":
    main()
