import os
import socket
import subprocess
import warnings
from threading import Timer

import pytest
from sklearn.tree import DecisionTreeClassifier

from ordinalkit.experiments import Dataset, Model, load_results, run
from ordinalkit.prediction.selection.runs.workers import DIED
from tests.experiments.helpers import Moody, outcome, small, start
from tests.problems import graded

LOOPBACK = {
    "n_workers": 0,
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


def start_worker(address, folder):
    command = ["-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", "."]
    command += ["--dashboard-address", "127.0.0.1:0"]
    return start(*command, cwd=folder, stderr=subprocess.DEVNULL)


def mixed(seconds=0.0):
    tree = Model(DecisionTreeClassifier(splitter="random"), grid={"max_depth": [1, 3]})
    odd = [Model(Moody(mood, seconds), name=mood) for mood in ("warn", "raise")]
    return small([Model("pom", grid={"alpha": [0.1, 10]}), tree, *odd], folds=5)


@pytest.mark.slow
def test_processes_give_the_serial_results():
    assert outcome(run(mixed(), jobs=2, warn=False)) == outcome(run(mixed(), warn=False))


@pytest.mark.parametrize("jobs", [1, 2])
def test_blas_has_one_thread_in_a_run(jobs):
    assert not run(small([Moody("count threads")]), jobs=jobs, warn=False).failures


@pytest.mark.slow
def test_a_run_that_kills_its_process_fails_alone():
    data = Dataset(*graded(30), splits=[(range(20), range(20, 30))])
    models = [Model(Moody(mood), name=mood) for mood in ("die", "fine")]
    dead, alive = run(small(models, data=data), jobs=2, warn=False).runs
    assert "died" in dead.error
    assert alive.error is None


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_serial_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with (
        distributed.LocalCluster(**LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        address = cluster.scheduler_address
        workers = [start_worker(address, elsewhere) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            pids, lost = client.run(os.getpid), []

            def lose_a_busy_worker(done, total, _):
                if done == 4:
                    victim, tasks = max(client.processing().items(), key=lambda item: len(item[1]))
                    next(worker for worker in workers if worker.pid == pids[victim]).kill()
                    lost.extend(tasks)

            out = tmp_path / "out"
            run(mixed(0.2), out=out, scheduler=address, progress=lose_a_busy_worker, warn=False)
            assert lost
            assert len(client.nthreads()) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert outcome(load_results(out)) == outcome(run(mixed(0.2), warn=False))


def test_a_scheduler_that_does_not_answer_is_a_clear_error(tmp_path):
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match="Cannot reach a Dask scheduler"):
            run(small(), out=tmp_path, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_it_waits_for_workers_and_says_when_the_scheduler_is_lost():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(**LOOPBACK) as cluster, warnings.catch_warnings(action="always"):
        closing = Timer(0.1, cluster.close)

        def close_once_it_waits(message, *_):
            if "no workers" in str(message) and closing.ident is None:
                closing.start()

        warnings.showwarning = close_once_it_waits
        with pytest.raises(OSError, match="lost"):
            run(small(), scheduler=cluster.scheduler_address)
        closing.join()


@pytest.mark.slow
def test_only_the_run_that_kills_workers_alone_is_blamed_and_the_wait_is_explained(tmp_path):
    distributed, dask = pytest.importorskip("distributed"), pytest.importorskip("dask")
    data = Dataset(*graded(30), splits=[(range(20), range(20, 30))])
    models = [Model(Moody("die", 0.5), name="die")]
    models += [Model(Moody(seconds=0.1 * n), name=f"fine {n}") for n in (5, 6)]
    settings = {"allowed-failures": 0, "worker-saturation": float("inf")}
    workers, said = [], []

    def add_a_worker(message, *_):
        if "no workers" in str(message):
            said.append(str(message))
            workers.append(start_worker(cluster.scheduler_address, tmp_path))

    with (
        dask.config.set({f"distributed.scheduler.{k}": v for k, v in settings.items()}),
        distributed.LocalCluster(**LOOPBACK) as cluster,
        warnings.catch_warnings(action="always"),
    ):
        warnings.showwarning = add_a_worker
        try:
            results = run(small(models, data=data), scheduler=cluster.scheduler_address, warn=False)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert [(each.model, each.error) for each in results.failures] == [("die", DIED)]
    assert len(results.runs) == 3
    assert "no workers yet" in said[0]
    assert "no workers left" in said[1]
