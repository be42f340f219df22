"""Predict batches on threads, in order and in bounded memory."""

import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from ordinalkit.core.arguments import message_of
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.workflows.predict.merged_notes import MergedNotes

Job = TypeVar("Job")
Result = TypeVar("Result")

_job_number = ContextVar("job_number", default=-1)


def ordered_map(
    work: Callable[[Job], Result], jobs: Iterable[Job], n_jobs: int | None
) -> Generator[Result, None, None]:
    """Yield each job's result. A job is drawn only shortly before a thread is free for it."""

    def numbered_work(number: int, job: Job) -> Result:
        _job_number.set(number)
        return work(job)

    n_threads = effective_n_jobs(n_jobs or -1)
    openmp = ThreadpoolController().select(user_api="openmp")
    pool = ThreadPoolExecutor(n_threads, initializer=lambda: openmp.limit(limits=1))
    pending = deque[Future[Result]]()
    try:
        with single_blas_thread():
            for number, job in enumerate(jobs):
                pending.append(pool.submit(numbered_work, number, job))
                if len(pending) > n_threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def merging_warnings() -> Iterator[None]:
    """Give the warnings that every batch repeats once, at the end, with their rows summed."""
    caught: dict[tuple[int, type[Warning], str], None] = {}

    def keep(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        """A batch's label and its probabilities may each warn of the same rows."""
        caught[_job_number.get(), category, message_of(message)] = None

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = keep
        yield
    by_category = defaultdict[type[Warning], MergedNotes](MergedNotes)
    for _, category, message in sorted(caught, key=lambda warning: warning[0]):
        by_category[category].add([message])
    for category, merged in by_category.items():
        for message in merged.notes():
            warnings.warn(message, category, stacklevel=3)
