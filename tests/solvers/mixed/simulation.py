"""Small seeded mixed models, for the solver's tests."""

import numpy as np

from ordinalkit.core.links import LINKS
from ordinalkit.solvers.mixed.fixed_part import FixedPart
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood
from ordinalkit.solvers.mixed.terms import GroupEffects, RandomPart

CUTS = np.array([-1.0, 0.0, 1.2])


def numbered(labels):
    return np.unique(labels, return_inverse=True)[1]


def terms_of(kind, rng, n, n_groups):
    a, b = numbered(rng.integers(0, n_groups, n)), numbered(rng.integers(0, 6, n))
    one, x = np.ones((n, 1)), rng.normal(size=(n, 2))
    return {
        "intercept": [GroupEffects(a, one)],
        "slope": [GroupEffects(a, np.c_[one, x[:, 0] + 1])],
        "slopes": [GroupEffects(a, np.c_[one, x + 1])],
        "independent": [GroupEffects(a, one), GroupEffects(a, x[:, :1])],
        "nested": [
            GroupEffects(a, one),
            GroupEffects(numbered(a * 6 + b), one),
            GroupEffects(a // 3, one),
        ],
        "crossed": [
            GroupEffects(b, np.c_[one, x[:, 0]]),
            GroupEffects(a, one),
            GroupEffects(numbered(a * 6 + b), one),
        ],
    }[kind]


def simulate(kind, *, n=150, n_groups=12, link="logit", spread=0.8, points=1, seed=0, **extras):
    """Return a likelihood. Each extra of `FixedPart` that is True gets random values."""
    rng = np.random.default_rng(seed)
    terms, X = terms_of(kind, rng, n, n_groups), rng.normal(size=(n, 2))
    latent = X @ [1.0, -0.5] + LINKS[link].quantile(rng.random(n))
    for groups, columns in terms:
        latent += spread * (rng.normal(size=(n, columns.shape[1]))[groups] * columns).sum(axis=1)
    made = {
        "weights": rng.integers(1, 4, n).astype(float),
        "scale": rng.normal(size=(n, 2)),
        "nonproportional": rng.uniform(-1, 1, (n, 2)),
        "offset": rng.normal(size=n) / 3,
        "structure": np.c_[np.ones(3), np.arange(3)],
    }
    options = {"weights": np.ones(n), "structure": np.eye(3)} | {key: made[key] for key in extras}
    fixed = FixedPart(X, np.digitize(latent, CUTS), link=link, **options)
    return MixedLikelihood(fixed, RandomPart(terms), points)
