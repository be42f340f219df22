"""Benchmark data and outside programs' results, from the folder `shared` beside the checkout.

Anything that needs the folder skips where it is absent or, if ORDINALKIT_REQUIRE_SHARED is set,
fails.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
MELANOMA = "melanoma-5classes-abcd-100"
REASON = "needs the benchmark data and reference results in ../shared"
REQUIRED = bool(os.environ.get("ORDINALKIT_REQUIRE_SHARED"))


def shared(relative):
    if not (SHARED / relative).exists():
        (pytest.fail if REQUIRED else pytest.skip)(f"{REASON}: {relative}")
    return SHARED / relative


def results(name):
    """Return the content of reference/NAME.json."""
    return json.loads(shared(f"reference/{name}.json").read_text())


def cases(name, *algorithms):
    """Return the cases of a reference file, for `pytest.mark.parametrize`."""
    if not (SHARED / f"reference/{name}.json").exists() and not REQUIRED:
        return [pytest.param(None, marks=pytest.mark.skip(reason=REASON))]
    return [
        pytest.param(case, id=f"{case.get('algorithm', name)}-{case['dataset']}-{i}")
        for i, case in enumerate(results(name))
        if not algorithms or case["algorithm"] in algorithms
    ]


def partition(dataset, number=0, standardize=True):
    """Return X_train, y_train, X_test, y_test, standardized as the references were."""
    folder = shared(f"data/partitions/{dataset}/matlab")
    train, test = (np.loadtxt(folder / f"{part}_{dataset}.{number}") for part in ("train", "test"))
    X, X_test = train[:, :-1], test[:, :-1]
    if standardize:
        varying = np.ptp(X, axis=0) > 0
        X, X_test = X[:, varying], X_test[:, varying]
        mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
        X, X_test = (X - mean) / deviation, (X_test - mean) / deviation
    return X, train[:, -1].astype(int), X_test, test[:, -1].astype(int)
