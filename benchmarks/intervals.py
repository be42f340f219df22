"""Coverage and width of 90% intervals over many resplits, beside MAPIE's LAC sets. Not a timing."""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.classification import SplitConformalClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import ordinalkit as ok

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
TABLES = "winequality-white", "abalone_ord", "californiahousing"
MODELS = {
    "POM": lambda: make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1)),
    "forest": lambda: make_pipeline(
        ok.PrepareColumns(), ok.OrdinalForest(n_estimators=40, random_state=0)
    ),
}
COVERAGE, TARGET = 0.9, 0.89
#: The rows that each resplit draws to train, to calibrate and to test.
SIZES = 1500, 500, 2000
HEADER = (
    *("Table", "Model", "Coverage", "Width", "LAC coverage", "LAC span", "Span's coverage"),
    *("Out-of-fold coverage", "Out-of-fold width", "Targets met"),
)


def judged(low, high, y):
    """Return the share of labels inside their runs, and the runs' mean number of levels."""
    return np.mean((low <= y) & (y <= high)), np.mean(np.maximum(high - low + 1, 0))


def resplit(make, X, y, seed):
    """Give both sides one fitted model and the same calibration rows. Also calibrate by folds."""
    rows = np.random.default_rng(seed).permutation(len(y))
    train, calibration, test, _ = np.split(rows, np.cumsum(SIZES))
    # MAPIE needs every class among the training rows.
    train = np.union1d(train, np.unique(y, return_index=True)[1])
    calibration, test = np.setdiff1d(calibration, train), np.setdiff1d(test, train)
    model, X_test = make().fit(X.iloc[train], y[train]), X.iloc[test]

    ours = ok.ConformalOrdinal(FrozenEstimator(model)).fit(X.iloc[calibration], y[calibration])
    peer = SplitConformalClassifier(model, COVERAGE, conformity_score="lac", prefit=True)
    with warnings.catch_warnings(action="ignore"):  # of rare classes that its rows lack
        peer.conformalize(X.iloc[calibration], y[calibration])
        sets = peer.predict_set(X_test)[1][:, :, 0]
    levels = np.arange(sets.shape[1])
    span = np.where(sets, levels, len(levels)).min(axis=1), np.where(sets, levels, -1).max(axis=1)

    both = np.concatenate([train, calibration])
    folded = ok.ConformalOrdinal(make(), random_state=seed).fit(X.iloc[both], y[both])
    return (
        *judged(*ours.predict_interval(X_test, COVERAGE).T, y[test]),
        sets[np.arange(len(test)), y[test]].mean(),
        *judged(*span, y[test])[::-1],
        *judged(*folded.predict_interval(X_test, COVERAGE).T, y[test]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="2 resplits in place of 30")
    n_resplits = 2 if parser.parse_args().quick else 30
    print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
    for table in TABLES:
        X = pd.read_csv(DATA / "tables" / f"{table}.csv", comment="#")
        y = np.unique(X.pop("response"), return_inverse=True)[1]
        for name, make in MODELS.items():
            means = np.mean([resplit(make, X, y, seed) for seed in range(n_resplits)], axis=0)
            met = min(means[0], means[5]) >= TARGET and means[1] <= means[3]
            cells = [table, name, *(f"{mean:.3f}" for mean in means), "yes" if met else "no"]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nTargets: coverage of at least {TARGET}, and a width of at most the LAC span.")


if __name__ == "__main__":
    main()
