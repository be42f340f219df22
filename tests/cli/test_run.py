import os
import re
import subprocess

import pandas as pd
import pytest
from typer.testing import CliRunner

from ordinalkit.cli import app
from tests.core.test_files import files_of_at_most, posix
from tests.experiments.helpers import ini, start_command, write_partitions


@pytest.fixture
def command(tmp_path, monkeypatch):
    write_partitions(tmp_path / "data")
    write_partitions(tmp_path / "data", "other", seed=1)
    (tmp_path / "x.ini").write_text(
        ini(name="=1+1", datasets="all") + ini("SVC1V1", "", "C = 1 10", name="svc", datasets="all")
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_a_dry_run_prints_the_plan_and_writes_nothing(command, tmp_path):
    result = command("run x.ini --dry-run")
    assert result.exit_code == 0
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "tiny 60 4 3 2" in lines
    assert "svc 4 2 44 C (2) for mae" in lines
    assert "8 runs: 0 already in x-results, 8 to do." in lines
    assert {path.name for path in tmp_path.iterdir()} == {"data", "x.ini"}


@pytest.mark.slow
def test_run_resume_and_report(command, tmp_path):
    assert command("run x.ini --out out").exit_code == 0
    table = pd.read_csv("out/results.csv")
    assert set(table["model"]) == {"'=1+1", "svc"}
    assert "8 already in out, 0 to do" in command("run x.ini --out out").stdout

    result = command("report out --metric amae,CCR --digits 2")
    assert result.exit_code == 0
    amae = table.query("dataset == 'tiny' and model == 'svc'")["amae"]
    assert f"{amae.mean():.2f} ± {amae.std():.2f}" in result.stdout
    assert "Test accuracy" in result.stdout
    assert "too few datasets" in result.stdout
    assert (tmp_path / "out/report/critical-difference-accuracy.png").exists()

    (tmp_path / "x.ini").write_text(ini(name="pom"))
    result = command("run x.ini --out out")
    assert "2 already in out" in result.stdout
    assert "6 runs of other settings" in result.stderr
    assert not list(tmp_path.glob("out/report/*"))
    assert "svc" not in command("report out").stdout


@pytest.mark.slow
def test_a_report_fits_a_narrow_terminal_and_loses_no_cell(command, monkeypatch):
    command("run x.ini --out out")
    wide = command("report out").stdout
    monkeypatch.setenv("COLUMNS", "30")
    narrow = command("report out").stdout
    assert max(map(len, narrow.splitlines()[:-1])) <= 30
    assert (wide.count("\ntiny "), narrow.count("\ntiny ")) == (3, 4)
    assert sorted(re.findall(r"\S+ ± \d\S+", narrow)) == sorted(re.findall(r"\S+ ± \d\S+", wide))


def test_a_dry_run_counts_no_more_inner_folds_than_rows(command, tmp_path):
    (tmp_path / "x.ini").write_text(ini("SVC1V1", "", "C = 1 10", "num_folds = 100"))
    assert re.search(r"exp +2 +2 +162 ", command("run x.ini --dry-run").stdout)  # 2 (1 + 2 × 40)


@pytest.mark.slow
def test_several_folders_and_a_control(command, tmp_path):
    command("run x.ini --out first")
    (tmp_path / "x.ini").write_text(ini(name="probit", fixed="linkFunction=probit", datasets="all"))
    command("run x.ini --out second")
    result = command("report first second --control probit")
    assert re.search(r"dataset +=1\+1 +svc +probit", result.stdout)
    assert "mean ranks against probit" in result.stdout
    assert "Results of first, second" in (tmp_path / "combined-report/report.md").read_text("utf-8")
    assert "--control svm names no model" in command("report first --control svm").stderr
    assert "Did you mean 'accuracy'" in command("report first --metric acuracy").stderr


@pytest.mark.slow
@posix
def test_the_files_are_written_though_nobody_reads_the_output(command, tmp_path):
    (tmp_path / "x.ini").write_text(ini())
    command("run x.ini --out out")
    reading, writing = os.pipe()
    os.close(reading)
    with start_command("report", "out", stdout=writing, stderr=subprocess.PIPE) as process:
        os.close(writing)
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert (tmp_path / "out/report/report.html").exists()


@posix
@pytest.mark.parametrize(("limit", "file"), [(50, r"results\.csv"), (2500, r"runs/\w+\.json")])
def test_a_failed_write_names_its_file_and_the_cause(command, tmp_path, limit, file):
    (tmp_path / "x.ini").write_text(ini())
    with files_of_at_most(limit):
        result = command("run x.ini --out out")
    assert result.exit_code == 1
    assert re.search(rf"^Error: out/{file}: File too large", result.stderr, re.MULTILINE)
    assert not list(tmp_path.glob("out/**/*.tmp*"))


def test_a_failed_run_sets_the_exit_status(command, tmp_path):
    bad = '{ model = "tests.experiments.helpers.Moody", name = "\\u001b[2J", '
    bad += 'settings.mood = "raise" }'
    (tmp_path / "x.toml").write_text(f'datasets = "data/tiny"\nmodels = [{bad}, "baseline"]')
    result = command("run x.toml")
    assert result.exit_code == 1
    assert "2 of the 4 runs failed" in result.stderr
    assert result.stderr.count("not today") == 1
    assert "(0 of 2)" in result.stdout
    assert "\x1b" not in result.output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.toml", "no experiment file"),
        ("run data/tiny/matlab/test_tiny.0", "ends in .toml"),
        ("run x.ini --out x.ini", "is a file"),
        ("run x.ini --jobs 0", "jobs must be"),
        ("report data", "holds no results"),
        ("report data --alpha 5", "--alpha"),
    ],
)
def test_a_mistake_gets_one_message(command, line, message):
    result = command(line)
    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
