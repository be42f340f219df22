"""Small seeded problems for tests."""

import numpy as np


def graded(n_rows=90, n_features=3, n_classes=3, noise=0.3, seed=0):
    """Return rows whose labels 0, 1, ... cut a noisy linear score into equal classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    score = X @ np.linspace(1, 0.3, n_features) + noise * rng.normal(size=n_rows)
    return X, np.argsort(np.argsort(score)) * n_classes // n_rows
