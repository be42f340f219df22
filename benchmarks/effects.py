"""The coverage of the last visit's risk difference, and the cost of a regression's report.

Run ``python -m benchmarks.effects [coverage|report] [--quick]``.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import ordinalkit as ok

WEEKS = np.array([0, 1, 3, 6])
CUTS = np.array([-3.0, -1.5, 0.0])
SUBJECT_SD, AGE_SLOPE = 1.5, 0.5
MODELS = {
    "A random intercept": "y ~ arm * sqrt(week) + age + (1 | id)",
    "Clustered by the subject": "y ~ arm * factor(week) + age",
}
REPORTED = "y ~ arm * sex + rcs(age, 4)"


def _shift(is_treated, week):
    return -np.sqrt(week) * np.where(is_treated, 1.2, 0.6)


def trial(seed, n_subjects=200):
    """About a fifth of the subjects leave after week 1, the older ones more often."""
    random = np.random.default_rng(seed)
    subjects = pd.DataFrame({"id": range(n_subjects), "age": random.normal(size=n_subjects)})
    subjects["arm"] = np.resize(["control", "drug"], n_subjects)
    subjects["own"] = random.normal(0, SUBJECT_SD, n_subjects)
    subjects["last"] = np.where(random.random(n_subjects) < expit(subjects.age - 1.6), 1, 6)
    rows = subjects.merge(pd.DataFrame({"week": WEEKS}), how="cross").query("week <= last")
    latent = rows.own + AGE_SLOPE * rows.age + _shift(rows.arm == "drug", rows.week)
    y = np.digitize(latent + random.logistic(size=len(rows)), CUTS)
    return rows[["id", "arm", "age", "week"]].assign(y=y)


def true_differences():
    """Integrate P(y ≤ level) at the last visit over age and the subject's own effect."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    spread = np.hypot(SUBJECT_SD, AGE_SLOPE) * nodes
    control, drug = (
        expit(CUTS[:, None] - _shift(arm, WEEKS[-1]) - spread) @ weights / weights.sum()
        for arm in (False, True)
    )
    return drug - control


def coverage(n_runs):
    truth = true_differences()
    print(f"Coverage of 95% intervals at each cut, in {n_runs} trials of 200 subjects")
    for name, formula in MODELS.items():
        covered, errors = [], []
        for seed in range(n_runs):
            fit = ok.regress(formula, trial(seed), subject="id", time="week", progress=False)
            found = fit.average_effects("arm", at={"week": WEEKS[-1]}, of="cumulative")
            covered.append((found.lower <= truth) & (truth <= found.upper))
            errors.append(found.estimate - truth)
        print(f"{name}: {np.mean(covered, axis=0).round(3)}; bias {np.mean(errors, 0).round(4)}")


def _seconds(*words):
    """Return the elapsed and the CPU seconds of the command."""

    def clocks():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])

    before = clocks()
    command = [sys.executable, "-m", "ordinalkit", "regress", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    return clocks() - before


def report(n_rows, n_turns):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.normal(60, 12, n_rows).round(1)})
    rows["arm"], rows["sex"] = (random.choice(v, n_rows) for v in (["control", "drug"], ["f", "m"]))
    latent = 0.03 * (rows.age - 60) + 0.001 * (rows.age - 60) ** 2
    latent -= (rows.arm == "drug") * np.where(rows.sex == "m", 0.8, 0.4)
    rows["y"] = np.digitize(latent + random.logistic(size=n_rows), [-1.5, -0.5, 0.5, 1.5])
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(path := Path(folder, "rows.csv"), index=False)
        sides = (), ("--out", Path(folder, "results"))
        turns = [[_seconds(path, REPORTED, *side) for side in sides] for _ in range(n_turns)]
    print(f"regress '{REPORTED}' on {n_rows:,} rows, with and without --out")
    for clock, (bare, full) in zip(("Elapsed", "CPU"), np.median(turns, axis=0).T, strict=True):
        print(f"{clock}: {full:.2f} s against {bare:.2f} s, a ratio of {full / bare:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["coverage", "report"])
    parser.add_argument("--quick", action="store_true")
    given = parser.parse_args()
    if given.part != "report":
        coverage(20 if given.quick else 500)
    if given.part != "coverage":
        report(100_000, 1 if given.quick else 3)
