"""`regress` and `tabulate` act on the groups and duplicates that the audit finds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks.clusters import LAYOUTS, by_tabulate, trial
from benchmarks.honesty_audit import graded, measurements


def errors(formula, rows, **options):
    return ok.regress(formula, rows, **options).coefficients.std_error


@pytest.mark.parametrize("layout", LAYOUTS)
def test_found_groups_are_the_clusters(layout):
    rows = trial(0, 0.3, *layout)
    fit = ok.regress("y ~ drug", rows)
    assert_allclose(fit.coefficients.std_error, errors("y ~ drug", rows, cluster="c7"))
    assert "the rows of one 'c7' are alike" in str(fit)
    assert_allclose(
        errors("y ~ drug", rows, cluster="none"), errors("y ~ drug", rows[["y", "drug"]])
    )
    assert by_tabulate(rows) == pytest.approx(by_tabulate(rows, cluster="c7"))
    assert by_tabulate(rows) != pytest.approx(by_tabulate(rows, cluster="none"))


def test_a_column_named_none_is_the_cluster():
    rows = trial(0, 0).rename(columns={"c7": "none"})
    assert "60 clusters of 'none'" in str(ok.regress("y ~ drug", rows, cluster="none"))


def test_a_real_effect_between_independent_groups_is_not_taken_for_clustering():
    rows = trial(1, 0)
    rows["y"] = np.minimum(rows.y + 2 * rows.drug, 5)
    assert "audit" not in str(ok.regress("y ~ drug", rows))


def test_an_omitted_covariate_is_no_cluster():
    rng = np.random.default_rng(0)
    age, region, x = rng.integers(18, 80, 900), rng.integers(12, size=900), rng.normal(size=900)
    y = graded(x + age / 20 - 2.5 + rng.normal(size=12)[region] + rng.normal(size=900))
    rows = pd.DataFrame({"age": age, "region": [f"r{r}" for r in region], "x": x, "y": y})
    assert "audit" not in str(ok.regress("y ~ x", rows))


def test_groups_within_a_fixed_effect_are_clusters_and_groups_around_one_are_not():
    rows = trial(0, 0.3).assign(x=np.random.default_rng(0).normal(size=480))
    rows["site"] = [f"s{row // 32}" for row in range(480)]
    assert "clusters of 'c7'" in str(ok.regress("y ~ x + site", rows))
    assert "audit" not in str(ok.regress("y ~ x + c7", rows.assign(y=rows.y.clip(2, 4))))


def test_the_outer_of_nested_groups_is_the_cluster():
    assert "30 clusters of 'clinic'" in str(ok.regress("y ~ drug", clinics()))


def clinics():
    rng = np.random.default_rng(0)
    clinic, patient = np.arange(900) // 30, np.arange(900) // 5
    latent = rng.normal(size=30)[clinic] + rng.normal(size=180)[patient] + rng.normal(size=900)
    names = {"clinic": [f"C{c}" for c in clinic], "patient": [f"P{p:04}x" for p in patient]}
    return pd.DataFrame(names).assign(drug=clinic % 2, y=graded(latent))


@pytest.mark.slow
def test_a_mixed_model_is_refused_if_it_ignores_the_groups_that_were_treated():
    with pytest.raises(ValueError, match=r"Add \(1 \| clinic\)"):
        ok.regress("y ~ drug + (1 | patient)", clinics())
    assert "audit" not in str(ok.regress("y ~ drug + (1 | clinic)", clinics()))


@pytest.mark.slow
def test_a_clustered_fit_is_compared_with_a_mixed_one_by_likelihood():
    rows = trial(0, 0.3)
    mixed = ok.regress("y ~ drug + (1 | c7)", rows)
    found, plain = (ok.regress("y ~ drug", rows, cluster=given) for given in (None, "none"))
    assert mixed.compare(found).p_value.iloc[1] == mixed.compare(plain).p_value.iloc[1]


@pytest.mark.parametrize("extra", [{}, {"row": range(600)}, {"source": ["A"] * 300 + ["B"] * 300}])
def test_duplicated_rows_count_once(extra):
    rows = measurements(np.random.default_rng(0), 300).assign(arm=np.arange(300) % 2)
    doubled = pd.concat([rows, rows], ignore_index=True).assign(**extra)
    for formula in "y ~ a + b", "y ~ arm":
        assert_allclose(errors(formula, doubled), errors(formula, rows, robust=True), rtol=0.04)
    once, twice = (ok.tabulate(table, "y").shares.std_error for table in (rows, doubled))
    assert_allclose(twice, once, rtol=0.01)


def test_a_baseline_that_is_repeated_at_each_visit_counts_once():
    rows = trial(0, 0)
    rows["first"] = rows.groupby("c7").y.transform("first")
    found = ok.tabulate(rows, "first", by="drug")
    once = ok.tabulate(rows.drop_duplicates("c7"), "first", by="drug")
    assert found.tests.p_value.iloc[1] == pytest.approx(once.tests.p_value.iloc[1], abs=0.03)
    assert "the rows of one 'c7' are alike" in str(found)
    assert "audit" not in str(ok.tabulate(rows, "y", by="drug"))


@pytest.mark.slow
def test_a_saved_mixed_model_lists_no_group_and_still_knows_each(tmp_path):
    rows = clinics().drop(columns="clinic")
    fit = ok.regress("y ~ drug + (1 | patient)", rows)
    ok.save(fit.model, tmp_path / "model.skops")
    loaded = ok.load(tmp_path / "model.skops")
    with np.printoptions(threshold=10**6):
        assert "P00" not in repr(vars(loaded))
    assert fit.random_effects["patient"].index[0] == "P0000x"
    respelt = rows.assign(patient=rows.patient.str.lower())
    assert_allclose(loaded.predict_proba(respelt), fit.predict_proba(rows))


def test_validation_on_new_rows_keeps_to_the_subset():
    old, new = (measurements(np.random.default_rng(seed), 300) for seed in (0, 1))
    fit = ok.regress("y ~ a", old, subset="c > 0")
    with pytest.warns(UserWarning, match="rows with c > 0"):
        found = fit.model.validate(new, 20)
    assert_allclose(found.estimate, fit.validate(new[new.c > 0], 20).estimate)
    with pytest.raises(ValueError, match="lacks 'c'"):
        fit.validate(new.drop(columns="c"))
