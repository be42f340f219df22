"""Seeded simulations of `auto`'s intervals, and of the cuts that `compare` tunes for qwk."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import ordinalkit as ok

COVERAGE, LEAST_COVERAGE, MOST_QWK_GAP = 0.9, 0.88, 0.01
FIFTHS = [-0.84, -0.25, 0.25, 0.84]
#: Cuts of a standard normal value that leave 4%, 16%, 55%, 18% and 7% of the rows at the levels.
UNEVEN = [-1.75, -0.84, 0.67, 1.48]

#: The groups, the rows of each, and the deviation of the groups' own effects.
SMALL_TABLES = {
    "20 groups of 10 rows": (20, 10, 1.0),
    "20 groups of 10 rows, that differ more": (20, 10, 1.5),
    "40 groups of 6 rows": (40, 6, 1.0),
    "40 rows": (40, 1, 0.5),
}
#: The rows, and the deviation of the noise.
QWK_TABLES = {"weak signal": (1000, 4.0), "strong signal": (500, 0.7)}


def draw(rng, n_groups, size, spread, cuts=FIFTHS):
    """Return rows with three features of their group and three of their own, and their groups."""
    groups = np.repeat(np.arange(n_groups), size)
    X = np.hstack([rng.normal(size=(n_groups, 3))[groups], rng.normal(size=(len(groups), 3))])
    noise = spread * rng.normal(size=n_groups)[groups] + 0.5 * rng.normal(size=len(groups))
    latent = (X[:, 0] + 0.7 * X[:, -1] + noise) / np.sqrt(1.74 + spread**2)
    return X, np.digitize(latent, cuts), groups


def judged(ends, y):
    """Return the share of labels inside their intervals, and the mean number of levels."""
    return np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])), np.mean(ends[:, 1] - ends[:, 0] + 1)


def small_table_intervals(n_groups, size, spread, seeds, **settings):
    """Return each seed's coverage and width, on 2,000 rows of new groups."""
    found = []
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        X, y, groups = draw(rng, n_groups, size, spread)
        auto = ok.AutoOrdinal(**settings).fit(X, y, groups=groups if size > 1 else None)
        X_new, y_new, _ = draw(rng, 2000, 1, spread)
        found.append(judged(auto.predict_interval(X_new, COVERAGE), y_new))
    return np.array(found)


def rare_level_intervals(seeds, **settings):
    """Return each seed's coverage and width on a level of 4%: as usual, and with `by_level`."""
    found = []
    for seed in seeds:
        rng = np.random.default_rng([seed, 2])
        auto = ok.AutoOrdinal(**settings).fit(*draw(rng, 1000, 1, 1.5, UNEVEN)[:2])
        X_new, y_new, _ = draw(rng, 10_000, 1, 1.5, UNEVEN)
        X_rare = X_new[y_new == 0]
        ends = (auto.predict_interval(X_rare, COVERAGE, by_level=each) for each in (False, True))
        found.append([judged(each, 0) for each in ends])
    return np.array(found).swapaxes(0, 1)


def qwk(y, predicted):
    return ok.metrics.weighted_kappa(y, predicted, weights="quadratic", order=range(5))


def tuned_by_hand(X, y, X_new):
    """Cut POM's mean level where a Nelder-Mead search on inner folds finds best."""
    folds, levels = StratifiedKFold(5, shuffle=True, random_state=0), np.unique(y)
    means = cross_val_predict(ok.POM(), X, y, cv=folds, method="predict_proba") @ levels
    start = np.quantile(means, np.cumsum(np.bincount(y, minlength=5))[:-1] / len(y))
    best = minimize(
        lambda cuts: -qwk(y, np.digitize(means, np.sort(cuts))), start, method="Nelder-Mead"
    )
    return np.digitize(ok.POM().fit(X, y).predict_proba(X_new) @ levels, np.sort(best.x))


def compare_for_qwk(n_rows, spread, seeds, folds=5):
    """Return each seed's qwk for POM on the same outer folds: rounded, by hand, and `compare`'s."""
    found = []
    for seed in seeds:
        X, y, _ = draw(np.random.default_rng([seed, 3]), n_rows, 1, spread, UNEVEN)
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        comparison = ok.compare(table, "y", models=["pom"], metric="qwk", folds=folds, n_jobs=1)
        scores = []
        for _, fold in comparison.predictions.groupby("split"):
            test = np.isin(np.arange(n_rows), fold.index)
            means = ok.POM().fit(X[~test], y[~test]).predict_proba(X[test]) @ np.unique(y[~test])
            by_hand = tuned_by_hand(X[~test], y[~test], X[test])
            ways = np.round(means).astype(int), by_hand, fold["pom"].to_numpy()
            scores.append([qwk(y[test], predicted) for predicted in ways])
        found.append(np.mean(scores, axis=0))
    return np.array(found)


def interval_table(n_seeds):
    """Return the coverage of `auto`'s 90% intervals in each case."""
    seeds = range(n_seeds)
    cases = {name: small_table_intervals(*each, seeds) for name, each in SMALL_TABLES.items()}
    usual, by_level = rare_level_intervals(seeds[: max(n_seeds // 2, 1)])
    cases |= {"A level of 4%, of 1,000 rows": usual, "The same, with by_level": by_level}
    rows = [
        {
            "case": name,
            "coverage": found[:, 0].mean(),
            "std_error": found[:, 0].std() / np.sqrt(len(found)),
            "width": found[:, 1].mean(),
            "met": None if found is usual else found[:, 0].mean() >= LEAST_COVERAGE,
        }
        for name, found in cases.items()
    ]
    return pd.DataFrame(rows)


def qwk_table(n_seeds):
    """Return POM's mean qwk under each way of deciding."""
    means = {
        name: compare_for_qwk(*each, range(n_seeds)).mean(axis=0)
        for name, each in QWK_TABLES.items()
    }
    table = pd.DataFrame(means, index=["rounded_mean", "by_hand", "compare"]).T
    return table.assign(met=table["compare"] >= table["by_hand"] - MOST_QWK_GAP).reset_index(
        names="case"
    )
