"""Test errors of AutoOrdinal and its tree members, beside four peers. Not a timing.

By default it runs partitions 0 to 4 of the 16 datasets. The peers are untuned.
"""

import argparse
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.model_selection import GroupKFold, KFold

import ordinalkit as ok

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
OURS = "auto", "boosting", "forest"
PEERS = "random forest", "HistGradientBoosting", "ogboost", "skordinal POM"
#: Each table's target, and its columns of weights, of groups, and of categories coded as numbers.
TABLES = {
    "winequality-white": ("response", None, None, []),
    "abalone_ord": ("response", None, None, []),
    "californiahousing": ("response", None, None, []),
    "soup-sureness": ("SURENESS", None, "RESP", ["PRODID"]),
    "schools-stratified": ("grade", "pw", "dnum", []),
    "lecture-ratings": ("rating", None, None, ["student", "lecturer", "dept"]),
}
WORDS = {"low": 0, "fair": 1, "good": 2, "high": 3}
_TEST_ROWS = 4000  # a table's folds are run until this many rows have been tested


def partitions(numbers, quick):
    """Yield each dataset's name, the partition's number, its rows, and how to fit and score."""
    for folder in sorted((DATA / "partitions").iterdir(), key=lambda path: path.name.lower()):
        for number in numbers:
            train, test = (
                np.loadtxt(folder / "matlab" / f"{part}_{folder.name}.{number}")
                for part in ("train", "test")
            )
            if not quick or len(train) < 100:
                rows = (
                    train[:, :-1],
                    train[:, -1].astype(int),
                    test[:, :-1],
                    test[:, -1].astype(int),
                )
                yield folder.name.split("-5")[0], number, rows, {}, None


def tables(quick):
    """Yield the same for folds of whole tables, with their categories, weights and groups."""
    for name, (target, weight, group, coded) in TABLES.items():
        X = pd.read_csv(DATA / "tables" / f"{name}.csv").astype(dict.fromkeys(coded, "category"))
        y = X.pop(target).map(lambda label: WORDS.get(label, label)).to_numpy(int)
        named = {"sample_weight": weight, "groups": group}
        extra = {key: X.pop(column).to_numpy() for key, column in named.items() if column}
        folds = (GroupKFold if group else KFold)(5, shuffle=True, random_state=0)
        for number, (train, test) in enumerate(folds.split(X, y, extra.get("groups"))):
            if number * len(test) < _TEST_ROWS and not (quick and len(X) > 1000):
                rows = X.iloc[train], y[train], X.iloc[test], y[test]
                arguments = {key: values[train] for key, values in extra.items()}
                yield (
                    name,
                    number,
                    rows,
                    arguments,
                    extra["sample_weight"][test] if weight else None,
                )


def predictions(name, X, ranks, X_test, arguments):
    """Yield models' names, with their P(y ≤ k) or, if they have none, their ranks."""
    weights = arguments.get("sample_weight")
    if name == "ours":
        auto = ok.AutoOrdinal().fit(X, ranks, **arguments)
        yield "auto", auto.predict_cumulative(X_test)
        # With no groups and few categories, these are the two models as they are fitted alone.
        for member in OURS[1:]:
            pool = auto
            if member not in auto.members_:
                pool = ok.AutoOrdinal(members=[member]).fit(X, ranks, **arguments)
            yield member, pool.members_[member].predict_cumulative(X_test)
        return
    X, X_test = _numbers(X, X_test)
    if name == "HistGradientBoosting":
        # Its default of 20 rows a leaf allows no split on the smallest datasets.
        model = HistGradientBoostingRegressor(
            min_samples_leaf=min(max(len(X) // 40, 2), 20), random_state=0
        )
        model.fit(X, ranks, weights)
        yield name, np.clip(np.round(model.predict(X_test)), 0, ranks.max()).astype(int)
    elif name == "random forest":
        model = RandomForestClassifier(300, random_state=0).fit(X, ranks, weights)
        yield name, np.cumsum(model.predict_proba(X_test), axis=1)[:, :-1]
    else:  # these two take no weights, and decide by their own rules
        from ogboost import GradientBoostingOrdinal
        from skordinal.classifiers import POM

        model = GradientBoostingOrdinal(random_state=0) if name == "ogboost" else POM(alpha=1)
        model.fit(X, ranks)
        yield name, (np.cumsum(model.predict_proba(X_test), axis=1)[:, :-1], model.predict(X_test))


def _numbers(X, X_test):
    """Prepare columns for the peers. One of very many categories stays as its codes."""
    if isinstance(X, pd.DataFrame):
        many = {name: int for name in X.select_dtypes("category") if X[name].nunique() > 100}
        X, X_test = X.astype(many), X_test.astype(many)
    prepare = ok.PrepareColumns(keep_names=False).fit(X)
    return prepare.transform(X), prepare.transform(X_test)


def errors(output, levels, y, weights):
    """Return the MAE and the RPS, on the whole scale of the training and the test labels."""
    if not isinstance(output, tuple):
        output = (None, output) if output.ndim == 1 else (output, np.sum(output < 0.5, axis=1))
    cumulative, ranks = output
    mae = np.average(np.abs(levels[ranks] - y), weights=weights)
    if cumulative is None:
        return mae, np.nan
    cuts = np.arange(min(levels[0], y.min()), max(levels[-1], y.max()))
    padded = np.pad(cumulative, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))
    gaps = padded[:, np.searchsorted(levels, cuts, side="right")] - (y[:, None] <= cuts)
    return mae, np.average(np.sum(gaps**2, axis=1), weights=weights)


def run(problems, sides, folder):
    """Return a row for each dataset, split and model. Those that `folder` has are not run again."""
    records = []
    for dataset, number, (X, y, X_test, y_test), arguments, test_weights in problems:
        levels, ranks = np.unique(y, return_inverse=True)
        for side in sides:
            path = folder and folder / f"{side} {dataset} {number}.json"
            if path and path.exists():
                records += json.loads(path.read_text())
                continue
            with warnings.catch_warnings(action="default" if side == "ours" else "ignore"):
                found = [
                    [dataset, model, *errors(output, levels, y_test, test_weights)]
                    for model, output in predictions(side, X, ranks, X_test, arguments)
                ]
            records += found
            if path:
                path.write_text(json.dumps(found))
    return pd.DataFrame(records, columns=["dataset", "model", "MAE", "RPS"])


def show(results):
    """Print the mean MAE of each model on each dataset, and then the means over the datasets."""
    mae, rps = (
        results.pivot_table(metric, "dataset", "model", sort=False, dropna=False)
        for metric in ("MAE", "RPS")
    )
    has_peers = set(PEERS) <= set(mae)
    if has_peers:
        mae["best peer"] = mae[list(PEERS)].min(axis=1)
    table = pd.concat([mae, pd.DataFrame({"Mean MAE": mae.mean(), "Mean RPS": rps.mean()}).T])
    print(f"| dataset | {' | '.join(table)} |\n| :-- |{' --: |' * table.shape[1]}")
    for name, row in table.iterrows():
        least = f"{row.min():.3f}"
        cells = (f"{value:.3f}".replace("nan", "") for value in row)
        print(f"| {name} | {' | '.join(f'**{c}**' if c == least else c for c in cells)} |")
    if has_peers:
        gain = 1 - mae["auto"].mean() / mae["best peer"].mean()
        print(f"\nauto's mean MAE is {gain:.1%} under that of each dataset's best peer.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first of the five partitions")
    parser.add_argument("--tables", action="store_true", help="run six whole tables instead")
    parser.add_argument("--keep", type=Path, help="a folder to keep results in, and to resume from")
    parser.add_argument("--quick", action="store_true", help="one partition of the smallest data")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    numbers = range(options.first, options.first + (1 if options.quick else 5))
    problems = tables(options.quick) if options.tables else partitions(numbers, options.quick)
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    show(run(problems, ("ours",) if options.ours else ("ours", *PEERS), options.keep))


if __name__ == "__main__":
    main()
