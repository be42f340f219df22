import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from ordinalkit.experiments import run
from tests.experiments.helpers import ini, write_partitions

COLUMNS = ["Acc", "GM", "MS", "MAE", "AMAE", "MMAE", "RSpearman", "Tkendall", "Wkappa"]
TIMES = ["TrainTime", "TestTime", "CrossvalTime"]
TEXT = ini(general="report_sum = true", name="pom") + ini(
    "SVC1V1", "k = 0.5", "C = 1,10", "num_folds = 2", name="svc"
)


def finished(folder):
    write_partitions(folder / "data", count=3)
    (folder / "x.ini").write_text(TEXT)
    run(folder / "x.ini", out=folder / "out", warn=False)
    return folder / "out/Results"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("orca"))


def labels(folder, side, number):
    true = np.loadtxt(folder.parents[1] / f"data/tiny/matlab/{side}_tiny.{number}")[:, -1]
    return true, np.loadtxt(folder / f"tiny-pom/Predictions/{side}_tiny.{number}")


@pytest.mark.parametrize("side", ["train", "test"])
def test_each_row_holds_the_metrics_of_its_predictions(folder, side):
    table = pd.read_csv(folder / f"tiny-pom/results_{side}.csv", index_col="Dataset")
    assert list(table.columns[:-1]) == COLUMNS + TIMES
    for number in range(3):
        true, predicted = labels(folder, side, number)
        recalls = metrics.recall_score(true, predicted, average=None)
        errors = [np.abs(true - predicted)[true == level].mean() for level in (1, 2, 3)]
        expected = [
            *(100 * np.mean(true == predicted), 100 * stats.gmean(recalls), 100 * recalls.min()),
            *(np.abs(true - predicted).mean(), np.mean(errors), max(errors)),
            stats.pearsonr(true, predicted).statistic,
            stats.kendalltau(true, predicted).statistic,
            metrics.cohen_kappa_score(true, predicted, weights="linear"),
        ]
        assert table.loc[f"{side}_tiny.{number}", COLUMNS].tolist() == pytest.approx(expected)


def test_the_means_take_the_union_of_columns_and_lines_end_with_commas(folder):
    means = pd.read_csv(folder / "mean-results_test.csv", index_col="Dataset-Experiment")
    names = [f"{kind}{name}" for name in [*COLUMNS, *TIMES, "C", "k"] for kind in ("Mean", "Std")]
    assert list(means.columns[:-1]) == names
    rows = pd.read_csv(folder / "tiny-svc/results_test.csv")
    assert means.loc["tiny-svc", "MeanMAE"] == pytest.approx(rows["MAE"].mean())
    assert means.loc["tiny-svc", "StdMAE"] == pytest.approx(np.std(rows["MAE"], ddof=1))
    assert np.isnan(means.loc["tiny-pom", "MeanC"])
    for path in folder.rglob("*.csv"):
        assert all(line.endswith(",") for line in path.read_text().splitlines())


def test_each_partition_has_its_parameters_times_and_projections(folder):
    chosen, fixed = (folder / "tiny-svc/OptHyperparams/tiny.1").read_text().splitlines()
    assert chosen in ("C,1", "C,10")
    assert fixed == "k,0.5"
    assert np.loadtxt(folder / "tiny-svc/Times/tiny.1").shape == (3,)
    guesses, (_, predicted) = (
        np.loadtxt(folder / "tiny-pom/Guess/test_tiny.0"),
        labels(folder, "test", 0),
    )
    assert len(set(guesses)) == 20
    assert np.all(np.diff(predicted[np.argsort(guesses)]) >= 0)


def test_report_sum_adds_up_the_confusion_matrices(folder):
    lines = (folder / "tiny-pom/matrices_test.txt").read_text().splitlines()
    assert lines[0] == "test_tiny.0"
    assert set(lines[1]) == {"-"}
    assert np.array_equal(
        np.loadtxt(lines[2:5]), metrics.confusion_matrix(*labels(folder, "test", 0))
    )
    sums = pd.read_csv(folder / "mean-results_matrices_sum_test.csv", index_col=0)
    true, predicted = np.hstack([labels(folder, "test", number) for number in range(3)])
    assert list(sums.index) == ["tiny-pom"]
    assert sums.loc["tiny-pom", "RSpearman"] == pytest.approx(np.corrcoef(true, predicted)[0, 1])
    assert not (folder / "tiny-svc/matrices_test.txt").exists()


def test_files_of_earlier_settings_go_and_the_users_stay(tmp_path):
    folder = finished(tmp_path)
    (folder / "tiny-pom/notes.txt").write_text("mine")
    for side in ("train", "test"):
        (tmp_path / f"data/tiny/matlab/{side}_tiny.2").unlink()
    (tmp_path / "x.ini").write_text(ini(name="pom"))
    run(tmp_path / "x.ini", out=folder.parent, warn=False)
    names = {path.name for path in folder.rglob("*")}
    assert {"notes.txt", "test_tiny.1"} <= names
    assert not names & {"tiny-svc", "test_tiny.2", "tiny.2", "matrices_test.txt"}
    assert not list(folder.glob("*_sum_*"))
