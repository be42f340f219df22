"""A simulated trial whose drug starts to work after week 0."""

import numpy as np
import pandas as pd

WEEKS = [0, 1, 3, 6]


def weekly_trial(n_subjects, seed=0):
    """Older subjects drop out sooner."""
    random = np.random.default_rng(seed)
    subjects = pd.DataFrame({"id": np.arange(n_subjects), "own": random.normal(0, 1.2, n_subjects)})
    subjects["arm"] = np.resize(["control", "drug"], n_subjects)
    subjects["age"] = random.normal(50, 10, n_subjects).round(1)
    subjects["last"] = np.where(subjects.age + random.normal(0, 8, n_subjects) > 58, 1, 6)
    rows = subjects.merge(pd.DataFrame({"week": WEEKS}), how="cross").query("week <= last")
    latent = rows.own + 0.04 * (rows.age - 50) - rows.week * np.where(rows.arm == "drug", 0.5, 0.2)
    y = np.digitize(latent + random.logistic(size=len(rows)), [-2.5, -1, 0.5]) + 1
    return rows[["id", "arm", "age", "week"]].assign(y=y).reset_index(drop=True)
