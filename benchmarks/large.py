"""`auto` as its rows and its texts grow, under a time limit, and `explain` beside SHAP."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy import sparse

import ordinalkit as ok
from benchmarks.auto import _curved
from benchmarks.measure import measure

TIME_LIMIT = 10


def warm_up():
    X, y, _, _ = _curved(2500)
    ok.AutoOrdinal().fit(X, y).predict(X)


def reviews(n_rows, seed=0):
    """Draw texts of 30 words from 20,000 by Zipf's law. A tenth of the words carry the level."""
    effects = np.random.default_rng(0).normal(size=20_000) * (np.arange(20_000) % 10 == 5)
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (20_000, 6))
    words, rng = np.array(["".join(each) for each in letters]), np.random.default_rng(seed)
    shares = 1 / np.arange(10, 20_010)
    drawn = rng.choice(20_000, (n_rows, 30), p=shares / shares.sum())
    y = np.digitize(effects[drawn].sum(axis=1) + rng.normal(size=n_rows), [-1.8, -0.5, 0.5, 1.8])
    return pd.DataFrame({"review": [" ".join(row) for row in words[drawn]]}), y


def bent(n_rows, seed=0):
    """Draw five levels from 20 columns, with products and waves, and with little noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20))
    latent = X[:, :3] @ [1, 0.7, 0.4] + X[:, 3] * X[:, 4] + np.sin(2 * X[:, 5] + X[:, 6] * X[:, 7])
    latent += np.abs(X[:, 8] - X[:, 9]) * (X[:, 10] > 0) + 0.2 * rng.normal(size=n_rows)
    return X, np.digitize(latent, [-1.2, 0, 1, 2.2])


def wide(n_rows, n_columns, density=1.0):
    rng = np.random.default_rng(0)
    if density < 1:
        X = sparse.random_array((n_rows + 1000, n_columns), density=density, rng=rng, format="csr")
    else:
        X = rng.normal(size=(n_rows + 1000, n_columns))
    latent = X @ (rng.normal(size=n_columns) * (np.arange(n_columns) < 20 / density))
    y = np.digitize(latent, np.quantile(latent, [0.2, 0.4, 0.6, 0.8]))
    return X[1000:], y[1000:], X[:1000], y[:1000]


def fit(kind, n_rows):
    draw = bent if kind == "rows" else reviews
    (X, y), (X_test, y_test) = draw(n_rows), draw(20_000, 1)
    return lambda: ok.AutoOrdinal().fit(X, y), lambda auto: np.abs(
        auto.predict(X_test) - y_test
    ).mean()


def growth(kind, n_rows):
    small, large = measure(
        ("large.fit", kind, n_rows // 10), ("large.fit", kind, n_rows), cap=0, quick=True
    )
    print(
        f"| {n_rows:,} {kind} against {n_rows // 10:,} | "
        f"MAE {large.value:.3f} and {small.value:.3f} "
        f"| {large.seconds:.0f} s: {large.seconds / small.seconds:.1f} times "
        f"| {large.megabytes:,.0f} MB: {large.megabytes / small.megabytes:.1f} times |"
    )


def time_limits():
    tables = {
        "Sparse, 1,049 x 9,033": lambda: wide(1049, 9033, 0.003),
        "Sparse, 100,000 x 50,000": lambda: wide(100_000, 50_000, 0.001),
        "Wide, 2,000 x 5,000": lambda: wide(2000, 5000),
        "Wide, 5,000 x 900": lambda: wide(5000, 900),
        "Long, 1,000,000 x 20": lambda: _curved(1_000_000),
        "100,000 texts": lambda: (*reviews(100_000), *reviews(1000, 1)),
    }
    warm_up()
    for name, make in tables.items():
        X, y, X_test, y_test = make()
        started = time.perf_counter()
        auto = ok.AutoOrdinal(time_limit=TIME_LIMIT).fit(X, y)
        seconds, mae = time.perf_counter() - started, np.abs(auto.predict(X_test) - y_test).mean()
        print(f"| {name} | {seconds:.1f} s | MAE {mae:.3f} |", flush=True)


def explanations():
    """Both sides get the same reference rows. SHAP gets the fewest orders that are as exact."""
    import shap

    X, y, rows, _ = _curved(1000)
    X, rows = X[:, :8], rows[:100, :8]
    auto, reference = ok.AutoOrdinal().fit(X, y), X[:32]

    def expected(mixed):
        return auto.predict_proba(mixed) @ np.arange(5)

    exact = shap.ExactExplainer(expected, reference)(rows[:20], silent=True).values
    started = time.process_time()
    found = ok.explain(auto, rows, reference=reference).contributions.to_numpy()[:20]
    ours, error = time.process_time() - started, np.sqrt(np.mean((found - exact) ** 2))
    print(
        f"explain: {ours:.1f} s; errors {error:.4f} (root mean square), "
        f"{np.abs(found - exact).max():.4f} (largest)"
    )
    for n_orders in 1, 2, 4, 8, 16, 32, 64:
        explainer = shap.PermutationExplainer(expected, reference, seed=0)
        explainer(rows[:1], max_evals=17, silent=True)  # which compiles
        started = time.process_time()
        theirs = explainer(rows[:20], max_evals=17 * n_orders, silent=True).values
        seconds, own = 5 * (time.process_time() - started), np.sqrt(np.mean((theirs - exact) ** 2))
        if own <= error:
            break
    print(
        f"SHAP, {n_orders} orders: {seconds:.1f} s; error {own:.4f}; "
        f"{seconds / ours:.1f} times as long"
    )


PARTS = {
    "limits": time_limits,
    "explain": explanations,
    "texts": lambda: growth("texts", 100_000),
    "rows": lambda: growth("rows", 1_000_000),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    with warnings.catch_warnings(action="ignore"):
        for part in parser.parse_args().only:
            PARTS[part]()
