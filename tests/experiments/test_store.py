import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ordinalkit import metrics
from ordinalkit.datasets import load_balance_scale
from ordinalkit.experiments import Dataset, Model, load_results, run
from ordinalkit.experiments.store import OUTLINE
from tests.experiments.helpers import (
    Moody,
    ini,
    outcome,
    small,
    start_command,
    wait_until,
    write_partitions,
)
from tests.problems import graded

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def resume(experiment, out):
    """Return the results, and the models of the runs that had to be done."""
    done = []
    results = run(experiment, out=out, warn=False, progress=lambda *call: done.append(call[2]))
    return results, [each.model for each in done[1:]]


def stored(out):
    return sorted(out.glob("runs/*.json"))


def test_stored_runs_read_back_whole_and_are_not_done_again(tmp_path):
    experiment = small(data=Dataset(*graded(61), order=[0, 1, 2, 3], folds=3))
    first, done = resume(experiment, tmp_path)
    assert len(done) == 6
    assert first.runs[0].thresholds[-1] == np.inf
    again, done = resume(experiment, tmp_path)
    assert done == []
    assert outcome(again) == outcome(first) == outcome(load_results(tmp_path))
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["mae"].tolist() == pytest.approx([each.metrics["mae"] for each in first.runs])
    for path in stored(tmp_path):
        json.loads(path.read_text(), parse_constant=pytest.fail)


def changed_data(**options):
    X, y = graded(61)
    X[5, 1] += options.pop("nudge", 0)
    y[7] = (y[7] + options.pop("relabel", 0)) % 3
    return {"data": Dataset(X, y, folds=3, **options)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "redone"),
    [
        (lambda: {"models": [Model("pom", grid={"alpha": [0.1, 11.0]}), "baseline"]}, ["pom"]),
        (
            lambda: {
                "models": [Model("pom", settings={"link": "probit"}, grid={"alpha": [0.1, 10.0]})]
            },
            ["pom"],
        ),
        (lambda: {"models": [Model("pom", grid={"alpha": [0.1, 10.0]}, max_rows=30)]}, ["pom"]),
        (lambda: {"models": [Model("baseline", name="renamed")]}, []),
        (lambda: {"metric": "amae"}, ["pom", "baseline"]),  # whose decision follows it
        (lambda: {"inner_folds": 3}, ["pom"]),
        (lambda: {"seed": 1}, ["pom", "baseline"]),
        (lambda: {"prepare": "none"}, ["pom", "baseline"]),
        (lambda: changed_data(nudge=1e-9), ["pom", "baseline"]),
        (lambda: changed_data(relabel=1), ["pom", "baseline"]),
        (lambda: changed_data(seed=1), ["pom", "baseline"]),
        (lambda: changed_data(order=[2, 1, 0]), ["pom", "baseline"]),
        (lambda: changed_data(sample_weight=np.arange(1, 62)), ["pom", "baseline"]),
        (lambda: changed_data(name="renamed"), []),
    ],
)
def test_a_change_redoes_its_runs_reports_nothing_stale_and_loses_nothing(tmp_path, change, redone):
    before, _ = resume(small(), tmp_path)
    after, done = resume(small(**change()), tmp_path)
    assert done == [name for name in redone for _ in range(3)]
    fresh = run(small(**change()), warn=False)
    assert outcome(after) == outcome(load_results(tmp_path)) == outcome(fresh)
    assert pd.read_csv(tmp_path / "results.csv")["key"].tolist() == [r.key for r in fresh.runs]
    back, done = resume(small(), tmp_path)
    assert done == []
    assert outcome(back) == outcome(before)


def test_nothing_stale_is_on_show_while_the_new_runs_are_under_way(tmp_path):
    resume(small(), tmp_path)
    (tmp_path / "report").mkdir()
    (tmp_path / "report/report.md").write_text("old")
    resume(small(), tmp_path)
    assert (tmp_path / "report/report.md").exists()
    seen = []

    def look(*_):
        seen.append((len(pd.read_csv(tmp_path / "results.csv")), len(load_results(tmp_path).runs)))
        assert not (tmp_path / "report/report.md").exists()

    run(small(seed=1), out=tmp_path, progress=look)
    assert seen[:2] == [(0, 0), (0, 1)]


def test_a_failed_run_is_stored_and_tried_again(tmp_path):
    (obstacle := tmp_path / "obstacle").touch()
    experiment = small([Moody(obstacle=str(obstacle)), "baseline"])
    resume(experiment, tmp_path)
    assert [each.error for each in load_results(tmp_path).failures] == [
        "RuntimeError: not today"
    ] * 3
    obstacle.unlink()
    results, done = resume(experiment, tmp_path)
    assert done == ["Moody"] * 3
    assert not results.failures


@pytest.mark.parametrize(
    "damage",
    [
        lambda data, other: b"",
        lambda data, other: data[: len(data) // 2],
        lambda data, other: b"\xff\x00" + data,
        lambda data, other: b"[1, 2]",
        lambda data, other: data.replace(b'"mae":0', b'"mae":1'),
        lambda data, other: other,
    ],
)
def test_a_damaged_run_is_not_reported_and_is_done_again(tmp_path, damage):
    before, _ = resume(small(["baseline"]), tmp_path)
    victim, other, _ = stored(tmp_path)
    victim.write_bytes(damage(victim.read_bytes(), other.read_bytes()))
    assert "1 of the 3 runs have no result" in load_results(tmp_path).notices[0]
    after, done = resume(small(["baseline"]), tmp_path)
    assert len(done) == 1
    assert outcome(after) == outcome(before)


def test_a_damaged_outline_is_rewritten_and_a_newer_one_is_left_alone(tmp_path):
    resume(small(["baseline"]), tmp_path)
    (tmp_path / OUTLINE).write_text("{")
    with pytest.raises(ValueError, match="damaged"):
        load_results(tmp_path)
    assert resume(small(["baseline"]), tmp_path)[1] == []
    (tmp_path / OUTLINE).write_text('{"format": 3}')
    for attempt in (load_results, lambda out: run(small(), out=out)):
        with pytest.raises(ValueError, match="newer ordinalkit"):
            attempt(tmp_path)
    assert (tmp_path / OUTLINE).read_text() == '{"format": 3}'


@pytest.mark.parametrize("name", ["results.csv", "Results/mean-results_test.csv"])
def test_someone_elses_results_are_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("years of work")
    with pytest.raises(FileExistsError, match="another folder"):
        run(small(), out=tmp_path)
    assert (tmp_path / name).read_text() == "years of work"


def test_a_folder_of_format_one_still_opens(tmp_path):
    """The folder was written by the first release. Never make it again."""
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy")
    results, (_, y) = load_results(folder), load_balance_scale()
    assert [each.model for each in results.runs] == ["pom"] * 2 + ["knn"] * 2
    assert [each.partition for each in results.failures] == [1]
    for each in results.runs[:3]:
        assert each.y_true.tolist() == y[each.test.rows].tolist()
        assert each.metrics["mae"] == metrics.mae(each.y_true, each.y_pred, order=each.order)
    first = results.runs[0]
    assert first.test.probabilities.sum(axis=1) == pytest.approx(1)
    assert (len(first.thresholds), list(first.parameters)) == (2, ["alpha"])
    assert results.summary()["runs"].tolist() == [2, 1]


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """An ORCA file, and what an unbroken run of it leaves."""
    folder = tmp_path_factory.mktemp("long")
    write_partitions(folder / "data", count=10)
    text = ini(name="pom") + ini("SVC1V1", "", "C = 1 10", "num_folds = 2", name="svc")
    (folder / "x.ini").write_text(text)
    run(folder / "x.ini", out=folder / "out", warn=False)
    return folder / "x.ini", contents(folder / "out")


def contents(out):
    files = {
        path.relative_to(out): pd.read_csv(path).filter(regex="^(?!.*[tT]ime)").to_csv()
        if path.suffix == ".csv"
        else path.read_text()
        for path in [out / "results.csv", out / OUTLINE, *out.glob("Results/**/[!.]*")]
        if path.is_file() and path.parent.name != "Times"
    }
    return outcome(load_results(out)), files


@pytest.mark.slow
@posix
def test_sigkill_at_several_moments_then_resuming_gives_the_unbroken_results(long_file, tmp_path):
    file, unbroken = long_file
    moments = [
        (tmp_path / OUTLINE).exists,
        lambda: len(stored(tmp_path)) >= 4,
        (tmp_path / "Results/tiny-pom/Guess").exists,  # while it writes the tables
        lambda: len(stored(tmp_path)) >= 15,
    ]
    for moment in moments:
        with start_command("run", file, "--out", tmp_path, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(moment)
            finally:
                process.kill()
        assert process.returncode == -signal.SIGKILL
        assert len(load_results(tmp_path).runs) == len(stored(tmp_path))
    kept = len(stored(tmp_path))
    assert len(resume(file, tmp_path)[1]) == 20 - kept
    assert contents(tmp_path) == unbroken


@pytest.mark.slow
def test_two_processes_share_a_folder(long_file, tmp_path):
    file, unbroken = long_file
    both = [start_command("run", file, "--out", tmp_path, stdout=subprocess.DEVNULL) for _ in "ab"]
    assert [process.wait(120) for process in both] == [0, 0]
    assert contents(tmp_path) == unbroken


@pytest.mark.slow
@posix
@pytest.mark.parametrize(("jobs", "stop"), [(1, "SIGINT"), (2, "SIGINT"), (2, "SIGKILL")])
def test_a_stop_is_prompt_keeps_the_finished_runs_and_leaves_no_worker(tmp_path, jobs, stop):
    write_partitions(tmp_path / "data")
    slow = '{ model = "tests.experiments.helpers.Moody", settings = { seconds = 100 } }'
    file, out = tmp_path / "x.toml", tmp_path / "out"
    file.write_text(f'datasets = ["data/tiny"]\nmodels = ["baseline", {slow}]')
    process = start_command("run", file, "--out", out, "--jobs", jobs, stderr=subprocess.PIPE)
    try:
        wait_until(lambda: len(stored(out)) == 2)
        time.sleep(0.3)
        process.send_signal(getattr(signal, stop))
        errors = process.communicate(timeout=20)[1].decode()  # a worker would hold the pipe open
    finally:
        process.kill()
    assert len(load_results(out).runs) == 2
    if stop == "SIGINT":
        assert process.returncode == 130
        *progress, last = errors.splitlines()
        assert last.startswith("Note: Stopped.")
        assert all(" of 4 done" in line for line in progress)
        assert len(pd.read_csv(out / "results.csv")) == 2


@posix
def test_a_file_system_without_locks_is_no_obstacle(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    (tmp_path / ".lock").touch()  # as the first release left it
    monkeypatch.setattr("fcntl.flock", refuse)
    assert len(resume(small(["baseline"]), tmp_path)[1]) == 3
