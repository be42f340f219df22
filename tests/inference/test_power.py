import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordinalkit as ok
from ordinalkit.inference.power import arm_shares
from ordinalkit.inference.simulated_trials import likelihood_ratios, rank_sums
from tests.reference import results

SHARES = [0.2, 0.3, 0.5]


def test_the_reference_is_matched():
    case = results("clinical")["sample_size"]
    given = case["control_shares"], case["odds_ratio"]
    assert arm_shares(*given)[1] == pytest.approx(case["treated_shares"], abs=1e-8)
    assert ok.sample_size(*given, 0.9) == pytest.approx(case["total_for_power_0.9"], abs=1e-4)
    # Hmisc has n³ / (n + 1)² for n here, and the case's note allows for that.
    assert ok.power(*given, 600) == pytest.approx(case["power_at_total_600"], abs=2e-3)


@pytest.mark.parametrize("allocation", [0.5, 2 / 3, 0.1])
def test_each_undoes_the_other_and_the_arms_can_swap(allocation):
    design = {"alpha": 0.01, "allocation": allocation, "method": "whitehead"}
    n = ok.sample_size(SHARES, 0.6, 0.85, **design)
    assert ok.power(SHARES, 0.6, n, **design) == pytest.approx(0.85)
    treated = arm_shares(SHARES, 0.6)[1]
    swapped = ok.sample_size(treated, 1 / 0.6, 0.85, **design | {"allocation": 1 - allocation})
    assert swapped == pytest.approx(n)


def test_two_levels_need_what_two_proportions_do():
    control, treated = (arm[1] for arm in arm_shares([0.7, 0.3], 1.3))
    arcsine = 2 * (np.arcsin(treated**0.5) - np.arcsin(control**0.5))
    assert ok.sample_size([0.7, 0.3], 1.3) == pytest.approx(4 * 2.8016**2 / arcsine**2, rel=0.01)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"odds_ratio": 1}, "no effect"),
        ({"odds_ratio": -0.4}, "exponential"),
        ({"odds_ratio": np.inf}, "above 0"),
        ({"shares": [0.2, 0.3, 0.4]}, "sum to 0.9"),
        ({"shares": [20, 30, 50]}, "sum to 100"),
        ({"shares": [1, 0]}, "two or more"),
        ({"shares": [1.2, -0.2]}, "negative"),
        ({"shares": [0.5, np.nan]}, "one for each level"),
        ({"shares": "low"}, "one for each level"),
        ({"power": 90}, "between 0 and 1"),
        ({"power": 0.01}, "chance alone"),
        ({"method": "t"}, "wilcoxon"),
        ({"alpha": 0}, "between 0 and 1"),
        ({"allocation": 2}, "2:1 is 0.667"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        ok.sample_size(**{"shares": SHARES, "odds_ratio": 1.5} | given)


def test_power_needs_rows():
    with pytest.raises(ValueError, match="at least 2"):
        ok.power(SHARES, 1.5, 0.8)


@pytest.mark.filterwarnings("ignore:Separation")
@pytest.mark.parametrize(
    "table",
    [
        [[20, 9, 4, 7], [8, 12, 10, 15]],
        [[15, 0, 0, 0], [9, 4, 0, 2]],
        [[0, 0, 3, 40], [0, 2, 1, 9]],
        [[5, 0], [0, 5]],
    ],
)
def test_a_simulated_trial_has_the_statistics_of_the_real_tests(table):
    arms = [np.repeat(np.arange(len(arm)), arm) for arm in table]
    rows = pd.DataFrame({"y": np.concatenate(arms), "arm": np.repeat([0, 1], np.sum(table, 1))})
    expected = ok.regress("y ~ arm", rows, cluster="none").term_tests()["statistic"].item()
    tables = np.array([table], dtype=float)
    assert likelihood_ratios(tables).item() == pytest.approx(expected, abs=5e-3)
    assert rank_sums(tables).item() == pytest.approx(stats.kruskal(*arms).statistic)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["likelihood-ratio", "wilcoxon"])
@pytest.mark.parametrize(
    ("shares", "odds_ratio"), [([0.9, 0.07, 0.03], 0.2), ([0.97, 0.02, 0.01], 20), (SHARES, 8)]
)
def test_skewed_shares_and_large_effects_get_their_power(shares, odds_ratio, method):
    n = ok.sample_size(shares, odds_ratio, method=method)
    assert ok.power(shares, odds_ratio, n, method=method) == pytest.approx(0.8, abs=0.03)
    random = np.random.default_rng(1)
    arms = [random.multinomial(np.ceil(n / 2), arm, 8000) for arm in arm_shares(shares, odds_ratio)]
    test = rank_sums if method == "wilcoxon" else likelihood_ratios
    found = test(np.stack(arms, axis=1).astype(float)) > stats.chi2.isf(0.05, 1)
    assert found.mean() == pytest.approx(0.8, abs=0.03)
