import re
import shutil

import numpy as np
import pytest
from scipy.stats import pearsonr

from ordinalkit.experiments import run
from ordinalkit.experiments.config.files import read_plan
from ordinalkit.experiments.orca.methods import METHODS
from tests.experiments.helpers import ini, write_partitions
from tests.reference import cases, shared

QUICK = {"NNPOM": "iter = 20", "NNOP": "iter = 20\nhiddenN = 3"}


@pytest.fixture
def file(tmp_path):
    write_partitions(tmp_path / "data", count=1, n_rows=45)

    def file(*arguments, **options):
        (tmp_path / "x.ini").write_text(ini(*arguments, **options))
        return tmp_path / "x.ini"

    return file


def parameters(path):
    return read_plan(path).tasks[0].recipe.pipeline.get_params()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "fixed", "searched"),
    [
        *((name, QUICK.get(name, ""), "") for name in METHODS),
        ("POM", "linkFunction = comploglog", ""),
        ("KDLOR", "kernelType = sigmoid\noptimizationMethod = quadprog", "u = 0.01 0.1"),
        ("REDSVM", "kernelType = linear", "C = 1 10"),
        ("SVR", "", "e = 0.01 0.1"),
        ("NNPOM", "epsilonInit = 0.1\niter = 10", "hiddenN = 2,3\nlambda = 0 1"),
        ("ELMOP", "activationFunction = sig", "hiddenN = 2:3"),
        *(
            ("ELMOP", f"activationFunction = {name}", "")
            for name in ("sin", "hardlim", "tribas", "radbas", "up", "rbf", "krbf", "grbf")
        ),
        ("SVMOP", "weights = false", "C = 1 10"),
        ("OPBE", "base_algorithm = KDLOR", "u = 0.1 1\nk = 1"),
        ("OPBE", "base_algorithm = POM\nlinkFunction = probit", ""),
        ("OPBE", "base_algorithm = SVORLin", "C = 1 10"),
        ("HPOLD", "binaryMethod = LIBLINEAR\nordinalMethod = SVMOP", "C = 1 10\nk = 1"),
        ("HPOLD", "binaryMethod = POM\nordinalMethod = SVORLin", "C = 1 10"),
        *(("LIBLINEAR", f"solver = {solver}", "C = 1 10") for solver in range(8)),
    ],
)
def test_every_algorithm_and_key_runs(file, algorithm, fixed, searched):
    results = run(file(algorithm, fixed, searched, "num_folds = 2"), warn=False)
    assert [each.error for each in results.runs] == [None]
    assert len(results.runs[0].parameters) == len(searched.splitlines())
    assert [notice for notice in results.notices if re.search("fail(?!ed to conv)", notice)] == []


@pytest.mark.parametrize(
    ("algorithm", "fixed", "expected"),
    [
        ("SVORIM", "", {"C": 0.1, "gamma": 0.1, "jitter": 1e-3}),
        ("SVOREX", "C = 10^2\nk = 2", {"C": 100, "gamma": 2, "jitter": 1e-3}),
        ("SVORLin", "", {"C": 0.1, "kernel": "linear", "jitter": 1e-3}),
        ("REDSVM", "", {"jitter": 0}),
        ("KDLOR", "", {"C": 0.1, "gamma": 0.1, "u": 0.01}),
        ("SVR", "", {"estimator__C": 0.1, "estimator__epsilon": 0.1}),
        ("POM", "linkFunction = comploglog", {"link": "cloglog", "alpha": 0}),
        ("POM", "Decision = Threshold", {"decision": "threshold"}),
        ("ELMOP", "activationFunction = hardlim", {"activation": "step"}),
        ("NNPOM", "epsilonInit = 2", {"n_hidden": 50, "init_range": 2, "random_state": 1}),
        ("ORBoost", "weights = false", {"margins": "left-right"}),
        ("ORBoost", "weights = true", {"margins": "all", "n_estimators": 2000}),
        ("SVMOP", "weights = 0", {"weighted": False}),
        ("OPBE", "C = 3", {"estimator__C": 3, "estimator__jitter": 1e-3}),
        ("HPOLD", "k = 3", {"C": 0.1, "gamma": 3, "estimator__jitter": 1e-3}),
    ],
)
def test_keys_and_defaults_reach_the_model(file, algorithm, fixed, expected):
    found = parameters(file(algorithm, fixed))
    assert {name: found[f"model__{name}"] for name in expected} == expected


def test_only_linear_kernels_are_scaled_by_the_number_of_features(file):
    assert parameters(file("KDLOR", "kernelType = linear"))["prepare__per_feature"]
    assert parameters(file("OPBE", "base_algorithm = SVORLin"))["prepare__per_feature"]
    assert not parameters(file("KDLOR"))["prepare__per_feature"]
    assert not parameters(file("LIBLINEAR"))["prepare__per_feature"]


def test_cells_come_in_orcas_order_and_the_first_wins_a_tie(file):
    # With so large a gamma, every cell predicts one class.
    path = file("SVC1V1", searched="k = 2e6 1e6\nC = 3 1 2", general="num_folds = 2")
    search = read_plan(path).experiments[0].fit("exp")
    cells = [
        (cell["model__estimator__C"], cell["model__estimator__gamma"])
        for cell in search.cv_results_["params"]
    ]
    assert cells == [(3, 2e6), (1, 2e6), (2, 2e6), (3, 1e6), (1, 1e6), (2, 1e6)]
    assert np.ptp(search.cv_results_["mean_test_score"]) == 0
    assert search.best_index_ == 0


@pytest.mark.parametrize(
    "metric", ["mae", "MZE", "ccr", "amae", "mmae", "gm", "ms", "spearman", "Tkendall", "wkappa"]
)
def test_every_metric_prefers_the_cell_that_learns(file, metric):
    path = file("SVC1V1", "C = 10", "k = 1e6 0.1", f"cvmetric = {metric}\nnum_folds = 2")
    assert run(path, warn=False).runs[0].parameters == {"gamma": 0.1}


def test_orcas_spearman_is_pearsons_correlation(file):
    experiment = read_plan(file("SVC1V1", "", "C = 1", "cvmetric = spearman")).experiments[0]
    search, rows = experiment.fit("exp"), experiment.datasets[0].rows
    y = np.roll(rows.ranks + 1, 1)
    y[:10] = 3
    expected = pearsonr(y, search.predict(rows.X)).statistic
    assert search.scoring(search.best_estimator_, rows.X, y) == pytest.approx(expected)


def test_poms_threshold_rule_gives_orcas_published_figure(tmp_path):
    text = ini(fixed="decision = threshold", datasets="toy")
    (tmp_path / "x.ini").write_text(text.replace("= data", f"= {shared('data/partitions')}"))
    row = run(tmp_path / "x.ini", warn=False).summary().iloc[0]
    assert f"{row['mean']:.3f} ± {row['std']:.3f}" == "0.981 ± 0.039"


@pytest.mark.slow
@pytest.mark.parametrize("case", cases("orca"))
def test_an_ini_file_gives_orcas_predictions(tmp_path, case):
    name, folder = case["dataset"], tmp_path / "data" / case["dataset"] / "matlab"
    folder.mkdir(parents=True)
    for side in ("train", "test"):
        shutil.copy(
            shared(f"data/partitions/{name}/matlab/{side}_{name}.{case['partition']}"), folder
        )
    fixed = "\n".join(f"{key} = {value}" for key, value in case["parameters"].items())
    text = ini(case["algorithm"], fixed, "", f"standarize = {case['standardize']}", datasets=name)
    (tmp_path / "x.ini").write_text(text)
    differing = np.sum(run(tmp_path / "x.ini", warn=False).runs[0].y_pred != case["predicted"])
    exact = case["algorithm"] in ("SVORIM", "SVOREX", "REDSVM", "KDLOR")
    assert differing <= (0 if exact else case["rows_differing_at_exact_optimum"] + 1)
