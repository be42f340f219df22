"""`item_analysis` against R's mirt and psych."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.reference import results, shared


def case_and_table(name):
    case = results("items")[name]
    return case, pd.read_csv(shared(f"data/tables/{case['table']}"))


@pytest.mark.parametrize("name", ["graded", "graded_reversed", "partial_credit"])
def test_the_item_response_models_match_mirt(name):
    case, table = case_and_table(name)
    family = "adjacent" if name == "partial_credit" else "cumulative"
    found = ok.item_analysis(table, case["items"], family=family)
    assert found.log_likelihood == pytest.approx(case["log_likelihood"], abs=0.01)
    assert_allclose(found.items.discrimination, list(case["discrimination"].values()), atol=2e-3)
    errors = list(case["discrimination_std_error"].values())
    assert_allclose(found.items.discrimination_std_error, errors, rtol=0.02)
    difficulties = found.parameters.estimate.to_numpy().reshape(5, -1)[:, 1:]
    assert_allclose(difficulties, case["difficulties"], atol=2e-3)
    assert_allclose(found.scores().score[:5], case["first_scores"], atol=2e-3)
    assert_allclose(found.scores(table[:5]).std_error, case["first_score_errors"], rtol=0.02)


def test_reliability_matches_psych():
    case, table = case_and_table("reliability")
    found = ok.item_analysis(table.filter(like="N").dropna())
    expected = [case[name] for name in ("alpha", "ordinal_alpha", "ordinal_omega")]
    assert_allclose(found.reliability.estimate, expected, atol=2e-3)
    assert_allclose(found.items.alpha_without, case["alpha_without"], atol=2e-3)
    assert_allclose(found.items.item_rest, case["item_rest"], atol=2e-3)
    assert_allclose(found.items.loading, case["loadings"], atol=2e-3)
    assert_allclose(found.correlations, case["polychoric"], atol=2e-3)


def test_the_rotated_loadings_match_psych():
    case, table = case_and_table("factors")
    found = ok.item_analysis(table[case["items"]].dropna(), factors=5)
    ours, theirs = found.loadings.to_numpy(), np.array(case["loadings"])
    partners = np.abs(ours.T @ theirs).argmax(axis=0)
    assert_allclose(
        ours[:, partners] * np.sign(np.sum(ours[:, partners] * theirs, 0)), theirs, atol=0.01
    )
    communalities = np.sum(ours @ found.factor_correlations.to_numpy() * ours, axis=1)
    assert_allclose(communalities, case["communalities"], atol=2e-3)


def test_the_file_alone_gives_five_scales_and_turns_the_reversed_items():
    with pytest.warns(UserWarning, match="Left out 'gender', 'education', 'age'"):
        found = ok.item_analysis(shared("data/tables/personality-items.csv"))
    assert {name: list(scale.items.index) for name, scale in found.scales.items()} == {
        trait: [f"{trait}{number}" for number in range(1, 6)] for trait in "ACENO"
    }
    assert list(found.items.query("reversed").index) == ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
