"""`inspect`, and the schema files that it writes and every command reads."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import ordinalkit as ok
from ordinalkit.data.declarations import KIND_NAMES
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.features.kinds import KINDS
from tests.cli.commands import refusal, succeed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
N = 240


def clean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N).round(2)
    options = ["Bus", "Bike", "Car", "Walk"]
    return pd.DataFrame(
        {
            "row": np.arange(N) + 1,
            'Trust in "us"\n[a]': rng.choice([*AGREEMENT, "Don't know"], N),
            "region": rng.choice(["North", "South", "East"], N),
            "travel": [";".join(rng.choice(options, rng.integers(1, 4), False)) for _ in x],
            "site": "A",
            "x": x,
            "y": np.digitize(x + rng.logistic(size=N), [-1, 1]) + 1,
        }
    )


def doubtful():
    rng, table = np.random.default_rng(1), clean()
    table.insert(1, "q", np.where(np.arange(N) % 10, rng.integers(1, 6, N), 99))
    table.insert(1, "seen", [f"{a:02}/{b:02}/2024" for a, b in rng.integers(1, 13, (N, 2))])
    return table


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doubtful().to_csv("table.csv", index=False)
    return "table.csv"


def test_each_column_has_its_kind_levels_non_answers_use_and_evidence():
    found = ok.inspect(clean())
    columns = found.columns
    assert columns.columns.tolist() == ["kind", "levels", "missing", "used", "evidence"]
    kinds = "identifier,ordered category,category,multiple response,empty,number,number"
    assert columns["kind"].tolist() == kinds.split(",")
    assert columns["used"].tolist() == [False, True, True, True, False, True, True]
    assert (columns["levels"].iloc[1], columns["missing"].iloc[1]) == (AGREEMENT, ["Don't know"])
    assert columns["evidence"].str.len().min() > 0
    assert (found.findings, found.questions) == ([], [])


def test_the_audits_findings_are_shown():
    table = pd.concat([clean().drop(columns="row")] * 2)
    assert "240 rows are duplicates" in ok.inspect(table, "y").findings[0]
    assert "duplicates" in ok.inspect(table.assign(last=table.x / 7)).findings[0]


@pytest.mark.parametrize(
    "table",
    [
        doubtful(),
        pd.DataFrame({"a": [1]}),
        pd.DataFrame({"a": [None, None], "b": ["x", "x"]}),
        pd.DataFrame({"a": ["1", "2", "5%", "$3", "n"] * 9, "b": np.arange(45) / 7}),
    ],
)
def test_no_readable_table_is_refused(table):
    for target in None, table.columns[0], table.columns[-1]:
        found = ok.inspect(table, target)
        assert found.columns.index.tolist() == table.columns.tolist()
        assert "Open questions" in repr(found)


def test_the_last_columns_order_is_asked_only_if_it_is_the_target():
    table = clean().assign(last=np.resize(["cat", "dog", "eel"], N))
    assert ok.inspect(table).questions == []
    assert [question.column for question in ok.inspect(table, "last").questions] == ["last"]


def test_an_unedited_file_changes_nothing(tmp_path):
    table, path = clean(), tmp_path / "columns.toml"
    ok.inspect(table, "y").save(path)
    again = ok.inspect(table, schema=path).columns
    assert_frame_equal(again.iloc[:, :4], ok.inspect(table, "y").columns.iloc[:, :4])
    X = table.drop(columns="y")
    plain, declared = (ok.PrepareColumns(schema=s).fit_transform(X, table.y) for s in (None, path))
    assert_frame_equal(plain, declared)
    assert_frame_equal(ok.tabulate(table).shares, ok.tabulate(table, schema=path).shares)


def test_questions_stay_open_until_the_file_answers_them(file):
    assert "--schema 'q.missing = [99]'" in succeed("inspect", file, "--out", "c.toml").output
    with pytest.raises(OpenQuestions) as asked:
        ok.fit_table(file, schema="c.toml")
    assert {question.column for question in asked.value.questions} == {"q", "seen"}
    path = Path("c.toml")
    path.write_text(re.sub(r'# (missing = \[99|date_format = "%d)', r"\1", path.read_text()))
    assert ok.inspect(file, schema=path).questions == []
    succeed("fit", file, "--schema", path, "--out", "m.skops")
    succeed("predict", "m.skops", file, "--schema", path)
    succeed("compare", file, "--schema", path, "--models", "pom", "--jobs", 1)
    succeed("regress", file, "y ~ q + x", "--schema", path)
    succeed("tabulate", file, "--schema", path)
    succeed("project", file, "--schema", path)


def test_a_file_with_answers_is_replaced_only_if_they_are_kept(file):
    Path("c.toml").write_text("[columns.q]\nmissing = [99]\n")
    assert "may hold your answers" in refusal("inspect", file, "--out", "c.toml")
    succeed("inspect", file, "--schema", "c.toml", "--out", "c.toml")
    assert tomllib.loads(Path("c.toml").read_text())["columns"]["q"]["missing"] == [99]
    with pytest.raises(ValueError, match="overwrite"):
        ok.inspect(file).save(file)


def test_other_arguments_override_the_schema():
    table, schema = doubtful()[["q", "y"]], {"q": {"missing": [99]}, "y": {"levels": [3, 2, 1]}}
    assert ok.read_table(table, schema=schema).q.max() == 5
    assert ok.read_table(table, schema=schema, missing={"q": []}).q.max() == 99
    assert_array_equal(ok.fit_table(table, schema=schema).model[-1].order_, [3, 2, 1])
    assert_array_equal(
        ok.fit_table(table, schema=schema, order=[1, 2, 3]).model[-1].order_, [1, 2, 3]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.q]\nmising = [99]", "unknown key 'mising'. Did you mean 'missing'"),
        ("[columns.regoin]\nused = false", "no column 'regoin'. Did you mean 'region'"),
        ('[columns.q]\nkind = "numbr"', "Did you mean 'number'"),
        ("[columns.q]\nmissing = 99", "needs a list"),
        ("[columns.q]\nkind = number", "not valid TOML.*line 2"),
        ("[q]\nused = false", r"go under \[columns.NAME\]"),
        ("format_version = 2", "Upgrade ordinalkit"),
    ],
)
def test_a_faulty_file_gets_a_clear_error(file, text, message):
    Path("c.toml").write_text(text)
    assert re.search(message, refusal("tabulate", file, "--schema", "c.toml"))


def test_a_file_of_format_1_is_read():
    table = pd.DataFrame(
        {
            "stage": ["late", "early", "middle"],
            "Age (years)": ["89 or older", "999", "40"],
            "born": ["01/02/09", "03/04/11", "05/06/70"],
            "travel": ["Bus;Car", "Car", "Bus"],
            "note": [1, 2, 2],
        }
    )
    found = ok.inspect(
        table, schema=Path(__file__).parents[1] / "data/stored/schema-1.toml"
    ).columns
    assert found.loc["stage", "levels"] == ["early", "middle", "late"]
    assert "from 40 to 89" in found.loc["Age (years)", "evidence"]
    assert "from 1911-04-03 to 2009-02-01" in found.loc["born", "evidence"]
    assert found.loc["travel", "levels"] == ["Bus", "Car"]
    assert not found.loc["note", "used"]


def test_every_kind_can_be_declared():
    assert set(KIND_NAMES) == set(KINDS)
