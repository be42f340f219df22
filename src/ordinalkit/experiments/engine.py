"""Run an experiment: skip what is stored, do the rest, and keep each run as it ends."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from joblib import effective_n_jobs

from ordinalkit.experiments import workers
from ordinalkit.experiments.config.files import read_plan
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.fitting import Task
from ordinalkit.experiments.plan import Plan
from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results
from ordinalkit.experiments.store import Store, assemble

Progress = Callable[[int, int, Run | None], Any]


def run(
    experiment: Experiment | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: Progress | None = None,
    warn: bool = True,
) -> Results:
    """Run every model on every split. A run that fails is recorded, and the others go on.

    Parameters
    ----------
    experiment : Experiment or path
        A path names a TOML file or an ORCA INI file.
    out : path, optional
        The result folder. Each run is stored as it ends, and a later call does only the runs
        that are missing, failed or changed.
    jobs : int
        The number of processes on this machine; -1 is one for each core.
    scheduler : str or distributed.Client, optional
        Do the runs on this Dask cluster. The results depend on neither this nor `jobs`.
    progress : callable, optional
        Called as ``progress(done, total, run)``: first with None for `run`, then as each ends.
    warn : bool
        Whether to issue `Results.notices` as warnings at the end.

    Returns
    -------
    Results

    Examples
    --------
    >>> from ordinalkit.datasets import load_balance_scale
    >>> from ordinalkit.experiments import Dataset, Experiment, run
    >>> data = Dataset(*load_balance_scale(), folds=3)
    >>> run(Experiment([data], ["baseline"]))
    <Results: 3 of 3 runs, 0 failed>
    """
    plan = Plan([experiment]) if isinstance(experiment, Experiment) else read_plan(experiment)
    results = run_plan(plan, out=out, jobs=jobs, scheduler=scheduler, progress=progress)
    for notice in results.notices if warn else ():
        warnings.warn(notice, stacklevel=2)
    return results


def stored_runs(plan: Plan, store: Store) -> dict[str, Run]:
    """Return those of a plan's runs that need not be done again."""
    store.check()
    found = (store.read(task.key) for task in plan.tasks)
    return {run.key: run for run in found if run is not None and run.error is None}


def run_plan(
    plan: Plan,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: Progress | None = None,
    notify: Callable[[str], None] = warnings.warn,
) -> Results:
    """Do the work of `run`. `notify` gets what cannot wait until the end."""
    if not isinstance(jobs, int) or jobs == 0:
        raise ValueError(f"jobs must be 1 or more, or -1 for every core; got {jobs!r}.")
    if scheduler is not None and jobs != 1:
        raise ValueError("Give jobs or a scheduler, not both: a cluster has its own workers.")
    store = None if out is None else Store(out)
    tasks = {task.key: task for task in plan.tasks}
    ended = stored_runs(plan, store) if store else {}
    n_left = len(tasks) - len(ended)

    def waiting() -> Iterator[Task]:
        for key, task in tasks.items():
            if key in ended:
                continue
            if store and (other := store.read(key)) and other.error is None:
                ended[key] = other  # another process has done it meanwhile
            else:
                yield task

    with ExitStack() as stack:
        if scheduler is not None and n_left:
            if isinstance(scheduler, str):
                scheduler = stack.enter_context(workers.connect(scheduler))
            runs = workers.on_cluster(waiting(), scheduler, _each_once(notify))
        elif n_left and (processes := effective_n_jobs(jobs)) > 1:
            runs = workers.in_processes(waiting(), max(2, min(processes, n_left)))
        else:
            runs = workers.here(waiting())
        if store:
            # Once now, so that tables from earlier settings are gone even if this process dies.
            store.publish(assemble(plan.outline, ended))
            stack.callback(lambda: store.publish(assemble(plan.outline, ended)))
        if progress:
            progress(len(ended), len(tasks), None)
        for finished in stack.enter_context(closing(runs)):
            if store:
                store.write(finished)
            ended[finished.key] = finished
            if progress:
                progress(len(ended), len(tasks), finished)
    return assemble(plan.outline, ended)


def _each_once(notify: Callable[[str], None]) -> Callable[[str], None]:
    said: set[str] = set()

    def say(message: str) -> None:
        if message not in said:
            said.add(message)
            notify(message)

    return say
