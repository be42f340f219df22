"""Seeded simulations of the errors and intervals that we print: the tables of docs/honesty.md."""

import argparse
import time
import warnings

import pandas as pd

from benchmarks import drift, honesty_audit, honesty_decisions, honesty_inference
from benchmarks.pooling import DATA, partitions
from ordinalkit.audit.auditing import audit_rows
from ordinalkit.prediction.column_roles import load_problem


def findings_on_public_data():
    """Return what the audit finds in each dataset's first partition, and its seconds."""
    found = {}
    for name, _, (X, y, _, _), _, _ in partitions([0], quick=False):
        ranks, levels = pd.factorize(y, sort=True)
        started = time.process_time()
        audit = audit_rows(X, ranks, list(levels))
        found[name] = {"seconds": time.process_time() - started, "findings": audit.findings}
    return pd.DataFrame(found).T


def findings_in_tables():
    """Return the same for each whole table, as `compare` reads it."""
    targets = {"response", "SURENESS", "grade", "rating", "stage", "Sat", "y", "level"}
    found = {}
    for path in sorted([*DATA.glob("tables/*.csv"), *DATA.glob("mixed/*-train.csv")]):
        frame = pd.read_csv(path)
        target = next((name for name in frame if name in targets), frame.columns[-1])
        order = None if frame[target].dtype.kind in "if" else list(frame[target].dropna().unique())
        started = time.process_time()
        audit = load_problem(frame, target=target, order=order).audit
        found[path.stem] = {"seconds": time.process_time() - started, "findings": audit.findings}
    return pd.DataFrame(found).T


PARTS = {
    "audit": lambda share: honesty_audit.table(round(20 * share)),
    "drift": lambda share: drift.table(round(20 * share)),
    "intervals": lambda share: honesty_decisions.interval_table(round(40 * share)),
    "qwk": lambda share: honesty_decisions.qwk_table(round(20 * share)),
    "inference": lambda share: honesty_inference.table(round(1000 * share)),
    "power": lambda share: honesty_inference.simulated_power(round(1000 * share)),
    "datasets": lambda _: findings_on_public_data(),
    "tables": lambda _: findings_in_tables(),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.honesty", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--quick", action="store_true", help="a tenth of the seeds")
    options = parser.parse_args()
    for part in options.only:
        with (
            warnings.catch_warnings(action="ignore"),
            pd.option_context("display.max_colwidth", None),
        ):
            table = PARTS[part](0.1 if options.quick else 1)
            print(table.to_string(float_format="{:.3f}".format), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
