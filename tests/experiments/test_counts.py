import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from ordinalkit.experiments import Dataset, Experiment, run
from tests.cli.commands import succeed
from tests.data.surveys import ORDER, survey, write
from tests.reference import shared

COUNTS = pd.DataFrame(
    {
        "dose": np.repeat([0.5, 1, 2], 3),
        "n": [30, 12, 5, 14, 20, 13, 4, 11, 31],
        "y": np.tile([1, 2, 3], 3),
    }
)


@pytest.mark.parametrize("factor", [1, 100_003])
def test_dividing_the_rows_leaves_the_fit_unchanged(factor):
    X, weights = COUNTS[["dose"]], COUNTS.n * factor
    cases = Dataset(X, COUNTS.y, sample_weight=weights).rows
    assert 140 <= len(cases.X) < 5_100
    whole = ok.POM().fit(X, COUNTS.y, weights)
    divided = ok.POM().fit(cases.X, cases.ranks, cases.weights)
    assert divided.log_likelihood_ == pytest.approx(whole.log_likelihood_)
    assert divided.coef_ == pytest.approx(whole.coef_)


def test_runs_name_the_tables_own_rows():
    data = Dataset(COUNTS[["dose"]].to_numpy(), COUNTS.y, sample_weight=COUNTS.n)
    runs = run(Experiment([data], ["baseline"]), warn=False).runs
    held_out = np.concatenate([each.test.rows for each in runs])
    assert np.bincount(held_out).tolist() == COUNTS.n.tolist()


def test_whole_sampling_weights_keep_each_person_in_one_fold():
    table = survey().dropna()
    data = Dataset(table[["income"]], table.satisfaction, order=ORDER, sample_weight=table.age)
    assert len(data.rows.ranks) == len(table)


@pytest.mark.slow
@pytest.mark.parametrize("housing", [False, True])
def test_compare_and_run_agree(housing, tmp_path):
    path, target, weight, order = write(tmp_path, COUNTS), "y", "n", [1, 2, 3]
    if housing:
        path = shared("data/tables/housing-satisfaction.csv")
        target, weight, order = "Sat", "Freq", ["Low", "Medium", "High"]
    dataset = f'source = "{path}"\ntarget = "{target}"\nweight = "{weight}"\norder = {order}'
    model = 'model = "pom"\nsettings = { decision = "median" }'
    file = write(tmp_path, f"[[datasets]]\n{dataset}\n[[models]]\n{model}\n", "counts.toml")
    board = ok.compare(path, target, order=order, weight=weight, models="pom", notify=print)
    assert board.best_name == "pom"
    assert board.leaderboard.mae[0] < board.leaderboard.mae[1]
    assert run(file, warn=False).summary()["mean"][0] == pytest.approx(board.leaderboard.mae[0])


@pytest.mark.slow
def test_a_good_model_beats_the_baseline_on_a_table_of_counts(tmp_path):
    result = succeed("compare", write(tmp_path, COUNTS), "--weight", "n", "--models", "pom")
    assert "The best model is pom" in result.stdout
    assert "140 cases" in result.stderr
