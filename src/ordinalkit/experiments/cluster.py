"""Do runs on a Dask cluster, whose workers may come and go.

Data travels inside each task and is never scattered, so the scheduler can hand a lost worker's runs
to another.
"""

import logging
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from ordinalkit.prediction.selection.runs.records import Run
from ordinalkit.prediction.selection.runs.tasks import Task, describe, perform
from ordinalkit.prediction.selection.runs.workers import DIED

#: The seconds between two looks at the workers, while no run ends.
_PATIENCE = 2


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
    """Yield the runs as they finish. Only a run that kills workers by itself fails for it."""
    cluster = _Cluster(client, notify)
    suspects: list[Task] = []  # Dask gives up on every task that the dying workers held
    try:
        yield from cluster.runs(tasks, suspects)
        for task in suspects:
            guilty: list[Task] = []
            yield from cluster.runs(iter([task]), guilty)
            if guilty:
                yield task.record(error=DIED)
    except Exception:
        if client.status == "running" and not any(f.cancelled() for f in cluster.running):
            raise
        raise OSError("The Dask scheduler was lost. Run again to do the rest.") from None
    finally:
        for future in cluster.running:
            future.release()


class _Cluster:
    def __init__(self, client: Any, notify: Callable[[str], None]) -> None:
        self.client, self.notify = client, notify
        self.running: dict[Any, Task] = {}
        self.had_workers = False
        self.advice = ""

    def runs(self, tasks: Iterator[Task], killed: list[Task]) -> Iterator[Run]:
        """Yield the runs that end, and add to `killed` the tasks whose workers keep dying."""
        from distributed import KilledWorker

        while True:
            threads = list(self.client.nthreads().values())
            # A backlog keeps every worker busy, and tells an adaptive cluster to grow.
            for task in islice(tasks, max(0, 4 * len(threads) + 60 - len(self.running))):
                self._submit(task)
            if not self.running:
                return
            self._advise(threads)
            for future in self._finished():
                task, run = self.running[future], None
                try:
                    run = future.result()
                except KilledWorker:
                    killed.append(task)
                except Exception as error:
                    if future.status != "error":
                        raise
                    run = task.record(error=describe(error))
                del self.running[future]
                if run is not None:
                    yield run

    def _submit(self, task: Task) -> None:
        import cloudpickle

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self.client.submit(_perform_packed, cloudpickle.dumps(task), pure=False)
        self.running[future] = task

    def _finished(self) -> list[Any]:
        from distributed import wait

        with self.client.as_current(), suppress(TimeoutError):
            return list(wait(list(self.running), _PATIENCE, "FIRST_COMPLETED").done)
        return []

    def _advise(self, threads: list[int]) -> None:
        """Say what is amiss with the workers, whenever that changes."""
        advice = ""
        if not threads:
            address = self.client.scheduler.address
            advice = (
                f"The scheduler has no workers {'left' if self.had_workers else 'yet'}. Waiting "
                f"for some to join: `dask worker {address} --nthreads 1` starts one."
            )
        elif max(threads) > 1:
            advice = (
                "A worker process does one run at a time. Start the workers with one thread "
                "each (--nthreads 1), and one for each core (--nworkers)."
            )
        if advice and advice != self.advice:
            self.notify(advice)
        self.advice, self.had_workers = advice, self.had_workers or bool(threads)


def _perform_packed(packed: bytes) -> Run:
    """Unpack on the worker, so that a model that it cannot import is one run's failure."""
    import cloudpickle

    return perform(cloudpickle.loads(packed))
