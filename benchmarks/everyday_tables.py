"""Test errors of `auto` on tables of mixed columns, beside CatBoost and LightGBM.

With ``--scaling``, the time and memory of a fit to generated ratings, and to ten times as many.
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd

from benchmarks.mixed_tables import DATA, auto, run

TABLES = (
    "crash-injuries",
    "diamond-clarity",
    "film-ratings",
    "loan-grades",
    "job-lengths",
    "house-quality",
)
#: Columns of numbers that the peers are told are categories.
CODES = "userId", "movieId"


def keeping_rows(X, y, X_test):
    import ordinalkit as ok

    return ok.AutoOrdinal(keep_rows=True).fit(X, y).predict(X_test)


def catboost(X, y, X_test):
    """At its defaults."""
    from catboost import CatBoostRegressor

    categories = _categories(X)
    X, X_test = (
        frame.assign(**{name: frame[name].astype(str).fillna("") for name in categories})
        for frame in (X, X_test)
    )
    model = CatBoostRegressor(cat_features=categories, verbose=0, allow_writing_files=False)
    return model.set_params(thread_count=1).fit(X, y).predict(X_test)


def lightgbm(X, y, X_test):
    """At a rate of 0.05, stopped early on a fifth of the rows."""
    from lightgbm import LGBMRegressor, early_stopping
    from sklearn.model_selection import train_test_split

    both = pd.concat([X, X_test]).astype(dict.fromkeys(_categories(X), "category"))
    X, X_stop, y, y_stop = train_test_split(both[: len(X)], y, test_size=0.2, random_state=0)
    model = LGBMRegressor(n_estimators=3000, learning_rate=0.05, n_jobs=1, verbose=-1)
    model.fit(X, y, eval_set=[(X_stop, y_stop)], callbacks=[early_stopping(50, verbose=False)])
    return model.predict(both[-len(X_test) :])


SIDES = {"auto": auto, "CatBoost": catboost, "LightGBM": lightgbm, "keep_rows": keeping_rows}


def _categories(X):
    return [name for name, column in X.items() if column.dtype.kind == "O" or name in CODES]


def generated_ratings(n_rows):
    """Return ratings by users of 60 rows each, of films of 10, with tastes and drift."""
    rng = np.random.default_rng(0)
    n_users, n_films = n_rows // 60, n_rows // 10
    user, film = rng.integers(n_users, size=n_rows), rng.integers(n_films, size=n_rows)
    ticks, days = rng.random((n_films, 8)) < 0.3, rng.integers(2000, size=n_rows)
    genres = np.array(["|".join(np.array([*"ABCDEFGH"])[own]) or "A" for own in ticks])
    latent = rng.normal(0, 0.6, n_users)[user] + rng.normal(0, 0.5, n_films)[film]
    latent += np.vecdot(rng.normal(0, 0.3, (n_users, 8))[user], ticks[film])
    latent += rng.normal(0, 0.4, n_users)[user] * (days / 1000 - 1) + rng.normal(size=n_rows)
    X = pd.DataFrame({"userId": user, "movieId": film, "genres": genres[film]})
    X["day"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D")
    return X, np.digitize(latent, [-2, -1, 0, 1])


def print_scaling(n_rows):
    """Memory is the peak of what Python and NumPy allocate."""
    import ordinalkit as ok

    costs = []
    for size in n_rows, 10 * n_rows:
        X, y = generated_ratings(size)
        tracemalloc.start()
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            ok.AutoOrdinal().fit(X, y)
        costs.append((time.process_time() - started, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
        print("{:,} ratings: {:.1f} CPU seconds, {:.0f} MB".format(size, *costs[-1]), flush=True)
    print("Ratios: {:.1f} in time, {:.1f} in memory".format(*np.divide(costs[1], costs[0])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES)[:-1])
    parser.add_argument("--tables", nargs="+", default=TABLES, help=f"those in {DATA / 'mixed'}")
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--quick", action="store_true", help="one small table, or fewer ratings")
    options = parser.parse_args()
    if options.scaling or {"auto", "keep_rows"} & set(options.sides):
        X, y = generated_ratings(2000)
        with warnings.catch_warnings(action="ignore"):
            auto(X[["day"]], y, X[["day"]])  # which compiles
    if options.scaling:
        return print_scaling(2_000 if options.quick else 20_000)
    print(f"| MAE (CPU seconds) | {' | '.join(options.sides)} |")
    print("| :-- |" + " --: |" * len(options.sides))
    results = []
    for table in ["job-lengths"] if options.quick else options.tables:
        results.append([run(table, SIDES[side]) for side in options.sides])
        _print_row(table, results[-1])
    return _print_row("Mean", np.mean(results, axis=0))


def _print_row(name, results):
    cells = (f"{error:.4f} ({seconds:.1f})" for error, seconds in results)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
