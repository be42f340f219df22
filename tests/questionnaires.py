"""Simulated answers to items, and simulated ratings."""

import numpy as np
import pandas as pd

SLOPES = np.array([1.8, 1.2, 2.2, 1.5, 1.0, 1.6])
CUTS = np.array([-1.4, -0.5, 0.4, 1.3])


def answers(rng, trait, slopes=SLOPES, *, blanks=0.0, shifts=0.0, stem="q"):
    """Return answers from 1 to 5 by the graded response model. `shifts` raise the latent ones."""
    slopes = np.asarray(slopes)
    noise = rng.logistic(size=(len(trait), len(slopes))) / slopes
    latent = trait[:, None] + noise + np.linspace(-0.4, 0.4, len(slopes)) + shifts
    values = np.where(rng.random(latent.shape) < blanks, np.nan, np.digitize(latent, CUTS) + 1)
    return pd.DataFrame(values, columns=[f"{stem}{j + 1}" for j in range(len(slopes))])


def questionnaire(n_rows=400, seed=0, **settings):
    rng = np.random.default_rng(seed)
    return answers(rng, rng.normal(size=n_rows), **settings)


def wide_ratings(rng, n_cases, severities=(0.2, -0.2, 0, 0.1), noise=0.6, blanks=0.0):
    """Return a column of ratings from 1 to 5 for each rater."""
    errors = rng.normal(size=(n_cases, len(severities))) * noise
    values = np.digitize(rng.normal(size=(n_cases, 1)) - severities + errors, CUTS) + 1.0
    values[rng.random(values.shape) < blanks] = np.nan
    return pd.DataFrame(values, columns=[f"r{j + 1}" for j in range(len(severities))])


def crowd(rng, n_cases, n_raters, per_case=3):
    """Return a long table of ratings, the true levels, and the raters' severity and noise."""
    severity, noise = rng.normal(0, 0.5, n_raters), np.exp(rng.normal(np.log(0.5), 0.6, n_raters))
    steps = rng.integers(1, n_raters // per_case + 1, (n_cases, per_case))
    raters = (rng.integers(n_raters, size=(n_cases, 1)) + steps.cumsum(axis=1)) % n_raters
    trait = rng.normal(size=n_cases)
    latent = trait[:, None] - severity[raters] + noise[raters] * rng.normal(size=raters.shape)
    columns = {
        "case": np.arange(n_cases).repeat(per_case),
        "rater": raters.ravel(),
        "rating": np.digitize(latent, CUTS).ravel() + 1,
    }
    return pd.DataFrame(columns), np.digitize(trait, CUTS) + 1, severity, noise
