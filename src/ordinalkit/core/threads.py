"""Run work on threads, without oversubscribing the cores with those of BLAS."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before the controller looks for it
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_lock = Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Run BLAS on one thread. The limit is the process's, so the last holder lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], n_jobs: int | None
) -> list[Result]:
    """Return each job's result, in order. With no `n_jobs`, there is a thread for each core."""
    jobs = list(jobs)
    with single_blas_thread():
        if n_jobs == 1 or len(jobs) < 2:
            return list(map(work, jobs))
        from joblib import Parallel, delayed

        return list(Parallel(n_jobs or -1, backend="threading")(map(delayed(work), jobs)))
