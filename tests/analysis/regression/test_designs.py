"""Whole designs in `regress`: against R's survey, and against refits one by one."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from tests.reference import results, shared

GRADES = ["low", "fair", "good", "high"]
DESIGNS = {
    "two_stages": {"cluster": ["dnum", "snum"], "population_size": ["fpc1", "fpc2"]},
    "population_size": {"strata": "stype", "population_size": "fpc"},
    "jackknife": {"replicate_weights": "rep*", "replicate_type": "jk1"},
}


@pytest.mark.parametrize("name", DESIGNS)
def test_regressions_match_r(name):
    case = results("designs")[name]
    path = shared(f"data/tables/{case['table']}")
    fit = ok.regress(
        "grade ~ meals + ell", path, order=GRADES, sampling_weights="pw", **DESIGNS[name]
    )
    found = pd.concat([fit.coefficients, fit.thresholds])
    expected = pd.DataFrame(case["regression"])
    np.testing.assert_allclose(found.estimate, expected.estimate, atol=1e-4)
    np.testing.assert_allclose(found.std_error, expected.std_error, rtol=1e-3)
    assert fit.df == case["shares"]["df"]


def survey(n=400, n_replicates=6):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=n), "g": random.choice(["a", "b"], n)})
    frame["y"] = np.digitize(frame.x + random.logistic(size=n), [-1, 0, 1])
    frame["stratum"], frame["psu"] = np.arange(n) % 50, np.arange(n) // 50 % 2
    frame["w"] = random.uniform(1, 3, n)
    replicates = frame.w.to_numpy() * random.poisson(1, (n_replicates, n))
    return frame.assign(**{f"rep{r}": each for r, each in enumerate(replicates)})


BOOTSTRAP = {"sampling_weights": "w", "replicate_weights": "rep*", "replicate_type": "bootstrap"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        {},
        {"link": "cloglog"},
        {"family": "adjacent"},
        {"scale": "g"},
        {"nonproportional": "g"},
        {"thresholds": "equidistant"},
    ],
)
def test_replicates_equal_fits_made_one_by_one(model):
    def estimates(fit):
        return pd.concat([fit.coefficients, fit.scale_coefficients, fit.thresholds])

    frame = survey()
    found = estimates(ok.regress("y ~ x + g", frame, **BOOTSTRAP, **model))
    shifts = [
        estimates(ok.regress("y ~ x + g", frame, sampling_weights=f"rep{r}", **model)).estimate
        - found.estimate
        for r in range(6)
    ]
    expected = np.sqrt(np.sum(np.square(shifts), axis=0) / 5)
    np.testing.assert_allclose(found.std_error, expected, rtol=1e-4)


def test_a_replicate_that_empties_a_level_is_reported(tmp_path):
    frame = survey()
    frame.loc[frame.y == 3, "rep2"] = 0
    fit = ok.regress("y ~ x", frame, **BOOTSTRAP)
    assert np.isfinite(fit.thresholds.std_error).all()
    assert any("'rep2' the model has no best fit" in note for note in fit.summary().notes)
    ok.save(fit, tmp_path / "model.skops")
    assert str(ok.load(tmp_path / "model.skops").summary()) == str(fit.summary())


def test_a_subgroup_has_the_degrees_of_freedom_of_its_own_strata():
    fit = ok.regress("y ~ x", survey(1000), strata="stratum", cluster="psu", subset="stratum < 3")
    assert (fit.df, fit.n_rows, fit.n_dropped) == (3, 60, 0)
    assert "Subset: stratum < 3 (60 of 1,000 rows; the others stay" in str(fit)


def test_a_subgroup_keeps_the_other_rows_in_the_design():
    frame, design = survey(), {"strata": "stratum", "sampling_weights": "w"}
    subgroup = ok.regress("y ~ x", frame, subset="g == 'a'", **design)
    blanked = ok.regress("y ~ x", frame.assign(x=frame.x.where(frame.g == "a")), **design)
    cut = ok.regress("y ~ x", frame[frame.g == "a"], **design)
    pd.testing.assert_frame_equal(subgroup.coefficients, blanked.coefficients)
    assert subgroup.coefficients.estimate.x == pytest.approx(cut.coefficients.estimate.x)
    assert subgroup.coefficients.std_error.x != pytest.approx(cut.coefficients.std_error.x)


def test_a_subset_with_no_design_is_the_cut_table():
    frame = survey()[["y", "x", "g"]]
    subgroup = ok.regress("y ~ .", frame, subset="g == 'a'")
    cut = ok.regress("y ~ x", frame[frame.g == "a"])
    pd.testing.assert_frame_equal(subgroup.coefficients, cut.coefficients)
    pd.testing.assert_frame_equal(subgroup.predict_proba(), cut.predict_proba())


def test_a_stratum_of_one_cluster_is_reported():
    frame = survey().query("stratum > 0 or psu == 0")
    fit = ok.regress("y ~ x", frame, strata="stratum", cluster="psu")
    assert fit.df == 49
    assert any("'0' of 'stratum' has only one cluster" in note for note in fit.summary().notes)


def test_a_subgroup_within_one_cluster_is_refused():
    with pytest.raises(ValueError, match="no degrees of freedom"):
        ok.regress("y ~ x", survey(), strata="stratum", cluster="psu", subset="psu == 1")
