"""Seeded ratings by judges, of items, in panels."""

import numpy as np
import pandas as pd


def ratings(n_judges=30, each=12, judge=1.0, slope=0.0, item=0.0, seed=0):
    """Return rows whose random effects have these standard deviations."""
    rng, n = np.random.default_rng(seed), n_judges * each
    judges, items = np.repeat(np.arange(n_judges), each), rng.integers(0, 8, n)
    x, treated = rng.normal(size=n), rng.integers(0, 2, n)
    latent = 0.8 * x + 0.5 * treated + rng.logistic(size=n) + item * rng.normal(size=8)[items]
    latent += (judge * rng.normal(size=n_judges)[judges]) + slope * rng.normal(size=n)[judges] * x
    return pd.DataFrame(
        {
            "y": 1 + np.digitize(latent, [-1, 0.3, 1.5]),
            "x": x,
            "arm": np.array(["control", "treated"])[treated],
            "judge": [f"J{j:03}" for j in judges],
            "panel": judges // 5,
            "seat": judges % 5,
            "item": items,
        }
    )
