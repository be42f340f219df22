"""Do runs in this process, or in several on this machine.

Each function draws tasks only as workers come free, and yields runs as they finish. Workers get
their data with the task and write nothing, so they need no access to the caller's files.
"""

import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from multiprocessing.process import BaseProcess
from threading import Thread, current_thread, main_thread

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from ordinalkit.prediction.selection.runs.records import Run
from ordinalkit.prediction.selection.runs.tasks import Task, perform

DIED = "The process that did this run died. It may have run out of memory."

_inherited: list[Task] = []


def on_this_machine(
    tasks: Iterator[Task], n_tasks: int, jobs: int, *, forked: bool = False
) -> Generator[Run, None, None]:
    """Do the runs in this process or, with several `jobs`, in others. -1 is one for each core."""
    processes = effective_n_jobs(jobs)
    if n_tasks and processes > 1:
        return _in_processes(tasks, max(2, min(processes, n_tasks)), _forks if forked else _pool)
    return (perform(task) for task in tasks)


def _in_processes(
    tasks: Iterator[Task], jobs: int, pool: Callable[[Iterator[Task], int], Iterator[Run]]
) -> Generator[Run, None, None]:
    """Do the runs in `jobs` processes. A run that kills its process fails alone."""
    started: dict[str, Task] = {}

    def drawn() -> Iterator[Task]:
        for task in tasks:
            started[task.key] = task
            yield task

    while True:
        try:
            for run in pool(drawn(), jobs):
                del started[run.key]
                yield run
            return
        except BrokenExecutor:
            while started:  # one of these brought the pool down: try each by itself
                _, task = started.popitem()
                try:
                    yield from pool(iter([task]), jobs)
                except BrokenExecutor:
                    yield task.record(error=DIED)


def _pool(tasks: Iterator[Task], jobs: int) -> Iterator[Run]:
    with parallel_config(backend="loky", inner_max_num_threads=1), _workers_ignore_sigint():
        # Memory maps are read-only, and Numba would compile every solver again for them.
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        runs = pool(delayed(_perform_for)(task, os.getpid()) for task in tasks)
    try:
        for run in runs:  # noqa: UP028  `yield from` would close `runs` outside the filter below
            yield run
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's note of the cancelled tasks
            runs.close()


def _forks(tasks: Iterator[Task], jobs: int) -> Iterator[Run]:
    """Do as `_pool`, in forks of this process, which have the tasks already.

    joblib's workers each import the libraries and load the compiled solvers again, which is a large
    part of a short comparison's time. Forks inherit them. `core.forking` says when that is safe.
    """
    _inherited[:] = tasks
    pool = ProcessPoolExecutor(min(jobs, len(_inherited)) or 1, multiprocessing.get_context("fork"))
    try:
        # Python warns of a fork beside threads. Ours only show progress, which no worker does.
        with _workers_ignore_sigint(), warnings.catch_warnings(action="ignore"):
            futures = [
                pool.submit(_perform_inherited, at, os.getpid()) for at in range(len(_inherited))
            ]
        for future in as_completed(futures):
            yield future.result()
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)
        _inherited.clear()


def _perform_inherited(place: int, parent: int) -> Run:
    return _perform_for(_inherited[place], parent)


@contextmanager
def _workers_ignore_sigint() -> Iterator[None]:
    """Make the processes that start here ignore Ctrl-C. Their parent ends them, with no noise."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _perform_for(task: Task, caller_pid: int) -> Run:
    parent = multiprocessing.parent_process()
    if parent is not None and parent.pid == caller_pid:  # joblib may run a task in the caller
        _end_with(parent)
    return perform(task)


@cache
def _end_with(parent: BaseProcess) -> None:
    """End this worker when its parent has gone, as after SIGKILL."""

    def watch() -> None:
        if parent.sentinel is not None:
            parent.join()
        else:  # loky gives no sentinel on POSIX, where an orphan gets a new parent
            while os.getppid() == parent.pid:
                time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
