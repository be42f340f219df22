"""Monotonic effects: the steps between the categories of an ``mo()`` term all rise, or all fall.

The estimates are the likelihood's best under that constraint. The errors stay those of the free
steps, since steps that are level in this sample are not known to be level.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from ordinalkit.analysis.regression.analysis import Predictors
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.record import FitRecord

_MOST_ROUNDS = 10
_MOST_TRIED_TERMS = 3  # past which each term takes the direction of its mean effect


def in_order(
    free: FitRecord, predictors: Predictors, fit: Callable[[Predictors], FitRecord]
) -> FitRecord:
    """Return the fit under the constraint, given the `free` one and a way to `fit` others."""
    terms = [
        np.array([predictors.columns.index(name) for name in names])
        for names in predictors.monotone
        if names[0] in predictors.columns
    ]
    if not terms:
        return free
    columns, sizes = np.concatenate(terms), [len(term) for term in terms]
    places = free.places(columns)
    # A step's column is 1 from its category upwards, so the categories' effects are running sums.
    owners = np.repeat(np.arange(len(terms)), sizes)
    sums = np.tril(owners[:, None] == owners).astype(float)
    steps = np.linalg.solve(sums, free.estimates[places])
    if all(np.ptp(np.sign(steps[owners == term])) < 2 for term in range(len(terms))):
        return free

    directions = list(product((1.0, -1.0), repeat=len(terms)))
    if len(terms) > _MOST_TRIED_TERMS:
        directions = [tuple(np.sign(np.bincount(owners, free.estimates[places]) + 1e-300))]
    root = np.linalg.solve(sums, free.checked_covariance().root[places])
    found = []
    for signs in (np.array(each)[owners] for each in directions):
        moving = _nearest_ordered(steps * signs, root * signs[:, None]) > 0
        for _ in range(_MOST_ROUNDS):
            tied = fit(_with_steps(predictors, columns, sums, moving))
            position = np.where(moving, tied.estimates[places], 0)
            if not (wrong := position * signs < 0).any():
                break
            moving &= ~wrong
        estimates = tied.estimates.copy()
        estimates[places] = sums @ position
        found.append(replace(free, estimates=estimates, log_likelihood=tied.log_likelihood))
    return max(found, key=lambda each: each.log_likelihood)


def _nearest_ordered(steps: Floats, root: Floats) -> Floats:
    """Return the steps of 0 or more that are best, were the log-likelihood quadratic."""
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(root @ root.T)
    whitening = (vectors / np.sqrt(np.maximum(values, 1e-12))).T
    return np.asarray(nnls(whitening, whitening @ steps)[0])


def _with_steps(predictors: Predictors, columns: Ints, sums: Floats, moving: Array) -> Predictors:
    """Put the steps in place of the categories. A level step's column is 0, and so left out."""
    X = predictors.rows.X.copy()
    X[:, columns] = X[:, columns] @ (sums * moving)
    return replace(predictors, rows=predictors.rows._replace(X=X), monotone=())
