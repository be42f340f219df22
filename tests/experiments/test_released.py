"""Result folders of the first release stay finished.

That release ran each experiment file in `released/` into the folder of the same name, on made-up
data, and reported it as the Markdown file. Never make them again. The keys also cover the defaults
of scikit-learn's classes, so a change there shows here too.
"""

import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ordinalkit.cli import app

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


@pytest.mark.parametrize("name", ["tables", "catalogue", "orca"])
def test_the_report_has_every_released_table_and_sentence(copy, name):
    assert CliRunner().invoke(app, ["report", name]).exit_code == 0
    blocks = iter(Path(name, "report/report.md").read_text(encoding="utf-8").strip().split("\n\n"))
    for released in Path(f"{name}.md").read_text(encoding="utf-8").strip().split("\n\n"):
        assert released in blocks  # further on than the one before
