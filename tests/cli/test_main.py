import os
import subprocess
import sys
import warnings

import pytest
import typer
from typer.testing import CliRunner

import ordinalkit
from ordinalkit.cli import output
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from tests.cli.commands import refusal, succeed
from tests.data.surveys import survey, write


def outcome(action):
    app = typer.Typer()
    app.command()(output.guarded(action))
    return CliRunner().invoke(app, [], catch_exceptions=False)


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "ordinalkit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "scipy", "matplotlib"}


def test_version():
    assert succeed("--version").stdout == f"ordinalkit {ordinalkit.__version__}\n"


def test_models_lists_the_catalogue_and_describes_each():
    listed = {line.split()[0].rstrip("*") for line in succeed("models").stdout.splitlines() if line}
    assert listed >= set(CATALOGUE)
    assert all("class_weight" in succeed("models", name).stdout for name in CATALOGUE)
    assert "Did you mean 'svorim'" in refusal("models", "svorimm")


@pytest.mark.filterwarnings("always")
def test_a_warning_is_one_plain_note():
    def action():
        for _ in range(2):
            warnings.warn("[bold]careful\x1b[2J", stacklevel=1)
        warnings.warn("[bold]careful\x1b[2J", stacklevel=1)

    assert outcome(action).stderr == "Note: [bold]careful\\x1b[2J\n"


def test_ctrl_c_is_quiet():
    def action():
        raise KeyboardInterrupt

    result = outcome(action)
    assert (result.exit_code, result.output.strip()) == (130, "")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ordinalkit", "models"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_tables_align_wide_characters(capsys):
    output.table(["name", "n"], [["東京", 1], ["a\nb", 22]], "<>")
    assert capsys.readouterr().out == "name   n\n----  --\n東京   1\na b   22\n"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compare", "fit", "project"])
def test_each_mistake_gets_one_message(command, tmp_path):
    table = write(tmp_path, survey().assign(one="a"))
    many = write(tmp_path, "x,y\n" + "".join(f"{i % 7},{i}\n" for i in range(3000)), "many.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(600_000_000)
    for words, message in [
        ([write(tmp_path, "", "empty.csv")], "is empty"),
        ([tmp_path / "absent.csv"], "There is no file"),
        ([tmp_path / "huge.csv"], "limit of 500 MB"),
        ([table, "--target", "satisfation"], "Did you mean 'satisfaction'"),
        ([table], "only one level"),
        ([many], "3,000 different values"),
        ([table, "--target", "satisfaction"], "\n  --order low,medium,high\n"),
        ([table, "--target", "income", "--bins", "some"], "--bins takes a number"),
        ([table, "--out", table / "x.csv"], "not a folder"),
    ]:
        assert message in refusal(command, *words)
