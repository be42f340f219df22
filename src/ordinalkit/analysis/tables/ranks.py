"""Tests of a shift between groups, by their mean ranks.

References
----------
Lumley and Scott (2013), Two-sample rank tests under complex sampling.
"""

import numpy as np
from scipy import special

from ordinalkit.analysis.tables.ratios import Ratios
from ordinalkit.core.types import Floats
from ordinalkit.inference.vcov.covariance import Covariance, JointTest
from ordinalkit.inference.vcov.sandwich import root_of_variance


def ridits(totals: Floats) -> Floats:
    """Return each value's mid-rank as a share, given its total weight."""
    return (np.cumsum(totals) - totals / 2) / totals.sum()


def kruskal_wallis(means: Floats, sizes: Floats, ties: Floats) -> JointTest:
    """Test the groups' mean ridits, for independent rows. `ties` count the rows of each value."""
    variance = ties @ (ridits(ties) - 0.5) ** 2 / (ties.sum() - 1)
    statistic, df = float(sizes @ (means - 0.5) ** 2 / variance), len(means) - 1
    return JointTest("Kruskal-Wallis", statistic, df, np.inf, float(special.chdtrc(df, statistic)))


def equal_means(means: Ratios, df: float) -> JointTest:
    """Test the groups' mean ridits, by their covariance under a design."""
    differences = np.diff(np.eye(len(means.value)), axis=0)
    covariance = Covariance(root_of_variance(means.covariance), df)
    found = covariance.joint_test(differences, differences @ means.value)
    return found._replace(test="design-based Kruskal-Wallis F")
