import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.ratings import LEVELS, survey

ORDER = ("--order", ",".join(LEVELS))


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = survey(200)
    rows.loc[:2, "wait"] = np.nan
    rows.to_csv("survey.csv", index=False)


@pytest.mark.slow
def test_from_a_file_to_a_folder_and_on_to_predictions():
    formula = "y ~ factor(day) * wait"
    flags = ["--sampling-weights", "w", "--cluster", "clinic", "--baseline", "day=2"]
    result = succeed("regress", "survey.csv", formula, *ORDER, *flags, "--out", "results")
    fit = ok.regress(
        formula,
        "survey.csv",
        order=LEVELS,
        sampling_weights="w",
        cluster="clinic",
        baseline={"day": 2},
    )
    assert str(fit.summary()) in result.stdout
    assert "Wald F" in result.stdout.partition("Tests of the terms")[2]
    assert_allclose(pd.read_csv("results/coefficients.csv").std_error, fit.coefficients.std_error)

    succeed("predict", "results/model.skops", "survey.csv", "--out", "predictions.csv")
    with pytest.warns(UserWarning, match="left empty"):
        expected = fit.predict_proba("survey.csv")
    assert_allclose(pd.read_csv("predictions.csv").filter(like="probability_"), expected)


def test_weights_with_fractions_point_to_the_other_flag():
    assert "--sampling-weights w" in refusal(
        "regress", "survey.csv", "y ~ sex", *ORDER, "--weights", "w"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["survey.csv", "y ~ sex"], "--order "),
        (["y ~ sex", "survey.csv"], "The table comes first"),
        (["survey.csv", 'y ~ open("x", "w")'], "not allowed"),
        (["survey.csv", "y ~ sex", "--link", "log"], "--link must be one of"),
        (["survey.csv", "y ~ sex", "--baseline", "male"], "COLUMN=CATEGORY"),
        (["survey.csv", "y ~ sex", "--confidence", "95"], "--confidence must lie"),
        (["survey.csv", "y ~ sex", "--out", "coef.csv"], "go in a folder"),
    ],
)
def test_a_mistake_is_one_message(words, message):
    assert message in refusal("regress", *words)


@pytest.mark.slow
def test_random_effects_from_a_file_to_predictions():
    formula = "y ~ age + (1 | clinic)"
    result = succeed("regress", "survey.csv", formula, *ORDER, "--quadrature-points", "7")
    fit = ok.regress(formula, "survey.csv", order=LEVELS, quadrature_points=7)
    assert str(fit.summary()) in result.stdout
    assert "(1 | clinic)" in result.stdout.partition("Tests of the random terms")[2]
    assert "--robust can't" in refusal("regress", "survey.csv", formula, *ORDER, "--robust")

    ok.save(fit, "model.skops")
    for groups in ("own", "typical", "average"):
        succeed("predict", "model.skops", "survey.csv", "--groups", groups, "--out", "rows.csv")
        found = pd.read_csv("rows.csv").filter(like="probability_")
        assert_allclose(found, fit.predict_proba(groups=groups))


@pytest.mark.slow
def test_the_command_does_not_wait_for_libraries_that_it_does_not_use(tmp_path):
    code = (
        "import sys; from ordinalkit.cli import app\n"
        "app(['regress', sys.argv[1], 'y ~ x'], standalone_mode=False)\n"
        "assert not {'sklearn', 'numba', 'matplotlib', 'skops'} & set(sys.modules)\n"
    )
    (path := tmp_path / "rows.csv").write_text("x,y\n1,1\n2,2\n3,1\n4,3\n5,2\n6,3\n")
    subprocess.run([sys.executable, "-c", code, path], check=True, capture_output=True)
