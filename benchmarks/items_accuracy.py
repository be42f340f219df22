"""Simulate the intervals of `items` and `agreement`, the tests of DIF, and the consensus.

python -m benchmarks.items_accuracy [--quick] [--runs N]
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import ordinalkit as ok
from tests.questionnaires import SLOPES, answers, crowd, questionnaire, wide_ratings

N_CASES, BLANKS, POPULATION = 100, 0.1, 300_000


def _covers(table, truth):
    return (table["lower"] <= truth) & (truth <= table["upper"])


def scale_coverage(n_runs):
    """Return how often each 95% interval covers, for 100 people and six items with blanks."""
    truth = ok.item_analysis(questionnaire(POPULATION, seed=10**6), factors=1).reliability.estimate
    runs = []
    for seed in range(n_runs):
        found = ok.item_analysis(questionnaire(N_CASES, seed, blanks=BLANKS), factors=1)
        slopes = found.parameters.xs("discrimination", level="parameter")
        covered = _covers(slopes, SLOPES).add_prefix("discrimination of ")
        runs.append(pd.concat([_covers(found.reliability, truth), covered]))
    return pd.DataFrame(runs).mean()


def dif_false_alarms(n_runs, n_rows=400, weighted=False):
    """Return how often any item is flagged, when only the groups' traits differ."""
    flagged = []
    for seed in range(n_runs):
        rng, group = np.random.default_rng(seed), np.arange(n_rows) % 2
        table = answers(rng, rng.normal(0.8 * group, 1 + 0.2 * group), blanks=BLANKS)
        table = table.assign(group=group, w=rng.lognormal(0, 0.5, n_rows))
        design = {"sampling_weights": "w"} if weighted else {}
        found = ok.item_analysis(table, "q*", factors=1, by="group", **design)
        flagged.append(found.dif["flagged"].any())
    return np.mean(flagged)


def agreement_coverage(n_runs, severities=(0.2, -0.2, 0, 0.1), blanks=0.25, weights="quadratic"):
    """Return how often each coefficient's 95% interval covers, for 100 cases."""

    def coefficients(n_cases, seed):
        table = wide_ratings(np.random.default_rng(seed), n_cases, severities, blanks=blanks)
        found = ok.agreement(
            table, "r*", weights=weights, against="r1" if blanks and len(severities) > 2 else None
        )
        return pd.concat([found.coefficients, found.comparison])

    truth = coefficients(POPULATION, 10**6)["estimate"]
    return pd.DataFrame([_covers(coefficients(N_CASES, s), truth) for s in range(n_runs)]).mean()


def consensus_errors(n_runs, n_cases=500, n_raters=20):
    """Return each run's MAE of the consensus and of the median rating, and the calibration."""
    runs = []
    for seed in range(n_runs):
        table, truth, _, _ = crowd(np.random.default_rng(seed), n_cases, n_raters)
        found = ok.agreement(table, case="case", rater="rater", rating="rating").consensus
        runs.append(
            {
                "MAE of the consensus": np.abs(found["consensus"] - truth).mean(),
                "MAE of the median": np.abs(
                    table.groupby("case")["rating"].median() - truth
                ).mean(),
                "the consensus's mean probability": found["probability"].mean(),
                "the share that it gets right": np.mean(found["consensus"] == truth),
            }
        )
    return pd.DataFrame(runs)


def main(n_runs):
    print(f"Coverage of 95% intervals in {n_runs} runs, at {N_CASES} cases with blanks")
    print(scale_coverage(n_runs).round(3).to_string(), flush=True)
    designs = {
        "4 raters": {},
        "2 raters": {"severities": (0.2, -0.2), "blanks": 0.1},
        "linear": {"weights": "linear"},
        "ordinal": {"weights": "ordinal"},
        "unweighted": {"weights": "unweighted"},
        "no blanks": {"blanks": 0},
    }
    found = {name: agreement_coverage(n_runs, **design) for name, design in designs.items()}
    print(pd.DataFrame(found).round(3).to_string(na_rep=""), flush=True)
    print("500 cases, each with three of 20 raters of unequal severity and skill")
    print(consensus_errors(n_runs).agg(["mean", "sem"]).T.round(3).to_string(), flush=True)
    print(f"Runs that flag an item, with no DIF: {dif_false_alarms(n_runs):.3f}", flush=True)
    print(f"The same with sampling weights: {dif_false_alarms(n_runs, weighted=True):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20 runs in place of 500")
    parser.add_argument("--runs", type=int, default=500)
    warnings.simplefilter("ignore", UserWarning)
    options = parser.parse_args()
    main(20 if options.quick else options.runs)
