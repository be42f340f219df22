import base64
import html
import re
import shlex
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ordinalkit as ok
from ordinalkit.data.splits import stratified_splits
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from tests.cli.commands import invoke, refusal, succeed
from tests.data.surveys import ORDER, survey, write
from tests.problems import graded

AWKWARD = ["<script>", "$x_1$", "=1+1"]
QUICK = ["--models", "pom", "--folds", "3"]


def board(folder):
    return pd.read_csv(folder / "leaderboard.csv", index_col="model")


def numbered(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    table = survey(120).rename(columns={"region": "<b>region"})
    table["satisfaction"] = table.satisfaction.map(dict(zip(ORDER, AWKWARD, strict=True)))
    words = ["--order", ",".join(AWKWARD), "--models", "pom,svorlin", "--folds", "3"]
    result = succeed("compare", write(folder, table, "my data.csv"), *words, "--out", folder)
    return folder, result, (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_leaderboard(compared):
    folder, result, _ = compared
    table = board(folder)
    assert set(table) >= set(ok.metrics.scorer_names())
    assert table.mae.is_monotonic_increasing
    assert table.index[-1] == "baseline"
    assert 0 < table.mae.iloc[1] < table.mae["baseline"] == pytest.approx(2 / 3, abs=0.01)
    assert re.search(
        rf"pom +{table.mae['pom']:.3f} +{table.mae_std['pom']:.3f} .* s  alpha=", result.stdout
    )
    assert "The target is the last column, 'satisfaction'" in result.stderr


def test_awkward_labels_stay_text_everywhere(compared):
    folder, result, page = compared
    assert " < ".join(AWKWARD) in result.stdout
    assert not re.search("<script|<b>", page)
    assert "&lt;script&gt;" in page
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert len(pictures) == len(re.findall("src=|href=|url\\(", page)) == 6
    texts = [set(ElementTree.fromstring(base64.b64decode(p)).itertext()) for p in pictures]
    assert [len(text & set(AWKWARD)) for text in texts] == [2, 3, 2, 3, 0, 3]
    rows = succeed("predict", folder / "model.skops", folder / "my data.csv").stdout
    assert ",'=1+1," in rows
    assert ",=1+1" not in rows


def test_the_report_ranks_the_users_own_columns_and_says_what_was_left_out(compared):
    page = html.unescape(compared[2])
    importances = page.partition("Permutation importance")[2].partition("</table>")[0]
    names = re.findall("<tr><td>(.*?)</td>", importances)
    assert (names[:2], set(names[2:])) == (["income", "<b>region"], {"age", "pain", "visit"})
    assert "<td>id</td><td>an identifier</td>" in page


@pytest.mark.slow
def test_the_reports_command_reproduces_it(compared):
    folder, _, page = compared
    before = board(folder).drop(columns="seconds")
    succeed(*shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))[1:])
    pd.testing.assert_frame_equal(board(folder).drop(columns="seconds"), before)


@pytest.mark.slow
def test_the_means_are_those_of_nested_cross_validation(tmp_path):
    X, ranks = graded(noise=1)
    y = np.array([1, 2, 5])[ranks]
    succeed("compare", write(tmp_path, numbered(X, y)), *QUICK, "--seed", "4", "--out", tmp_path)
    grid = {"pom__alpha": CATALOGUE["pom"].grid["alpha"]}
    search = ok.OrdinalSearchCV(
        make_pipeline(StandardScaler(), ok.POM(decision="median")), grid, random_state=4
    )
    splits = stratified_splits(ranks, 3, 4)
    errors = -cross_val_score(search, X, y, cv=splits, scoring="neg_mean_absolute_error")
    assert board(tmp_path).loc["pom", ["mae", "mae_std"]].tolist() == pytest.approx(
        [errors.mean(), errors.std(ddof=1)]
    )


@pytest.mark.slow
def test_groups_stop_a_model_from_recognising_its_patients(tmp_path):
    rng = np.random.default_rng(0)
    table = numbered(rng.normal(size=(24, 3)), np.arange(24) % 3).rename_axis("who").reset_index()
    words = [write(tmp_path, pd.concat([table] * 4)), "--models", "kdlor", "--folds", "3"]
    errors = []
    for options in (["--drop", "who", "--overrule", "copies,groups"], ["--group", "who"]):
        row = re.search(r"(?m)^kdlor +(\S+)", succeed("compare", *words, *options).stdout)
        errors.append(float(row[1]))
    assert errors[0] < 0.2 < 0.5 < errors[1]


@pytest.mark.slow
def test_a_partition_folder(tmp_path):
    folder = tmp_path / "toy" / "matlab"
    folder.mkdir(parents=True)
    for number in range(3):
        rows = np.column_stack(graded(seed=number))
        rows[:, -1] += 1
        np.savetxt(folder / f"train_toy.{number}", rows[:60])
        np.savetxt(folder / f"test_toy.{number}", rows[60:])
    words = ["compare", folder.parent, "--models", "pom"]
    assert "2 partitions" in succeed(*words, "--partitions", "2", "--out", tmp_path).stdout
    assert board(tmp_path).runs.tolist() == [2, 2]
    assert "accuracy" in succeed("predict", tmp_path / "model.skops", folder / "test_toy.2").stderr
    assert "Leave out --target, --folds" in refusal(*words, "--target", "y", "--folds", "3")


def test_a_model_with_failed_runs_cannot_win(tmp_path, monkeypatch):
    X, y = graded()
    predict, calls = ok.POM.predict, []

    def fail_once(self, X):
        calls.append(X)
        if len(calls) == 1:
            raise ValueError("out of luck")
        return predict(self, X)

    monkeypatch.setattr(ok.POM, "predict", fail_once)
    result = invoke("compare", write(tmp_path, numbered(X, y)), *QUICK, "--out", tmp_path)
    assert result.exit_code == 1
    assert "out of luck" in result.stderr
    assert "different numbers of runs" in result.stdout
    assert board(tmp_path).runs.to_dict() == {"baseline": 3, "pom": 2}
    assert "no winner" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "model.skops").exists()


def test_it_says_when_nothing_beats_the_baseline(tmp_path):
    table = pd.DataFrame({"x": np.resize([0.5, 1.5], 60), "y": np.repeat([1, 2, 2, 2, 3], 12)})
    assert (
        "No model beats the baseline" in succeed("compare", write(tmp_path, table), *QUICK).stdout
    )


def test_choosing_models():
    assert "Did you mean 'svorex'" in refusal("compare", "diabetes", "--models", "svorexx")
    assert "svorim can't" in refusal("compare", "diabetes", "--models", "svorim", "--metric", "rps")
