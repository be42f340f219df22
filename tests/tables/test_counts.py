import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from ordinalkit.tables.counts import as_cases
from ordinalkit.tables.problem import load_problem
from tests.cli.commands import succeed
from tests.tables.surveys import survey, write

COUNTS = pd.DataFrame(
    {
        "dose": np.repeat([0.5, 1, 2], 3),
        "n": [30, 12, 5, 14, 20, 13, 4, 11, 31],
        "y": np.tile([1, 2, 3], 3),
    }
)


@pytest.mark.parametrize("factor", [1, 100_003])
def test_dividing_the_rows_leaves_the_fit_unchanged(factor, tmp_path):
    problem = load_problem(write(tmp_path, COUNTS.assign(n=COUNTS.n * factor)), weight="n")
    cases = as_cases(problem)
    assert 140 <= len(cases.X) < 5_100
    whole, divided = (ok.POM().fit(p.X, p.labels, p.weights) for p in (problem, cases))
    assert divided.log_likelihood_ == pytest.approx(whole.log_likelihood_)
    assert divided.coef_ == pytest.approx(whole.coef_)


def test_whole_sampling_weights_keep_each_person_in_one_fold(tmp_path):
    table = survey().dropna()
    problem = load_problem(write(tmp_path, table), order=["low", "medium", "high"], weight="age")
    assert as_cases(problem) is problem


def test_a_good_model_beats_the_baseline_on_a_table_of_counts(tmp_path):
    result = succeed("compare", write(tmp_path, COUNTS), "--weight", "n", "--models", "pom")
    assert "The best model is pom" in result.stdout
    assert "140 cases" in result.stderr
