"""Small versions of the simulations in benchmarks/honesty_inference.py."""

import pytest

from benchmarks import honesty_inference

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", [c for c in honesty_inference.CASES if "100 groups" not in c])
def test_intervals_cover(case):
    n_runs = 25 if "imputed" in case else 60
    found = honesty_inference.table(n_runs, [case], n_jobs=1)
    assert found.Covers.min() >= 0.95 - 3 * (0.95 * 0.05 / n_runs) ** 0.5
    if "imputed" in case:
        assert found.Bias.abs().max() < 0.12
