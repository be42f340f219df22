"""Result folders of the first release stay finished.

That release ran each experiment file in `released/` into the folder of the same name, on made-up
data, and reported it as the Markdown file. Never make them again. The keys also cover the defaults
of scikit-learn's classes, so a change there shows here too.
"""

import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ordinalkit import POM
from ordinalkit.cli import app
from ordinalkit.experiments import load_results, run
from ordinalkit.experiments.config.files import read_plan

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def changed_keys(file):
    """Return the models of a file that have a run with another key than the stored one."""
    stored = load_results(Path(file).stem).runs
    tasks = read_plan(file).tasks
    assert [(t.dataset, t.model) for t in tasks] == [(r.dataset, r.model) for r in stored]
    return {task.model for task, each in zip(tasks, stored, strict=True) if task.key != each.key}


@pytest.mark.parametrize("file", ["tables.toml", "orca.ini"])
def test_running_again_redoes_nothing_and_writes_the_same_tables(copy, file):
    out, ended = Path(Path(file).stem), []
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    run(file, out=out, warn=False, progress=lambda done, total, last: ended.append(last))
    assert ended == [None]
    del before[out / "ordinalkit-results.json"]  # its notices may be reworded
    assert [path for path, content in before.items() if path.read_bytes() != content] == []


def test_every_released_model_keeps_its_key_but_the_one_that_gained_an_intercept(copy):
    assert len(load_results("catalogue").runs) == 24
    assert changed_keys("catalogue.toml") == {"liblinear"}


@pytest.mark.parametrize("name", ["tables", "catalogue", "orca"])
def test_the_report_has_every_released_table_and_sentence(copy, name):
    assert CliRunner().invoke(app, ["report", name]).exit_code == 0
    blocks = iter(Path(name, "report/report.md").read_text(encoding="utf-8").strip().split("\n\n"))
    for released in Path(f"{name}.md").read_text(encoding="utf-8").strip().split("\n\n"):
        assert released in blocks  # further on than the one before


@pytest.mark.parametrize(
    ("declared", "changed"), [({"later": 1}, False), ({"later": 2}, True), ({}, True)]
)
def test_a_later_parameter_changes_no_key_while_it_gives_the_old_behaviour(
    copy, monkeypatch, declared, changed
):
    get_params, added = POM.get_params, getattr(POM, "_added_parameters", {})

    def with_later(self, deep=True):
        return get_params(self, deep) | {"later": 1}

    (experiment,) = read_plan(
        "tables.toml"
    ).experiments  # which clones the models, and so comes first
    monkeypatch.setattr(POM, "get_params", with_later)
    monkeypatch.setattr(POM, "_added_parameters", added | declared, raising=False)
    stored = {each.key for each in load_results("tables").runs}
    assert {t.model for t in experiment._tasks() if t.key not in stored} == (
        {"pom"} if changed else set()
    )
