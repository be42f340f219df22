"""Measure the coverage of 95% intervals under crossed clusters: ``python -m benchmarks.two_way``.

Essays and raters each move the latent grade and a predictor. Their effects are normal and the link
is probit, so the population-averaged model is a probit one too, with known coefficients.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import ordinalkit as ok

SLOPE = 0.3
#: The essays, the raters, the share of their pairs that have a row, and each one's variance.
CASES = (
    (8, 6, 1.0, 0.2),
    (30, 10, 1.0, 0.2),
    (30, 10, 1.0, 0.0),
    (200, 16, 0.25, 0.2),
    (100, 100, 0.15, 0.2),
)


def ratings(seed, n_essays, n_raters, share, variance):
    """Return a table with one predictor of the pair, and one of the rater alone."""
    random = np.random.default_rng(seed)
    essay, rater = np.nonzero(random.random((n_essays, n_raters)) < share)

    def draw():
        shared = random.normal(size=n_essays)[essay] + random.normal(size=n_raters)[rater]
        return variance**0.5 * shared + (1 - 2 * variance) ** 0.5 * random.normal(size=len(essay))

    x, trained = draw(), rater % 2
    y = np.digitize(SLOPE * (x + trained) + draw(), [-0.6, 0.15, 0.9])
    return pd.DataFrame({"essay": essay, "rater": rater, "x": x, "trained": trained, "y": y})


def covers(rows, cluster):
    """Tell whether each coefficient's interval holds the truth. A missing interval does not."""
    table = ok.regress("y ~ x + trained", rows, link="probit", cluster=cluster).coefficients
    return (table["lower"] <= SLOPE) & (table["upper"] >= SLOPE)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.two_way", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="40 runs instead of 500")
    seeds = range(40 if parser.parse_args().quick else 500)
    warnings.simplefilter("ignore")
    print("| Essays x raters | Variance | Two-way: x | trained | By essay alone: x | trained |")
    print("|---" + "|--:" * 5 + "|")
    for case in CASES:
        tables = [ratings(seed, *case) for seed in seeds]
        found = [
            np.mean([covers(rows, cluster) for rows in tables], axis=0)
            for cluster in (["essay", "rater"], "essay")
        ]
        figures = " | ".join(f"{share:.3f}" for share in np.concatenate(found))
        print(f"| {case[0]} x {case[1]} | {case[3]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
