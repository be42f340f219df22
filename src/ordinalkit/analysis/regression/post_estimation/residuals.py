"""Surrogate residuals (Liu and Zhang, 2018), and the fitted distributions that they come from."""

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints


def fitted_distributions(analysis: Analysis, state: FittedState, rows: Ints) -> Distributions:
    """Predict some rows of the fit over its own levels, on average over any groups."""
    return state.distributions(analysis.sample.X.iloc[rows], "average", analysis.fit)


def surrogate_residuals(
    analysis: Analysis, state: FittedState, rows: Ints, random: np.random.Generator
) -> Floats:
    """Draw from the link's distribution, within the part that gives each row's level."""
    probabilities = fitted_distributions(analysis, state, rows).probabilities()
    own = np.arange(len(rows)), analysis.sample.ranks[rows]
    share = probabilities.cumsum(axis=1)[own] - random.random(len(rows)) * probabilities[own]
    return LINKS[analysis.fit.layout.link].quantile(np.clip(share, 1e-15, 1 - 1e-15))
