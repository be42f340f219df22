"""Simulated trials with repeated visits, whose true occupancies and effects are known."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import logistic, norm

from ordinalkit.core.types import Floats

_DRUG, _PER_DAY, _PER_AGE, _PER_LEVEL = -0.4, -0.02, 0.02, 1.6
#: The log odds ratio of the drug at the last visit of `dropout_trial`, given the first visit.
DROPOUT_EFFECT = -1.0


def _cumulative(previous: Floats, drug: Floats, age: Floats, day: int, n_levels: int) -> Floats:
    cuts = _PER_LEVEL * (np.arange(1, n_levels) + 0.5) + np.append(np.zeros(n_levels - 2), 2.5)
    shift = _PER_LEVEL * previous + _DRUG * drug + _PER_DAY * day + _PER_AGE * (age - 60)
    return expit(cuts - shift[:, None])


def markov_trial(n_subjects: int, n_visits: int, n_levels: int, seed: int) -> pd.DataFrame:
    """Return daily levels from day 0. The highest is absorbing, and its later rows are kept."""
    random = np.random.default_rng(seed)
    drug, age = random.integers(0, 2, n_subjects), random.uniform(40, 80, n_subjects)
    levels = [random.integers(1, n_levels, n_subjects)]
    for day in range(1, n_visits):
        below = _cumulative(levels[-1], drug, age, day, n_levels)
        drawn = 1 + np.sum(below < random.random((n_subjects, 1)), axis=1)
        levels.append(np.where(levels[-1] == n_levels, n_levels, drawn))
    return pd.DataFrame(
        {
            "id": np.tile(np.arange(n_subjects), n_visits),
            "arm": np.tile(np.where(drug, "drug", "control"), n_visits),
            "age": np.tile(age, n_visits),
            "day": np.repeat(np.arange(n_visits), n_subjects),
            "y": np.concatenate(levels),
        }
    )


def true_occupancy(n_visits: int, n_levels: int) -> Floats:
    """Return that of `markov_trial`, of shape (arms, later visits, levels)."""
    ages, found = 40 + 40 * (np.arange(400) + 0.5) / 400, []
    for drug in 0, 1:
        shares = np.tile(np.append(np.full(n_levels - 1, 1 / (n_levels - 1)), 0), (len(ages), 1))
        for day in range(1, n_visits):
            after = np.zeros_like(shares)
            after[:, -1] = shares[:, -1]
            for level in range(1, n_levels):
                below = _cumulative(np.full(len(ages), level), np.array(drug), ages, day, n_levels)
                after += shares[:, [level - 1]] * np.diff(below, prepend=0, append=1)
            found.append((shares := after).mean(axis=0))
    return np.reshape(found, (2, n_visits - 1, n_levels))


def dropout_trial(n_subjects: int, seed: int) -> pd.DataFrame:
    """Return three visits side by side. About 30% lack the last, at random given the second.

    Those who do well on the drug, and those who do badly without it, are likelier to leave. The
    last visit follows a proportional odds model in the arm and the first visit.
    """
    random = np.random.default_rng(seed)
    drug, first = random.integers(0, 2, n_subjects), random.integers(1, 5, n_subjects)
    shared, own = random.standard_normal((2, n_subjects))
    last = (
        0.5 * first + DROPOUT_EFFECT * drug + logistic.ppf(norm.cdf(0.7 * shared + 0.71414 * own))
    )
    middle = 1 + np.digitize(0.3 * first - 0.3 * drug + shared, [-0.6, 0.2, 1.0, 1.8])
    leaves = random.random(n_subjects) < expit(-1.1 + 0.8 * (middle - 3) * (1 - 2 * drug))
    return pd.DataFrame(
        {
            "arm": np.where(drug, "drug", "control"),
            "first": first,
            "middle": middle,
            "last": np.where(leaves, np.nan, 1 + np.digitize(last, [-1.0, 0.2, 1.3, 2.5])),
        }
    )


def in_long_form(wide: pd.DataFrame) -> pd.DataFrame:
    """Stack the two later visits of `dropout_trial`. A missed one has no row."""
    long = wide.reset_index(names="id").melt(["id", "arm", "first"], value_name="y").dropna()
    return long.assign(week=long.pop("variable").map({"middle": 3, "last": 6}))
