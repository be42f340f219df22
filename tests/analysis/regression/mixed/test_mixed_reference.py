"""Every case that R's clmm was run on."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.reference import results, shared

NAMES = ["wine_1", "wine_10", "soup_1", "soup_10", "soup_nested", "soup_slope", "soup_crossed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*NAMES, "lectures_10000"])
def test_a_fit_matches_clmm(name):
    case = results("mixed")[name]
    rows = pd.read_csv(shared(f"data/tables/{case['table']}"), nrows=case["n_rows"])
    settings = {key: case[key] for key in ("link", "quadrature_points")}
    fit = ok.regress(case["formula"], rows, small_sample=False, **settings)
    assert fit.converged
    assert -1e-3 <= fit.log_likelihood - case["log_likelihood"] <= 0.02

    table = pd.concat([fit.thresholds, fit.coefficients]).rename(index=lambda n: n.replace("=", ""))
    assert list(table.index) == list(case["estimate"])
    assert_allclose(table["estimate"], list(case["estimate"].values()), atol=5e-3)
    assert_allclose(table["std_error"], list(case["std_error"].values()), rtol=0.01)
    assert set(fit.random_effects) == set(case["random"])
    for group, expected in case["random"].items():
        own = fit.variance_components.loc[group]
        assert_allclose(own["std_dev"], list(expected["std_dev"].values()), atol=5e-3)
        if expected["correlation"] is not None:
            found = own["correlation with (Intercept)"].iloc[1]
            assert found == pytest.approx(expected["correlation"], abs=5e-3)
    for group, modes in case.get("first_modes", {}).items():
        found = fit.random_effects[group]["(Intercept)"].rename(index=str)[list(modes)]
        assert_allclose(found, list(modes.values()), atol=5e-3)
