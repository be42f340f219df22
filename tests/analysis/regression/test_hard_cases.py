"""Fits on which the usual figures would mislead."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from tests.ratings import survey

ROWS = survey(300)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("thresholds_meet", [False, True])
def test_a_designs_joint_tests_hold_their_level(thresholds_meet):
    random, rejected = np.random.default_rng(0), []
    for _ in range(60):
        rows = pd.DataFrame(
            {"a": random.choice([*"abcdefghijklmnop"], 600), "g": np.arange(600) % 30}
        )
        if thresholds_meet:  # a rare middle level, which some categories lack
            rows["a"] = np.where(rows.index < 40, "rare", "usual")
            rows["y"] = random.choice(3, 600, p=[0.48, 0.03, 0.49])
            test = ok.regress("y ~ a", rows, cluster="g").proportional_odds_test()
            rejected.append(test.statistic.item() > 1e3)
        else:
            rows["y"] = random.integers(0, 4, 600)
            rejected.append(
                ok.regress("y ~ a", rows, cluster="g").term_tests().p_value.item() < 0.05
            )
    assert np.mean(rejected) <= (0 if thresholds_meet else 0.15)


def test_a_separated_term_has_no_wald_test():
    rows = ROWS.assign(flag=(ROWS.y == "high") & (ROWS.day == 1))
    with pytest.warns(UserWarning, match="flag"):
        tests = ok.regress("y ~ flag + age", rows, cluster="clinic").term_tests()
    assert tests.p_value.isna().to_dict() == {"flag": True, "age": False}


def test_the_test_of_scale_does_not_depend_on_a_columns_origin():
    rows = ROWS.assign(year=ROWS.day + 2020)
    by_year, by_day = (ok.regress(f"y ~ age + {x}", rows).scale_test() for x in ("year", "day"))
    assert by_year.statistic["year"] == pytest.approx(by_day.statistic["day"], abs=1e-5)


def test_a_year_in_the_scale_is_centred():
    rows = ROWS.assign(year=ROWS.day + 2020)
    fit, centred = (ok.regress("y ~ age", rows, scale=term) for term in ("year", "center(year)"))
    assert fit.log_likelihood == pytest.approx(centred.log_likelihood)
    assert "The scale is 1 with year at 202" in " ".join(fit.summary().notes)


def test_a_column_named_like_a_category_keeps_its_own_coefficient():
    rows = ROWS.rename(columns={"age": "sex=male"})
    table = ok.regress("y ~ sex + `sex=male`", rows).coefficients
    assert table.index.is_unique
    assert (
        table.estimate.tolist() == ok.regress("y ~ sex + age", ROWS).coefficients.estimate.tolist()
    )
