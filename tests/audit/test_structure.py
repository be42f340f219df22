import numpy as np
import pandas as pd
import pytest

from benchmarks import honesty_audit as cases
from ordinalkit.data.audit_findings import Duplicates, Leakage
from ordinalkit.prediction.column_roles import load_problem


def problem_of(rows, **options):
    return load_problem(rows, target="y", **options)


@pytest.mark.parametrize("name", ["mrn", "c7", "patient"])
@pytest.mark.parametrize("as_text", [False, True])
def test_shuffled_sparse_codes_are_groups_and_stay_a_feature(name, as_text):
    rng = np.random.default_rng(0)
    rows = cases.visits(rng, 80, 8).sample(frac=1, random_state=0)
    codes = rng.choice(np.arange(10**6, 10**7), 80, replace=False)[rows.pop("group")]
    problem = problem_of(rows.assign(**{name: [f"K{c}" for c in codes] if as_text else codes}))
    assert [finding.column for finding in problem.audit.findings] == [name]
    assert name in problem.X


@pytest.mark.parametrize("name", ["YearsAtCompany", "age_child", "people_in_household", "x"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_quantity_is_no_group(name, is_sorted):
    rng = np.random.default_rng(0)
    years = rng.integers(30, size=600)
    years = np.sort(years) if is_sorted else years
    y = cases.graded(years / 8 - 1.8 + rng.normal(size=600))
    problem = problem_of(pd.DataFrame({name: years, "z": rng.normal(size=600), "y": y}))
    assert (problem.audit.findings, problem.left_out) == ([], {})


def test_hours_with_peaks_are_no_groups():
    rng = np.random.default_rng(0)
    hour = rng.integers(24, size=2000)
    y = cases.graded(2 * np.isin(hour, [8, 13, 18]) + rng.normal(size=2000))
    warmth = np.sin(hour / 4) + 0.5 * rng.normal(size=2000)
    assert not problem_of(pd.DataFrame({"hour": hour, "warmth": warmth, "y": y})).audit.findings


@pytest.mark.parametrize("place", [0, 2, 4])
def test_copies_that_differ_in_one_column_are_duplicates(place):
    rows = cases.measurements(np.random.default_rng(0), 300)
    both = pd.concat([rows, rows], ignore_index=True)
    both.insert(place, "source", np.repeat(["A", "B"], 300))
    assert problem_of(both).audit.findings == [Duplicates(300)]


def test_a_schema_overrules_a_leak():
    rows = cases.measurements(np.random.default_rng(0), 300)
    rows.insert(0, "derived", rows.y >= 3)
    assert "'used': True" in Leakage("derived", "y").line()
    assert not problem_of(rows, schema={"derived": {"used": True}}).audit.findings
