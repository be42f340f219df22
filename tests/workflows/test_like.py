import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ordinalkit as ok
from ordinalkit.cli import app
from ordinalkit.persistence.bundle import unbundled

STORED = Path(__file__).parents[1] / "persistence" / "stored"
QUIET = {"notify": lambda note: None, "n_jobs": 1}
SCHEMA = {
    "metal": {"levels": ["tin", "unobtainium", "zinc", "gold"]},
    "dose": {"missing": [-7], "recode": {"lots": 9}},
    "day": {"date_format": "%d/%m/%Y"},
    "code": {"kind": "category"},
}
ORDER = ["meh", "fine", "ace"]


def table(seed, n_rows=240):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    latent = x + rng.logistic(size=n_rows)
    return pd.DataFrame(
        {
            "rating": np.array(ORDER)[np.digitize(latent, [-1, 1])],
            "x": x,
            "metal": ["unobtainium", *rng.choice(["tin", "zinc", "gold"], n_rows - 1)],
            "dose": rng.choice(["1", "2", "3", "-7", "lots"], n_rows),
            "day": [f"{d:02}/{m:02}/2024" for d, m in rng.integers(1, 13, (n_rows, 2))],
            "code": rng.integers(1, 4, n_rows),
            "ward": rng.integers(0, 30, n_rows),
            "w": rng.uniform(0.5, 2, n_rows),
            "latent": latent,
        }
    )


ROWS = table(0)
COMMON = {"target": "rating", "order": ORDER, "schema": SCHEMA, "drop": ["latent", "ward", "w"]}
RECIPES = {
    "pom": {"baseline": {"code": "2"}, "nonproportional": ["x"], "settings": {"link": "probit"}},
    "search": {"model": "logistic-at", "grid": {"alpha": [0.1, 30]}, "metric": "qwk", "folds": 3},
    "roles": {"model": "logistic-at", "group": "ward", "weight": "w", "random_state": 4},
    "time": {"model": "logistic-it", "time": "ward", "features": ["x", "metal"]},
    "costs": {"costs": [[0, 1, 2], [3, 0, 1], [9, 3, 0]]},
    "bins": {"target": "latent", "order": None, "bins": 3, "drop": ["rating"]},
    "not plain": {"settings": {"class_weight": {"meh": 2.0, "fine": 1.0, "ace": 1.0}}},
}


def assert_same(first, second, rows=ROWS):
    with warnings.catch_warnings(action="ignore"):
        found = [ok.predict_table(model, rows).table for model in (first, second)]
    pd.testing.assert_frame_equal(*found)


@pytest.mark.parametrize("name", RECIPES)
def test_the_same_table_gives_the_same_model(name, tmp_path):
    first = ok.fit_table(ROWS, **COMMON | RECIPES[name], out=tmp_path / "m.skops", **QUIET)
    again = ok.fit_table(ROWS, like=tmp_path / "m.skops", **QUIET)
    assert_same(first.model, again.model)
    assert unbundled(again.model)[1].to_plain() == unbundled(first.model)[1].to_plain()


def test_a_new_table_is_read_by_the_schema_and_arguments_override():
    first = ok.fit_table(ROWS, **COMMON | RECIPES["pom"], **QUIET).model
    new = table(1).assign(extra=np.arange(240.0) % 7)
    by_hand = COMMON | {"drop": [*COMMON["drop"], "extra"]}
    refitted = ok.fit_table(new, like=first, **QUIET).model
    assert_same(refitted, ok.fit_table(new, **by_hand | RECIPES["pom"], **QUIET).model)
    other = ok.fit_table(new, like=first, model="logistic-at", **QUIET).model
    assert_same(other, ok.fit_table(new, **by_hand, model="logistic-at", **QUIET).model)
    assert (
        ok.fit_table(new, like=first, settings={"link": "logit"}, **QUIET).model[-1].link == "logit"
    )
    with pytest.raises(ValueError, match=r"lacks columns.*drop='x'"):
        ok.fit_table(new.drop(columns="x"), like=first, **QUIET)
    fewer = ok.fit_table(new.drop(columns="x"), like=first, drop="x", **QUIET).model
    assert list(fewer.feature_names_in_) == ["metal", "dose", "day", "code"]


def test_an_answered_question_is_not_asked_again():
    rows = pd.DataFrame({"x": ROWS["x"], "y": ROWS["rating"].map({"meh": 1, "fine": 2, "ace": 5})})
    first = ok.fit_table(rows, "y", schema={"y": {"missing": []}}, **QUIET).model
    assert_same(first, ok.fit_table(rows, like=first, **QUIET).model, rows)


def test_a_lost_column_of_groups_is_asked_for():
    first = ok.fit_table(ROWS, **COMMON | {"group": "ward"}, **QUIET).model
    assert "ward" not in str(unbundled(first)[1].recipe)
    with pytest.raises(ValueError, match="group='none'"):
        ok.fit_table(ROWS.drop(columns="ward"), like=first, **QUIET)


@pytest.mark.slow
def test_the_winner_of_compare_is_refitted():
    winner = ok.compare(ROWS, **COMMON, models=["pom"], **QUIET).best_model
    assert_same(winner, ok.fit_table(ROWS, like=winner, **QUIET).model)


@pytest.mark.slow
def test_a_plain_auto_is_refitted():
    rows = ROWS[["rating", "x", "dose", "code"]]
    schema = {name: SCHEMA[name] for name in ("dose", "code")}
    auto = ok.AutoOrdinal(members=["pom"], order=ORDER, schema=schema)
    auto.fit(rows.drop(columns="rating"), rows["rating"])
    assert_same(auto, ok.fit_table(rows, like=auto, **QUIET).model, rows)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pom", "svorlin", "svmop", "logistic-it", "pom-nonproportional"])
def test_an_older_file_is_rebuilt_from_its_parameters(name):
    older = ok.load(STORED / "version-3" / f"{name}.skops")
    refitted = ok.fit_table(STORED / "version-3" / "training.csv", like=older, **QUIET).model[-1]
    older = older[-1]
    assert type(refitted) is type(older)
    assert bool(getattr(refitted, "nonproportional", None)) == name.endswith("nonproportional")
    for setting in {"C", "alpha", "loss", "kernel", "estimator__C"} & set(older.get_params()):
        assert refitted.get_params()[setting] == older.get_params()[setting]


def test_the_command_takes_the_recipe_over_its_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)
    first = ok.fit_table("rows.csv", **COMMON | RECIPES["search"], out="a.skops", **QUIET)
    result = CliRunner().invoke(app, ["fit", "rows.csv", "--like", "a.skops", "--out", "b.skops"])
    assert result.exit_code == 0, result.output
    assert_same(first.model, "b.skops")


def test_a_regression_names_the_line_that_refits_it(tmp_path):
    ROWS.to_csv(path := tmp_path / "rows.csv", index=False)
    fit = ok.regress(
        "rating ~ x + metal", ROWS, order=ORDER, link="probit", baseline={"metal": "zinc"}
    )
    with pytest.raises(ValueError, match="ordinalkit regress") as refusal:
        ok.fit_table(path, like=fit)
    line = str(refusal.value).partition("ordinalkit ")[2].splitlines()[0]
    result = CliRunner().invoke(app, [*shlex.split(line), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    assert_same(fit, tmp_path / "out" / "model.skops")
