"""Time the exact PCD projection beside faiss's flat search and scikit-learn's neighbours.

Each peer finds every row's nearest row in both adjacent classes. All run on one thread.
"""

import argparse
import time
from itertools import pairwise

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import ordinalkit as ok

SIZES = (60_000, 16), (60_000, 50), (30_000, 384)
N_CLASSES = 5


def table(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    latent = X[:, :5].sum(axis=1) + rng.normal(size=n_rows)
    return X, np.digitize(latent, np.quantile(latent, np.arange(1, N_CLASSES) / N_CLASSES))


def by_faiss(rows, queries):
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(rows.astype(np.float32))
    return np.sqrt(index.search(queries.astype(np.float32), 1)[0])


def by_scikit_learn(rows, queries):
    return NearestNeighbors(n_neighbors=1).fit(rows).kneighbors(queries)[0]


def total_distance(search, X, y):
    pairs = pairwise(X[y == level] for level in range(N_CLASSES))
    return sum(search(a, b).sum(dtype=float) + search(b, a).sum(dtype=float) for a, b in pairs)


def timed(work, *arguments):
    """Return the least CPU time of two calls, and their result."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        result = work(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds), result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the rows")
    divisor = 5 if parser.parse_args().quick else 1
    print("| Rows | Features | Ours | Peer | Theirs | Ratio | Relative difference in distance |")
    print("|--:|--:|--:|---|--:|--:|--:|")
    with threadpool_limits(1):
        for n_rows, n_features in SIZES:
            X, y = table(n_rows // divisor, n_features)
            ours, projection = timed(ok.pcd_projection, X, y)
            for name, search in ("faiss", by_faiss), ("scikit-learn", by_scikit_learn):
                theirs, total = timed(total_distance, search, X, y)
                difference = abs(total / projection.distances.sum() - 1)
                print(
                    f"| {len(X):,} | {n_features} | {ours:.2f} s | {name} | {theirs:.2f} s "
                    f"| {ours / theirs:.2f} | {difference:.0e} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
