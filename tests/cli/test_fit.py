import re

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.data.surveys import survey, write
from tests.reference import results, shared

ORDERED = ["--order", "low,medium,high"]
R_MODELS = {
    "wine": ["wine-bitterness.csv", "--target", "rating", "--features", "temp,contact"],
    "housing": [
        *("housing-satisfaction.csv", "--target", "Sat"),
        *("--weight", "Freq", "--order", "Low,Medium,High", "--baseline", "Type=Tower"),
    ],
}


def fit_as_in_r(name, *words):
    file, *options = R_MODELS[name]
    return succeed("fit", shared(f"data/tables/{file}"), "--model", "pom", *options, *words).stdout


def printed(text, label):
    """Return the numbers on the first line that starts with a label."""
    line = next(line for line in text.splitlines() if line.startswith(f"{label} "))
    return [float(number) for number in re.findall(r"-?\d[\d.e-]*", line[len(label) :])]


@pytest.mark.slow
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "loglog"])
@pytest.mark.parametrize("name", R_MODELS)
def test_pom_gives_rs_model(name, link, tmp_path):
    expected = results("clm")[f"{name}_{link}"]
    text = fit_as_in_r(name, "--set", f"link={link}", "--out", tmp_path / "m.skops")
    summary = ok.load(tmp_path / "m.skops")[-1].summary()
    table = pd.concat([summary.thresholds, summary.coefficients])
    names = [label.replace("=", "") for label in table.index]
    assert sorted(names) == sorted(expected["coefficients"])
    figures = np.array([[expected[k][n] for k in ("coefficients", "std_errors")] for n in names])
    np.testing.assert_allclose(table[["estimate", "std_error"]], figures, atol=1e-5)
    np.testing.assert_allclose([printed(text, row)[:2] for row in table.index], figures, atol=6e-5)
    assert summary.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-5)


def test_profile_intervals_and_predictions_match_r(tmp_path):
    expected = results("clm")["wine_logit"]
    text = fit_as_in_r("wine", "--profile", "--out", tmp_path / "m.skops")
    limits = [printed(text, label)[-2:] for label in ("temp=warm", "contact=yes")]
    np.testing.assert_allclose(limits, list(expected["profile_ci_95"].values()), atol=1e-3)
    assert "Baselines: temp=cold, contact=no" in text

    new = write(tmp_path, pd.DataFrame(expected["predict"]["rows"]))
    succeed("predict", tmp_path / "m.skops", new, "--out", tmp_path / "p.csv")
    probabilities = pd.read_csv(tmp_path / "p.csv").filter(like="probability_")
    np.testing.assert_allclose(probabilities, expected["predict"]["probabilities"], atol=1e-5)


def test_the_nominal_fit_and_test_match_r():
    nominal = results("clm")["wine_nominal_contact"]
    text = fit_as_in_r("wine", "--nonproportional", "Contact")
    for cut in ("1|2", "2|3", "3|4", "4|5"):
        name = f"{cut}.contactyes"
        expected = [-nominal["coefficients"][name], nominal["std_errors"][name]]
        assert printed(text, f"contact=yes [{cut}]")[:2] == pytest.approx(expected, abs=6e-5)
    text = fit_as_in_r("housing", "--odds-test")
    for term, test in results("clm")["housing_logit"]["nominal_test"].items():
        assert printed(text, term)[1:] == pytest.approx(
            [test["lr"], test["df"], test["p"]], abs=6e-5
        )


def test_pom_is_in_the_users_units_from_the_chosen_baseline(tmp_path):
    table = survey().dropna()
    words = [
        "--features",
        "income,region",
        "--baseline",
        "Region=east, coast",
        "--marginal-effects",
    ]
    text = succeed("fit", write(tmp_path, table), *ORDERED, *words).stdout
    X = np.column_stack([table.income, table.region == "North", table.region == "Île de France"])
    direct = ok.POM(order=["low", "medium", "high"]).fit(X, table.satisfaction)
    found = [
        printed(text, label)[0] for label in ("income", "region=North", "region=Île de France")
    ]
    assert found == pytest.approx(direct.coef_, abs=6e-5)
    assert "Average marginal effects" in text


@pytest.mark.slow
@pytest.mark.parametrize("tick", ["Apples", "1"])
def test_a_check_box_is_fitted_and_predicted_as_zero_or_one(tick, tmp_path):
    table = survey()
    ticked = table.region == "North"
    probabilities = []
    for column, words in (
        (ticked.astype(int), []),
        (np.where(ticked, tick, ""), ["--categorical", "box"]),
        (np.where(ticked, tick, ""), []),
    ):
        path = write(tmp_path, table[["income"]].assign(box=column, y=table.satisfaction))
        succeed("fit", path, *ORDERED, *words, "--out", tmp_path / "m.skops")
        said = succeed("predict", tmp_path / "m.skops", path, "--out", tmp_path / "p.csv").stderr
        assert "Missing values" not in said
        probabilities.append(pd.read_csv(tmp_path / "p.csv").probability_high)
    np.testing.assert_allclose(probabilities[1:], [probabilities[0]] * 2)


def test_a_penalised_pom_says_that_p_values_do_not_apply(tmp_path):
    text = succeed("fit", write(tmp_path, survey()), *ORDERED, "--set", "alpha=0.1,10").stdout
    assert "among 2 settings" in text
    assert "penalised" in text


def test_set_fixes_some_parameters_and_the_rest_are_tuned(tmp_path):
    words = ["--model", "SVC1V1", "--set", "gamma=0.1", "--set", "class_weight=balanced"]
    words.append("--keep-rows")
    result = succeed("fit", write(tmp_path, survey()), *ORDERED, *words, "--out", tmp_path / "m")
    model = ok.load(tmp_path / "m")[-1]
    assert (model.estimator.gamma, model.class_weight) == (0.1, "balanced")
    assert f"Chose C={model.estimator.C:g} among 7 settings" in result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "pon"], "Did you mean 'pom'"),
        (["--set", "alpah=1"], "Did you mean 'alpha'"),
        (["--set", "alpha"], "NAME=VALUE"),
        (["--set", "alpha=1,link=probit"], "NAME=VALUE"),
        (["--set", "alpha=-1"], "alpha must be"),
        (["--set", "alpha=1,x"], "alpha must be"),
        (["--model", "svorim", "--set", "random_state=3"], "Use --seed"),
        (["--model", "svorim", "--profile"], "pom only"),
        (["--model", "svorim", "--metric", "rps"], "no probabilities"),
        (["--baseline", "region=Nort"], "Did you mean 'North'"),
        (["--baseline", "age=30"], "holds numbers"),
        (["--nonproportional", "id"], "not among the features"),
        (["--folds", "1"], "--folds must be"),
    ],
)
def test_mistakes(words, message, tmp_path):
    assert message in refusal("fit", write(tmp_path, survey()), *ORDERED, *words)
