"""Measure transition models and imputed responses: ``python -m benchmarks.visits``.

By default it times a transition model with its occupancies beside the plain clustered fit of the
same terms, and measures its peak memory. ``--coverage`` simulates trials instead.
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np

import ordinalkit as ok
from benchmarks.visit_tables import (
    DROPOUT_EFFECT,
    dropout_trial,
    in_long_form,
    markov_trial,
    true_occupancy,
)

N_VISITS, N_LEVELS = 28, 7
TERMS = "arm * day + age"


def transition_model(rows, n_levels=N_LEVELS):
    return ok.regress(
        f"y ~ previous() + {TERMS}", rows, subject="id", time="day", absorbing=n_levels
    )


def seconds(work, repeats):
    """Return the best of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def measure_size(n_subjects, repeats):
    """Return the seconds of the plain fit, and the seconds and memory of the whole analysis."""
    rows = markov_trial(n_subjects, N_VISITS, N_LEVELS, seed=0)
    lagged = rows.assign(before=rows.groupby("id")["y"].shift()).query(f"before < {N_LEVELS}")

    def plain():
        return ok.regress(f"y ~ factor(before) + {TERMS}", lagged, cluster="id").coefficients

    def whole():
        return transition_model(rows).occupancy("arm")

    return seconds(plain, repeats), seconds(whole, repeats), megabytes(whole)


def speed(quick):
    sizes = (200, 2_000) if quick else (1_000, 10_000)
    found = np.array([measure_size(size, 2 if quick else 5) for size in sizes])
    print(
        f"| Subjects, with {N_VISITS} visits | Clustered fit, s | With occupancy, s | Ratio | MB |"
    )
    print("|--:" * 5 + "|")
    for size, (plain, whole, memory) in zip(sizes, found, strict=True):
        print(f"| {size:,} | {plain:.3f} | {whole:.3f} | {whole / plain:.2f} | {memory:.0f} |")
    growth = found[1] / found[0]
    print(f"\nTen times the subjects: {growth[1]:.1f} times the time, {growth[2]:.1f} the memory.")


def holds(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def transition_coverage(seeds):
    n_visits, n_levels, at_home = 8, 5, [1, 2]
    truth = true_occupancy(n_visits, n_levels)
    days = truth[:, :, :2].sum(axis=(1, 2))
    cells, times = [], []
    for seed in seeds:
        fit = transition_model(markov_trial(200, n_visits, n_levels, seed), n_levels)
        cells.append(holds(fit.occupancy("arm"), truth.ravel()))
        times.append(holds(fit.time_in(at_home, "arm"), [*days, days[1] - days[0]]))
    cells, times = np.mean(cells, axis=0).reshape(truth.shape), np.mean(times, axis=0)
    print(f"| Transition model: 200 subjects, {n_visits} visits, {n_levels} levels | Coverage |")
    print("|---|--:|")
    print(f"| The absorbing level at the last visit, with the drug | {cells[1, -1, -1]:.3f} |")
    print(f"| The lowest level at the last visit, with the drug | {cells[1, -1, 0]:.3f} |")
    print(f"| All occupancies: mean, and least | {cells.mean():.3f}, {cells.min():.3f} |")
    print(f"| Time in the two lowest levels, with the drug | {times[1]:.3f} |")
    print(f"| The difference in that time | {times[2]:.3f} |\n", flush=True)


def dropout_coverage(seeds):
    wide, long = "last ~ arm + first", "y ~ arm + first"
    by_visit = {"subject": "id", "time": "week", "subset": "week == 6"}
    fits = {
        "Complete cases": lambda rows, _: ok.regress(wide, rows),
        "Imputed, with the visit before as auxiliary": lambda rows, seed: ok.regress(
            wide, rows, impute=10, auxiliary="middle", random_state=seed
        ),
        "Imputed, in a long table": lambda rows, seed: ok.regress(
            long, in_long_form(rows), impute=10, random_state=seed, **by_visit
        ),
    }
    tables = [dropout_trial(400, seed) for seed in seeds]
    share = np.mean([rows["last"].isna().mean() for rows in tables])
    print(f"| 400 subjects, {share:.0%} of outcomes missing at random | Coverage | Bias |")
    print("|---|--:|--:|")
    for name, fit in fits.items():
        found = [
            fit(*pair).coefficients.loc[["arm=drug"]] for pair in zip(tables, seeds, strict=True)
        ]
        coverage = np.mean([holds(each, DROPOUT_EFFECT) for each in found])
        bias = np.mean([each["estimate"] for each in found]) / DROPOUT_EFFECT - 1
        print(f"| {name} | {coverage:.3f} | {bias:+.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.visits", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller tables, or 30 runs for 500")
    parser.add_argument("--coverage", action="store_true", help="measure coverage, and not time")
    parser.add_argument("--runs", type=int, default=500, help="simulated trials, for --coverage")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.coverage:
        seeds = range(30 if options.quick else options.runs)
        transition_coverage(seeds)
        dropout_coverage(seeds)
    else:
        speed(options.quick)


if __name__ == "__main__":
    main()
