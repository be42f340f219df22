"""The work that is timed. Each function prepares its data, and returns the work and its judge."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from skordinal import classifiers as skordinal

import ordinalkit as ok

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
MELANOMA = "melanoma-5classes-abcd-100"
GRID = {name: [10.0**power for power in range(-3, 4)] for name in ("C", "gamma")}
PEERS = {
    "SVORIM": partial(skordinal.SVOR, constraints="implicit"),
    "SVOREX": partial(skordinal.SVOR, constraints="explicit"),
    "REDSVM": skordinal.REDSVM,
    "KDLOR": partial(skordinal.KDLOR, u=0.01),
}


def warm_up():
    for n_features in (8, 10):  # the k-d tree is compiled for each number of features
        ok.pcd_projection(*_correlated(6000, n_features))
    X, y = _correlated(3000, 3)
    for model in (
        ok.SVORIM(),
        ok.SVORIM(kernel="linear"),
        ok.KDLOR(),
        ok.POM(),
        ok.NNPOM(max_iter=2),
        ok.ORBoost(n_estimators=2),
        ok.ORBoost(n_estimators=2, base_learner="stump"),
    ):
        ok.OrdinalSearchCV(model, {"class_weight": [None]}, cv=2).fit(X[:100], y[:100])


def _partitions(name):
    """Yield the standardized training and test parts of a dataset."""
    for X, y, X_test, y_test, *_ in ok.datasets.load_partitions(DATA / "partitions" / name):
        scaler = StandardScaler().fit(X)
        yield scaler.transform(X), y, scaler.transform(X_test), y_test


def _california():
    table = pd.read_csv(DATA / "tables" / "californiahousing.csv")
    y = table.pop("response").to_numpy()
    return np.ascontiguousarray(StandardScaler().fit_transform(table)), y


def _correlated(n_rows, n_features):
    """Draw from a proportional odds model whose neighbouring features correlate by 0.95."""
    rng = np.random.default_rng(0)
    lags = np.abs(np.subtract.outer(np.arange(n_features), np.arange(n_features)))
    direction = rng.normal(size=n_features)
    X = rng.normal(size=(n_rows, n_features)) @ np.linalg.cholesky(0.95**lags).T
    latent = 2 * X @ direction / np.std(X @ direction) + rng.logistic(size=n_rows)
    return X, np.digitize(latent, [-2.5, -0.8, 0.8, 2.5])


def _error(X, y):
    return lambda model: ok.metrics.mae(y, model.predict(X))


def _best_error(search):
    return abs(search.best_score_)


def search(side, model, dataset):
    X, y, _, _ = next(_partitions(dataset))
    train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
    options = {"cv": [(train, test)], "refit": False}
    if side == "ours":
        finder = ok.OrdinalSearchCV(getattr(ok, model)(), GRID, **options)
    elif model == "PCDOC":
        # The peer is given z for nothing. The held-out rows keep their labels, to be scored.
        projection = ok.pcd_projection(X[train], y[train])
        y = y.astype(float)
        y[train] = projection.z

        def scoring(regressor, X, y):
            predicted = np.searchsorted(projection.thresholds, regressor.predict(X))
            return -np.abs(projection.order[predicted] - y).mean()

        finder = GridSearchCV(SVR(epsilon=ok.PCDOC().epsilon), GRID, scoring=scoring, **options)
    else:
        finder = GridSearchCV(PEERS[model](), GRID, scoring="neg_mean_absolute_error", **options)
    return lambda: finder.fit(X, y), _best_error


def parallel_search(n_jobs):
    X, y, _, _ = next(_partitions("winequality-red"))
    finder = ok.OrdinalSearchCV(ok.SVORIM(), GRID, cv=5, n_jobs=n_jobs, refit=False)
    return lambda: finder.fit(X, y), _best_error


def pcd(side, copies):
    X, y = _california()
    if copies > 1:
        X, y = np.tile(X, (copies, 1)), np.tile(y, copies)
        X += np.random.default_rng(0).normal(scale=0.05, size=X.shape)

    def by_matrices():
        distances = np.zeros((len(y), 2))
        for level in np.unique(y):
            for column, other in enumerate((level - 1, level + 1)):
                if other in y:
                    distances[y == level, column] = cdist(X[y == level], X[y == other]).min(axis=1)
        return distances

    return (lambda: ok.pcd_projection(X, y).distances) if side == "ours" else by_matrices, np.mean


def large_svorim(side, n_rows, n_components):
    X, X_test, y, y_test = train_test_split(*_california(), train_size=n_rows, random_state=0)
    ours = partial(ok.SVORIM, n_components=n_components, random_state=0)
    model = (ours if side == "ours" else PEERS["SVORIM"])(C=10, gamma=0.125)
    return lambda: model.fit(X, y), _error(X_test, y_test)


def scaling(model, settings, n_rows):
    X, y = _correlated(1_010_000, 10)
    model, held_out = getattr(ok, model)(**settings), slice(1_000_000, None)
    return lambda: model.fit(X[:n_rows], y[:n_rows]), _error(X[held_out], y[held_out])


def pom(side, n_rows):
    X, y = _correlated(n_rows, 50)

    def deviance(model):
        return -np.log(model.predict_proba(X)[np.arange(len(y)), y]).sum()

    return lambda: (ok if side == "ours" else skordinal).POM().fit(X, y), deviance


def _on_melanoma(make, n_partitions):
    parts = list(_partitions(MELANOMA))[:n_partitions]

    def mean_error(models):
        return np.mean([_error(*part[2:])(m) for m, part in zip(models, parts, strict=True)])

    return lambda: [make().fit(*part[:2]) for part in parts], mean_error


def nnpom(side, n_partitions):
    model = (ok if side == "ours" else skordinal).NNPOM
    return _on_melanoma(partial(model, n_hidden=20, max_iter=500, random_state=0), n_partitions)


def orboost(side, base_learner, n_partitions):
    ours, peer = partial(ok.ORBoost, random_state=0), partial(skordinal.ORBoost, loss_form="full")
    model = ours if side == "ours" else peer
    return _on_melanoma(partial(model, n_estimators=200, base_learner=base_learner), n_partitions)


def start(side):
    ours = [Path(sys.executable).with_name("ordinalkit"), "--help"]
    command = ours if side == "ours" else [sys.executable, "-c", "import sklearn"]
    return lambda: subprocess.run(command, capture_output=True, check=True), lambda _: np.nan


def first_fit(model, settings, n_rows):
    """Judge by how much longer a fit takes in a new process with nothing compiled."""
    script = (
        "import time, numpy as np, ordinalkit as ok\n"
        f"X = np.random.default_rng(0).normal(size=({n_rows}, 2))\n"
        "y = np.arange(len(X)) % 3\n"
        f"model, started = ok.{model}(**{settings}), time.perf_counter()\n"
        "model.fit(X, y)\n"
        "print(time.perf_counter() - started)"
    )

    extra_seconds = []

    def twice():
        with tempfile.TemporaryDirectory() as empty:
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": empty}, "text": True}
            command = [sys.executable, "-c", script]
            cold, warm = (float(subprocess.check_output(command, **options)) for _ in range(2))
        extra_seconds.append(cold - warm)

    return twice, lambda _: np.median(extra_seconds)
