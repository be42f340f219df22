"""Released result folders open and report, and resuming them loses nothing.

A release ran each experiment file in `released/` into the folder that is named for it, on made-up
data, and reported it as the Markdown file. Never make them again.
"""

import shutil
import warnings
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ordinalkit.cli import app
from ordinalkit.experiments import load_results, preview, run

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tables", "catalogue", "orca", "tables-format-2"])
def test_the_report_has_every_released_table_and_sentence(copy, name):
    assert CliRunner().invoke(app, ["report", name]).exit_code == 0
    blocks = iter(Path(name, "report/report.md").read_text(encoding="utf-8").strip().split("\n\n"))
    for released in Path(f"{name}.md").read_text(encoding="utf-8").strip().split("\n\n"):
        assert released in blocks  # further on than the one before


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


@pytest.mark.slow
@pytest.mark.parametrize("file", ["tables.toml", "orca.ini"])
def test_resuming_says_first_that_runs_are_redone_and_keeps_the_old_results(copy, file):
    out = Path(Path(file).stem)
    (out / "report").mkdir()
    (out / "report/report.md").write_text("The old report")
    before, table = contents(out), load_results(out).table()
    assert "can't be reused" in preview(file, out=out).notices[-1]

    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="earlier rel"):
        run(file, out=out)
    assert contents(out) == before

    assert not run(file, out=out, warn=False).failures
    (kept,) = out.glob("earlier-*")
    assert contents(kept) == before
    assert load_results(kept).table().equals(table)
    again = preview(file, out=out)
    assert again.n_stored == again.n_runs
    assert not any("earlier release" in notice for notice in again.notices)
