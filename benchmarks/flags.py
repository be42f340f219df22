"""The recall and the budget of flags on fresh rows, for a level of 3%. Not a timing."""

import argparse

import numpy as np
import pandas as pd

import ordinalkit as ok
from ordinalkit.workflows.fit import fit_table
from ordinalkit.workflows.predict import predict_table

LEVELS = ["none", "minor", "moderate", "severe"]
SHARES_BELOW = 0.7, 0.88, 0.97
RECALL, BUDGET = 0.8, 0.1
N_FRESH = 10_000


def ignore(note):
    """Take a note, and show nothing."""


def graded_table(n_rows, seed, *, ties):
    """Draw rows whose top level has 3%. With `ties`, the columns make only 48 distinct rows."""
    rng = np.random.default_rng(seed)
    x, site = rng.normal(size=(n_rows, 5)), rng.integers(4, size=n_rows)
    latent = x[:, 0] + 0.7 * x[:, 1] + 0.5 * x[:, 0] * x[:, 2] + 0.3 * site
    latent += 0.7 * rng.logistic(size=n_rows)
    if ties:
        x = np.column_stack([np.digitize(x[:, 0], [-1, 0, 1]), np.digitize(x[:, 1], [-0.5, 0.5])])
    table = pd.DataFrame(x).add_prefix("x").assign(site=np.array(list("abcd"))[site])
    ranks = np.searchsorted(np.quantile(latent, SHARES_BELOW), latent)
    return table.assign(grade=pd.Categorical.from_codes(ranks, LEVELS, ordered=True))


def from_compare(name):
    return lambda rows: ok.compare(rows, models=[name], n_jobs=1, notify=ignore).best_model


def from_fit(name):
    return lambda rows: fit_table(rows, model=name, n_jobs=1, notify=ignore).model


def plain_auto(rows):
    return ok.AutoOrdinal(n_jobs=1).fit(rows.drop(columns="grade"), rows["grade"])


#: How each model is made, and whether its table has ties.
CASES = {
    "fit-pom": (from_fit("pom"), False),
    "fit-pom-ties": (from_fit("pom"), True),
    "compare-pom": (from_compare("pom"), False),
    "fit-boosting": (from_fit("boosting"), False),
    "auto": (plain_auto, False),
}


def one_run(make, ties, n_rows, seed):
    """Return the recall at `RECALL` and the flagged share at `BUDGET`, on fresh rows."""
    table = graded_table(n_rows + N_FRESH, seed, ties=ties)
    model, fresh = make(table[:n_rows]), table[n_rows:]
    common = {"target": "grade", "flag": "severe", "notify": ignore}
    return (
        predict_table(model, fresh, recall=RECALL, **common).scores["flag_recall"],
        predict_table(model, fresh, budget=BUDGET, **common).scores["flag_share"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"Some of {', '.join(CASES)}. The default is all.")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--quick", action="store_true", help="Three runs of each.")
    options = parser.parse_args()
    seeds = range(3 if options.quick else options.runs)
    print(f"| Model | Runs | Recall, for {RECALL} | sd | Flagged share, for {BUDGET} | sd |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in options.cases or CASES:
        runs = np.array([one_run(*CASES[name], options.rows, seed) for seed in seeds])
        figures = np.column_stack([runs.mean(axis=0), runs.std(axis=0, ddof=1)]).ravel()
        cells = [name, str(len(runs)), *(f"{figure:.3f}" for figure in figures)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
