"""`agreement` against R's irr and psych, and the Python packages krippendorff and irrCAC."""

import pandas as pd
import pytest

import ordinalkit as ok
from tests.reference import results, shared

pytestmark = pytest.mark.filterwarnings("ignore:Only 17 cases")
ROLES = {"case": "essay", "rater": "rater", "rating": "k1"}


def essays():
    return pd.read_csv(shared("data/tables/essay-ratings.csv"))


def test_a_complete_design_matches():
    case = results("items")["agreement_complete"]
    wide = essays().pivot(index="essay", columns="rater", values="k1").dropna()
    found = ok.agreement(wide, weights="unweighted").coefficients
    assert found.estimate["kappa"] == pytest.approx(case["fleiss_unweighted"], abs=2e-3)
    for name in "icc_1_1", "icc_2_1", "icc_2_k":
        assert found.loc[name, list(case[name])].to_dict() == pytest.approx(case[name], abs=2e-3)
    pair = ok.agreement(wide.iloc[:, :2]).coefficients
    assert pair.estimate["kappa"] == pytest.approx(case["cohen_quadratic_first_two"], abs=2e-3)


def test_an_incomplete_design_matches():
    case = results("items")["agreement_incomplete"]
    found = ok.agreement(essays(), **ROLES).coefficients
    assert found.estimate["krippendorff"] == pytest.approx(case["krippendorff_interval"], abs=1e-6)
    for ours, theirs in ("kappa", "fleiss"), ("gwet", "gwet"):
        assert found.estimate[ours] == pytest.approx(case[theirs]["estimate"], abs=2e-3)
        assert found.std_error[ours] == pytest.approx(case[theirs]["std_error"], rel=0.02)
    ordinal = ok.agreement(essays(), **ROLES, weights="ordinal").coefficients
    assert ordinal.estimate["krippendorff"] == pytest.approx(case["krippendorff_ordinal"], abs=1e-6)
