"""Do runs in this process, in several on this machine, or on a Dask cluster.

Each function draws tasks only as workers come free, and yields runs as they finish. Workers get
their data with the task and write nothing, so they need no access to the caller's files.
"""

import logging
import os
import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from threading import Thread, current_thread, main_thread
from typing import Any

from joblib import Parallel, delayed, parallel_config

from ordinalkit.experiments.fitting import Task, describe, perform
from ordinalkit.experiments.records import Run

_DIED = "The process that did this run died. It may have run out of memory."


def here(tasks: Iterator[Task]) -> Generator[Run, None, None]:
    """Do the runs one after another."""
    for task in tasks:
        yield perform(task)


def in_processes(tasks: Iterator[Task], jobs: int) -> Generator[Run, None, None]:
    """Do the runs in `jobs` processes. A run that kills its process fails alone."""
    started: dict[str, Task] = {}

    def drawn() -> Iterator[Task]:
        for task in tasks:
            started[task.key] = task
            yield task

    while True:
        try:
            for run in _pool(drawn(), jobs):
                del started[run.key]
                yield run
            return
        except BrokenExecutor:
            while started:  # one of these brought the pool down: try each by itself
                _, task = started.popitem()
                try:
                    yield from _pool(iter([task]), jobs)
                except BrokenExecutor:
                    yield task.record(error=_DIED)


def _pool(tasks: Iterator[Task], jobs: int) -> Iterator[Run]:
    with parallel_config(backend="loky", inner_max_num_threads=1), _deaf_children():
        # Memory maps are read-only, and Numba would compile every solver again for them.
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        runs = pool(delayed(_perform_for)(task, os.getpid()) for task in tasks)
    try:
        for run in runs:  # noqa: UP028  `yield from` would close `runs` outside the filter below
            yield run
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's note of the cancelled tasks
            runs.close()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Make the processes that start here ignore Ctrl-C. Their parent ends them, with no noise."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _perform_for(task: Task, parent: int) -> Run:
    if os.getppid() == parent:
        _end_with(parent)
    return perform(task)


@cache
def _end_with(parent: int) -> None:
    """End this worker when its parent has gone, as after SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    """Yield a Dask client for the scheduler at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "A scheduler needs Dask. Install ordinalkit with its extra `cluster`."
        ) from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Give the address that the "
            "scheduler printed when it started."
        ) from None
    try:
        yield client
    finally:
        log = logging.getLogger("distributed.client")  # it prints a traceback if it was cut off
        log.disabled, was_disabled = True, log.disabled
        client.close()
        log.disabled = was_disabled


def on_cluster(
    tasks: Iterator[Task], client: Any, notify: Callable[[str], None]
) -> Generator[Run, None, None]:
    """Do the runs on a Dask cluster, whose workers may come and go.

    Data travels inside each task and is never scattered, so the scheduler can hand a lost
    worker's runs to another.
    """
    import cloudpickle
    from distributed import KilledWorker, wait

    running: dict[Any, Task] = {}
    try:
        while True:
            threads = list(client.nthreads().values())
            if not threads:
                notify("The scheduler has no workers yet. Waiting for some to join.")
            elif max(threads) > 1:
                notify(
                    "A worker process does one run at a time. Start the workers with one thread "
                    "each (--nthreads 1), and one for each core (--nworkers)."
                )
            # A backlog keeps every worker busy, and tells an adaptive cluster to grow.
            for task in islice(tasks, max(0, 4 * len(threads) + 60 - len(running))):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    future = client.submit(_perform_packed, cloudpickle.dumps(task), pure=False)
                running[future] = task
            if not running:
                return
            with client.as_current():
                finished = wait(list(running), return_when="FIRST_COMPLETED").done
            for future in finished:
                try:
                    run = future.result()
                except KilledWorker:
                    run = running[future].record(error=_DIED)
                except Exception as error:
                    if future.status != "error":
                        raise
                    run = running[future].record(error=describe(error))
                del running[future]
                yield run
    except Exception:
        if client.status == "running" and not any(future.cancelled() for future in running):
            raise
        raise OSError("The Dask scheduler was lost. Run again to do the rest.") from None
    finally:
        for future in running:
            future.release()


def _perform_packed(packed: bytes) -> Run:
    """Unpack on the worker, so that a model that it cannot import is one run's failure."""
    import cloudpickle

    return perform(cloudpickle.loads(packed))
