"""Every case that R's ordinal, sandwich, survey, emmeans and VGAM were run on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.reference import results, shared

ARGUMENTS = ["link", "family", "thresholds", "scale", "nonproportional"]
ARGUMENTS += ["cluster", "strata", "sampling_weights"]


def fitted(name):
    case = results("regression")[name]
    settings = {key: case[key] for key in ARGUMENTS if key in case}
    if "schools" in case["table"]:
        settings["order"] = ["low", "fair", "good", "high"]
    if "SOUPTYPE" in case["formula"]:
        settings["baseline"] = {"SOUPTYPE": "Self-made", "GENDER": "Male"}
    settings.setdefault("cluster", "none")
    table = shared(f"data/tables/{case['table']}")
    return case, ok.regress(
        case["formula"], table, robust=name == "robust", small_sample=False, **settings
    )


def in_the_order_of_r(name, fit):
    """Return the estimates and standard errors, with R's order and signs."""
    slopes, thresholds = fit.coefficients, fit.thresholds
    if name in ("equidistant", "symmetric"):
        own = fit.hypothesis(list(fit.covariance.index[len(slopes) :]))
        thresholds = own.drop("jointly")
    if name == "adjacent":
        thresholds["estimate"] *= -1
    if name == "sequential":
        slopes["estimate"] *= -1
    if name == "scale_and_nonproportional":
        slopes = pd.concat([slopes[1:].assign(estimate=-slopes["estimate"][1:]), slopes[:1]])
    parts = [slopes, thresholds] if "survey" in name else [thresholds, slopes]
    table = pd.concat([*parts, fit.scale_coefficients])
    return table["estimate"], table["std_error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "interaction",
        "robust",
        "clustered",
        "scale",
        "scale_and_nonproportional",
        "equidistant",
        "symmetric",
        "survey_stratified",
        "survey_clustered",
        "adjacent",
        "sequential",
    ],
)
def test_estimates_and_standard_errors(name):
    case, fit = fitted(name)
    estimates, errors = in_the_order_of_r(name, fit)
    assert fit.converged
    assert_allclose(estimates, list(case["estimate"].values()), atol=1e-4, rtol=0)
    tolerance = 0.05 if "family" in case else 1e-3
    assert_allclose(errors, list(case["std_error"].values()), rtol=tolerance)
    if "log_likelihood" in case:
        assert fit.log_likelihood == pytest.approx(case["log_likelihood"], abs=1e-4)
    if "n_rows" in case:
        assert fit.n_rows == case["n_rows"]
    if "cut_points" in case:
        assert_allclose(fit.thresholds["estimate"], case["cut_points"], atol=1e-4, rtol=0)


def test_tests_contrasts_probabilities_and_effects():
    case, fit = fitted("interaction")
    tests, expected = fit.term_tests(), pd.DataFrame(case["term_tests"])
    assert list(tests.index) == ["SOUPTYPE", "GENDER", "PROD:C(DAY)"]
    columns = ["df", "statistic", "p_value"]
    assert_allclose(tests[columns], expected[columns], atol=1e-4, rtol=0)

    table = fit.probabilities(pd.DataFrame(case["probabilities"]["at"]))
    for column in ("estimate", "lower", "upper"):
        assert_allclose(table[column], np.ravel(case["probabilities"][column]), atol=1e-4, rtol=0)
    assert_allclose(table["std_error"], np.ravel(case["probabilities"]["std_error"]), rtol=1e-3)

    pairs, expected = fit.contrasts("SOUPTYPE"), pd.DataFrame(case["pairs_of_SOUPTYPE_holm"])
    assert list(pairs.index) == ["Canned - Self-made", "Dry-mix - Self-made", "Dry-mix - Canned"]
    pairs["estimate"] *= -1  # emmeans takes the later from the earlier
    assert_allclose(pairs[["estimate", "std_error", "p_value"]], expected.iloc[:, 1:], atol=1e-5)
    effects = fit.average_effects("PROD")["estimate"]
    assert_allclose(effects, case["average_effect_of_PROD"], atol=1e-4, rtol=0)


def test_a_spline_with_blanks():
    case, fit = fitted("spline_with_blanks")
    assert (fit.n_rows, fit.n_dropped) == (case["n_rows"], 26)
    assert fit.log_likelihood == pytest.approx(case["log_likelihood"], abs=1e-4)
    table = fit.probabilities(pd.DataFrame(case["probabilities"]["at"]))
    assert_allclose(table["estimate"], np.ravel(case["probabilities"]["estimate"]), atol=1e-4)


@pytest.mark.parametrize(("name", "df"), [("survey_stratified", 197), ("survey_clustered", 14)])
def test_a_design_has_clusters_less_strata_as_degrees_of_freedom(name, df):
    assert fitted(name)[1].df == df
