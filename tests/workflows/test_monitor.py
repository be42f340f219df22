import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import ordinalkit as ok
from benchmarks.monitor import swapped, table, texts
from ordinalkit.cli import app

STORED = Path(__file__).parents[1] / "persistence" / "stored"
TRAINING = table(np.random.default_rng(0), 800)
NEW = table(np.random.default_rng(1), 200, first_day=365)
NUMBERS = ["speed", "age", "left", "right", "noise"]
QUIET = {"notify": lambda note: None}


def monitor(model, rows):
    return ok.monitor(model, rows, **QUIET)


def drifted(found):
    return set(found.columns.index[found.columns["drifted"]])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("monitor") / "model.skops"
    rows = TRAINING.copy()
    rows.loc[:1, ["region", "age"]] = "Atlantis", 113.0
    rows.loc[:1, "remark"] += " zanzibar"
    schema = {"age": {"missing": []}}
    ok.fit_table(rows, "grade", settings={"alpha": 1}, schema=schema, n_jobs=1, out=path, **QUIET)
    return path


@pytest.fixture(scope="module")
def model(file):
    return ok.load(file)


def test_later_dates_and_the_usual_new_entities_are_no_drift(model):
    found = monitor(model, NEW)
    assert not found.drifted
    assert found.columns["shift"].notna().all()
    assert not set(NEW["shop"]) <= set(TRAINING["shop"])


@pytest.mark.parametrize(
    ("column", "values", "phrase"),
    [
        ("speed", NEW["speed"] * 1.852, "check its unit"),
        ("age", NEW["age"].mask(NEW.index % 3 == 0), "Blanks are 34%"),
        ("region", NEW["region"].replace("north", "nord"), "New categories: 'nord'"),
        ("shop", "new-" + NEW["shop"], "unseen"),
        ("remark", texts(np.random.default_rng(2), 200, 1500), "words are unknown"),
        ("day", NEW["day"] - pd.Timedelta(days=9000), "before it"),
        ("visits", ["many", *NEW["visits"][1:].astype(str)], "can't be read"),
    ],
)
def test_a_changed_column_is_named(model, column, values, phrase):
    found = monitor(model, NEW.assign(**{column: values}))
    assert found.drifted
    assert drifted(found) == {column}
    assert phrase in found.columns.loc[column, "finding"]


@pytest.mark.parametrize("pair", [("speed", "age"), ("left", "right")])
def test_swapped_columns_are_named(model, pair):
    found = monitor(model, swapped(NEW, *pair))
    assert drifted(found) == set(pair)
    assert f"swapped with {pair[1]!r}" in found.columns.loc[pair[0], "finding"]


def test_a_missing_column_is_a_finding_and_the_rest_is_scored(model):
    found = monitor(model, NEW.rename(columns={"speed": "sped"}))
    assert drifted(found) == {"speed"}
    assert "'sped'" in found.findings[0]
    assert found.scores is not None
    with pytest.raises(ValueError, match="none of the model's columns"):
        monitor(model, pd.DataFrame({"other": [1, 2]}))


def test_impact_follows_the_model_and_not_the_shift():
    model = ok.fit_table(TRAINING[[*NUMBERS, "grade"]], "grade", **QUIET).model
    new = NEW.assign(left=NEW["left"] + 1, noise=NEW["noise"] + 2)
    columns = monitor(model, new).columns
    assert list(columns.index[:2]) == ["left", "noise"]
    assert columns.loc["noise", "shift"] > columns.loc["left", "shift"]
    levels = np.arange(4)
    move = (model.predict_proba(new.assign(noise=NEW["noise"])) - model.predict_proba(NEW)) @ levels
    assert columns.loc["left", "impact"] == pytest.approx(move.mean(), rel=0.35)


def test_a_slight_change_in_many_rows_is_no_drift():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=40_000), "y": rng.integers(1, 4, 40_000)})
    model = ok.fit_table(rows[:20_000], "y", **QUIET).model
    new = rows[20_000:][["x"]]
    assert not drifted(monitor(model, new + 0.08))
    assert drifted(monitor(model, new + 0.4))


def test_scores_stand_beside_the_held_out_ones_and_the_baselines(model):
    scores = monitor(model, NEW).scores
    assert scores.loc["mae", "new"] == np.abs(model.predict(NEW) - NEW["grade"]).mean()
    assert scores.loc["mae", "baseline"] == np.abs(TRAINING["grade"].median() - NEW["grade"]).mean()
    assert scores.loc["mae", "held_out"] == pytest.approx(scores.loc["mae", "new"], abs=0.15)
    assert scores.loc["coverage", "held_out"] >= 0.9
    assert monitor(model, NEW.drop(columns="grade")).scores is None


def test_changed_labels_are_drift(model):
    found = monitor(model, NEW.assign(grade=5 - NEW["grade"]))
    assert not drifted(found)
    assert [line.split()[1] for line in found.findings] == ["error", "90%"]


def test_the_summary_holds_nothing_rare_and_no_entity(file):
    bundle = json.loads(zipfile.ZipFile(file).read("ordinalkit.json"))["bundle"]
    text = json.dumps(bundle).lower()
    assert not [word for word in ("atlantis", "zanzibar", "shop-") if word in text]
    columns = bundle["summary"]["columns"]
    for name in "left", "age":
        assert set(columns[name]["histograms"]["values"]["cuts"]).isdisjoint([*TRAINING[name], 113])


def test_rows_of_a_few_groups_count_as_few():
    def visits(seed, n_people):
        rng = np.random.default_rng(seed)
        people = pd.DataFrame(rng.normal(size=(n_people, 5))).add_prefix("x")
        rows = people.loc[people.index.repeat(20)].rename_axis("person").reset_index()
        return rows.assign(z=rng.normal(size=len(rows)), y=rng.integers(1, 4, len(rows)))

    model = ok.fit_table(visits(0, 40), "y", group="person", **QUIET).model
    assert not any(monitor(model, visits(seed, 10)).drifted for seed in range(1, 6))


def test_a_table_of_counts_is_compared_by_its_cases():
    counts = pd.DataFrame(
        {"arm": list("aaabbb"), "y": [1, 2, 3] * 2, "n": [400, 300, 200, 20, 30, 50]}
    )
    model = ok.fit_table(counts, "y", weight="n", **QUIET).model
    assert not monitor(model, counts).drifted
    assert not monitor(model, counts.loc[counts.index.repeat(counts["n"]), ["arm"]]).drifted
    assert drifted(monitor(model, counts.assign(n=100))) == {"arm"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["auto", "pipeline", "array", "regression", "compare"])
def test_other_models_are_monitored_as_far_as_they_allow(kind):
    X, y, new = TRAINING[NUMBERS], TRAINING["grade"], NEW[[*NUMBERS, "grade"]]
    mixed = TRAINING.drop(columns="grade")
    with warnings.catch_warnings(action="ignore"):
        if kind == "auto":
            model, new = ok.AutoOrdinal(members=["pom"]).fit(mixed, y), NEW
        elif kind == "pipeline":
            model = make_pipeline(StandardScaler(), ok.POM()).fit(X, y)
        elif kind == "array":
            model = ok.POM().fit(X.to_numpy(), y)
        elif kind == "regression":
            model, new = ok.regress("grade ~ speed + region + income + risk", TRAINING), NEW
        else:
            model = ok.compare(X.assign(grade=y), "grade", models=["pom"], n_jobs=1).best_model
    found = monitor(model, new)
    assert not found.drifted
    assert any("no training summary" in note for note in found.notes) == (kind != "compare")
    changed = monitor(model, new.assign(speed=new["speed"] * 1.852))
    assert drifted(changed) == {"x0" if kind == "array" else "speed"}
    assert changed.columns["impact"].iloc[0] > 0
    assert monitor(model, new.assign(speed="fast")).drifted


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(STORED.glob("version-[23]/fit/*.skops")), ids=lambda p: f"{p.parts[-3]}-{p.stem}"
)
def test_older_files_say_what_they_cannot_check(path):
    found = monitor(path, path.with_suffix(".csv"))
    assert not found.drifted
    assert any("could not be made" in note for note in found.notes)


def test_the_command_has_a_status_for_drift_and_writes_a_page(file, tmp_path):
    NEW.to_csv(tmp_path / "same.csv", index=False)
    changed = NEW.assign(speed=NEW["speed"] * 1.852, member="<b>no</b>")
    changed.to_csv(tmp_path / "changed.csv", index=False)

    def run(name):
        words = ["monitor", file, tmp_path / name, "--out", tmp_path / "out"]
        return CliRunner().invoke(app, list(map(str, words)))

    assert run("same.csv").exit_code == 0
    assert run("absent.csv").exit_code in (1, 2)
    result = run("changed.csv")
    assert result.exit_code == 3
    assert "Drift in 2 of the 20 columns" in result.output
    page = (tmp_path / "out" / "report.html").read_text()
    assert "check its unit" in page
    assert "<b>no" not in page
