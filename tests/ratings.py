"""A made-up survey, for the tests of `regress`."""

import numpy as np
import pandas as pd

LEVELS = ["low", "fair", "good", "high"]


def survey(n_rows=400, seed=0):
    """Return rows whose rating depends on the region, the wait, the age and the clinic."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "region": random.choice(["South", "North", "east"], n_rows),
            "sex": random.choice(["male", "female"], n_rows),
            "wait": random.gamma(3, 1, n_rows).round(2) + 0.1,
            "age": random.integers(18, 80, n_rows),
            "day": random.integers(1, 4, n_rows),
            "clinic": random.integers(0, 40, n_rows),
            "w": random.uniform(10, 90, n_rows),
            "n": random.integers(1, 4, n_rows),
        }
    )
    north = rows["region"] == "North"
    latent = north * (1.5 - 0.3 * rows["wait"]) - 0.3 * rows["wait"] + 0.02 * rows["age"]
    latent += 0.4 * random.normal(size=40)[rows["clinic"]] + random.logistic(size=n_rows)
    ranks = np.searchsorted([-1, 0.2, 1.4], latent)
    return rows.assign(y=pd.Categorical.from_codes(ranks, LEVELS, ordered=True))
