"""The default search for svmop and cssvc, beside GridSearchCV over the same model and folds."""

import argparse

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold

import ordinalkit as ok
from benchmarks.measure import measure
from benchmarks.table import HEADER, Row
from benchmarks.workloads import _partitions
from ordinalkit.prediction.selection.catalogue import CATALOGUE


def warm_up():
    X = np.random.default_rng(0).normal(size=(60, 2))
    ok.OrdinalSearchCV(ok.SVORIM(), cv=2).fit(X, np.arange(60) % 3)


def search(side, name, dataset):
    """Return the work, and a function that gives the winner's cross-validated MAE."""
    X, y, _, _ = next(_partitions(dataset))
    kind, entry = ok.OrdinalSearchCV if side == "ours" else GridSearchCV, CATALOGUE[name]
    folds = KFold(5, shuffle=True, random_state=0)
    finder = kind(entry.build(), entry.grid, scoring=ok.metrics.scorer("mae"), cv=folds)
    return lambda: finder.fit(X, y), lambda fitted: -fitted.best_score_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small dataset, and one turn")
    quick = parser.parse_args().quick
    print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
    for dataset in ("newthyroid",) if quick else ("toy", "balance-scale"):
        for name in ("cssvc",) if quick else ("svmop", "cssvc"):
            sides = (("svmop.search", side, name, dataset) for side in ("ours", "peer"))
            row = Row(f"{name} search, {dataset}", "", *measure(*sides, cap=300, quick=quick))
            print(f"| {' | '.join(row.cells())} |", flush=True)


if __name__ == "__main__":
    main()
