import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import ordinalkit as ok
from tests.reference import results, shared


def visits(n_subjects=150):
    random = np.random.default_rng(0)
    subject, time = np.divmod(np.arange(4 * n_subjects), 4)
    start, slope = random.normal(size=(2, n_subjects))[:, subject]
    latent = 2 * start + (0.9 * slope - 0.6) * time + random.logistic(size=len(time))
    return pd.DataFrame({"id": subject, "time": time, "y": np.digitize(latent, [-3, -1, 1])})


def ratings_with_an_exact_rater():
    random = np.random.default_rng(0)
    essay, rater = np.divmod(np.arange(400), 4)
    noise = random.logistic(size=400) * (rater != 3)
    grades = np.digitize(3 * random.normal(size=100)[essay] + noise, [-2, 0, 2])
    return pd.DataFrame({"essay": essay, "rater": np.array(list("ABCD"))[rater], "y": grades})


def test_a_random_slope_matches_the_reference():
    case = results("visits")["random_slope"]
    path, fixed = shared(f"data/tables/{case['table']}"), "severity ~ arm * sqrt(week)"
    narrow, wide = (ok.regress(f"{fixed} + ({z} | id)", path) for z in ("1", "1 + sqrt(week)"))
    assert wide.log_likelihood == pytest.approx(case["log_likelihood"], abs=0.05)
    assert narrow.log_likelihood == pytest.approx(case["intercept_only_log_likelihood"], abs=0.05)
    variance = wide.variance_components["std_dev"].iloc[1] ** 2
    assert variance == pytest.approx(case["slope_variance"], rel=0.02)
    assert narrow.compare(wide)["statistic"].iloc[1] == pytest.approx(77.3, abs=0.05)


@pytest.mark.parametrize("term", ["(time | id)", "(time || id)", "(0 + time | id)"])
def test_the_default_takes_enough_points(term):
    fits = [ok.regress(f"y ~ time + {term}", visits(), quadrature_points=n) for n in (None, 31, 1)]
    default, fine, laplace = (fit.log_likelihood for fit in fits)
    assert default == pytest.approx(fine, abs=0.01)
    assert abs(laplace - fine) > 0.5


@pytest.mark.parametrize("points", [None, 1])
def test_compared_fits_share_their_integration(points):
    rows = visits()
    wide = ok.regress("y ~ time + (time | id)", rows, quadrature_points=points)
    alike = ok.regress("y ~ time + (1 | id)", rows, quadrature_points=points)
    expected = pytest.approx(2 * (wide.log_likelihood - alike.log_likelihood), abs=0.03)
    table = ok.regress("y ~ time + (1 | id)", rows).compare(wide)
    assert table["statistic"].iloc[1] == expected
    assert 2 * table["log_likelihood"].diff().iloc[1] == pytest.approx(table["statistic"].iloc[1])
    assert wide.variance_tests()["statistic"].iloc[1] == expected


@pytest.mark.slow
def test_a_fit_whose_quadrature_does_not_converge_has_no_errors_or_tests(tmp_path):
    rows = ratings_with_an_exact_rater()
    with pytest.warns(ConvergenceWarning):
        fit = ok.regress("y ~ rater + (1 | essay)", rows, scale="rater")
    assert not fit.converged
    assert fit.coefficients[["std_error", "p_value"]].isna().all(axis=None)
    assert fit.covariance.isna().all(axis=None)
    notes = " ".join(fit.summary().notes)
    assert "quadrature has not converged" in notes
    assert "flat in 'scale: rater=D':" in notes
    plain = ok.regress("y ~ rater + (1 | essay)", rows)
    for table in (fit.term_tests(), plain.compare(fit), plain.scale_test()):
        assert table["p_value"].isna().all()
        assert table["note"].iloc[-1] == "quadrature did not converge"
    ok.save(fit.model, tmp_path / "model.skops")
    assert ok.load(tmp_path / "model.skops").summary().coefficients["std_error"].isna().all()


def test_a_flat_scale_has_no_error_with_few_points_either():
    rows = ratings_with_an_exact_rater()
    summary = ok.regress(
        "y ~ rater + (1 | essay)", rows, scale="rater", quadrature_points=7
    ).summary()
    assert summary.scale_coefficients["std_error"].isna().tolist() == [False, False, True]
    assert "flat in 'scale: rater=D':" in " ".join(summary.notes)
