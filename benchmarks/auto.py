"""The time of AutoOrdinal and OrdinalBoosting, beside a forest, LightGBM and ogboost."""

import argparse

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict

import ordinalkit as ok
from benchmarks.measure import measure
from benchmarks.pooling import partitions

#: What the boosters share: the number and the size of their trees.
N_TREES, N_LEAVES, LEAF_ROWS = 100, 8, 20
_TEST_ROWS = 10_000


def warm_up():
    X, y, _, _ = _curved(200)
    ok.AutoOrdinal().fit(X, y).predict(X)


def _curved(n_rows):
    """Draw five levels from 20 columns, with slopes, a product, a wave and a step."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_TEST_ROWS + n_rows, 20))
    latent = X[:, :5] @ [1, 0.8, 0.6, 0.4, 0.2] + X[:, 5] * X[:, 6] + np.sin(2 * X[:, 7])
    y = np.digitize(latent + (X[:, 8] > 0.5) + 0.7 * rng.normal(size=len(X)), [-1.5, -0.2, 0.8, 2])
    return X[_TEST_ROWS:], y[_TEST_ROWS:], X[:_TEST_ROWS], y[:_TEST_ROWS]


def _error(X, y):
    return lambda model: np.abs(np.clip(np.round(model.predict(X)), 0, 4) - y).mean()


def on_partitions(side, n_partitions, quick):
    problems = [rows for _, _, rows, _, _ in partitions(range(n_partitions), quick)]

    def fit():
        return [ok.AutoOrdinal().fit(X, y) for X, y, _, _ in problems]

    def judge(models):
        pairs = zip(models, problems, strict=True)
        return np.mean([np.abs(model.predict(X) - y).mean() for model, (_, _, X, y) in pairs])

    def five_folds():
        forest, folds = (
            RandomForestClassifier(random_state=0),
            KFold(5, shuffle=True, random_state=0),
        )
        return [
            np.abs(cross_val_predict(forest, X, y, cv=folds) - y).mean() for X, y, _, _ in problems
        ]

    return (five_folds, np.mean) if side == "peer" else (fit, judge)


def boosting(library, n_rows, *_):
    X, y, X_test, y_test = _curved(n_rows)
    if library == "LightGBM":
        from lightgbm import LGBMRegressor

        model = LGBMRegressor(
            n_estimators=N_TREES,
            num_leaves=N_LEAVES,
            min_child_samples=LEAF_ROWS,
            n_jobs=1,
            verbose=-1,
        )
    elif library == "ogboost":
        from ogboost import GradientBoostingOrdinal

        model = GradientBoostingOrdinal(n_estimators=N_TREES)  # its trees have the depth 3
    else:
        model = ok.OrdinalBoosting(
            n_estimators=N_TREES,
            max_leaf_nodes=N_LEAVES,
            min_samples_leaf=LEAF_ROWS,
            max_features=1.0,
            early_stopping=False,
            random_state=0,
        )
    return lambda: model.fit(X, y), _error(X_test, y_test)


def _row(figure, ours, other, target):
    sizes = ours.seconds, other.seconds
    bound = "more than " if other.capped else ""
    results = " / ".join("stopped" if s.capped else f"{s.value:.3f}" for s in (ours, other))
    cells = (
        f"{sizes[0]:.3g}",
        f"{bound}{sizes[1]:.3g}",
        f"{sizes[0] / sizes[1]:.3g}",
        target,
        results,
    )
    print(f"| {figure}, seconds | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="fit or boosting; by default both")
    parser.add_argument("--partitions", type=int, default=5, help="how many of each dataset")
    parser.add_argument("--quick", action="store_true", help="small tables, to see that it runs")
    options = parser.parse_args()
    parts, quick = options.parts or ["fit", "boosting"], options.quick
    n_rows = 1000 if quick else 100_000
    print("| Figure | Ours | Beside | Ratio | Target | MAE of each |\n|---|--:|--:|--:|--:|--:|")
    if "fit" in parts:
        sizes = 1 if quick else options.partitions, quick
        requests = [("auto.on_partitions", side, *sizes) for side in ("ours", "peer")]
        sides = measure(*requests, cap=3600, quick=True)
        _row("auto's fits on the 16 datasets, beside the forest's five folds", *sides, "5")
    if "boosting" in parts:
        peers = [("auto.boosting", name, n_rows, "peer") for name in ("LightGBM", "ogboost")]
        ours, *others = measure(("auto.boosting", "ours", n_rows), *peers, cap=60, quick=quick)
        for (_, name, *_), other, target in zip(peers, others, ("2", "0.1"), strict=True):
            _row(f"boosting on {n_rows:,} x 20, beside {name}", ours, other, target)


if __name__ == "__main__":
    main()
