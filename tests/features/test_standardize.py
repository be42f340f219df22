import numpy as np
import pytest
from scipy.stats import zscore

from ordinalkit.features.standardize import Standardize
from tests.problems import graded


def test_constant_columns_go_and_the_rest_are_scaled_with_n_minus_one():
    X, _ = graded(10)
    wide = np.insert(X, 1, 0.1, axis=1)
    assert Standardize().fit_transform(wide) == pytest.approx(zscore(X, ddof=1))
    scaled = Standardize(per_feature=True).fit_transform(wide)
    assert scaled @ scaled.T == pytest.approx(zscore(X, ddof=1) @ zscore(X, ddof=1).T / 3)
    assert Standardize(standardize=False, per_feature=True).fit_transform(wide) == pytest.approx(
        wide / 2
    )


def test_weights_count_as_repeated_rows():
    X, _ = graded(10)
    weights = np.arange(10) % 4
    repeated = Standardize().fit(np.repeat(X, weights, axis=0)).transform(X)
    assert Standardize().fit(X, sample_weight=weights).transform(X) == pytest.approx(repeated)
