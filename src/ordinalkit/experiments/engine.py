"""Run an experiment: skip what is stored, do the rest, and keep each run as it ends."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from ordinalkit.core.arguments import argument
from ordinalkit.experiments import cluster
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.own_metrics import scored
from ordinalkit.experiments.plan import Plan, Preview
from ordinalkit.experiments.results import Results
from ordinalkit.experiments.store import Store, assemble
from ordinalkit.prediction.selection.runs import workers
from ordinalkit.prediction.selection.runs.records import Run
from ordinalkit.prediction.selection.runs.tasks import Task

Progress = Callable[[int, int, Run | None], Any]


def run(
    experiment: Experiment | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: Progress | None = None,
    warn: bool = True,
    on_start: Callable[[Preview], Any] | None = None,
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
    on_start : callable, optional
        Called before the first fit, with what `preview` would return.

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
    if not isinstance(jobs, int) or jobs == 0:
        problem = f" must be 1 or more, or -1 for every core; got {jobs!r}."
        raise ValueError(argument("jobs") + problem)
    if scheduler is not None and jobs != 1:
        either = argument("jobs") + " or " + argument("scheduler")
        raise ValueError("Give " + either + ", not both: a cluster has its own workers.")
    plan, store = _plan(experiment), None if out is None else Store(out)
    ended = _stored_runs(plan, store)
    if on_start:
        on_start(_preview(plan, store, len(ended)))
    if store and _outdated(plan, store):
        if warn:
            warnings.warn(_outdated_notice(plan, store), stacklevel=2)
        store.keep_copy()
    _do_the_rest(plan, store, ended, jobs, scheduler, progress)
    results = _results(plan, ended)
    for notice in results.notices if warn else ():
        warnings.warn(notice, stacklevel=2)
    return results


def preview(
    experiment: Experiment | str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None
) -> Preview:
    """Check an experiment, and return what `run` would do with it. Nothing is fitted or written."""
    plan, store = _plan(experiment), None if out is None else Store(out)
    return _preview(plan, store, len(_stored_runs(plan, store)))


def _plan(experiment: Experiment | str | os.PathLike[str]) -> Plan:
    if isinstance(experiment, Experiment):
        return Plan([experiment])
    from ordinalkit.experiments.config.files import read_plan  # Pydantic is slow to import

    return read_plan(experiment)


def _preview(plan: Plan, store: Store | None, n_stored: int) -> Preview:
    keys, notices = {task.key for task in plan.tasks}, list(plan.outline.notices)
    outdated = _outdated(plan, store) if store else set()
    if store and outdated:
        notices.append(_outdated_notice(plan, store))
    if store and (others := len(store.stored() - keys - outdated)):
        notices.append(
            f"{store.folder} also holds {others} runs of other settings: kept, but not reported."
        )
    return Preview(
        datasets=plan.dataset_table(),
        models=plan.model_table(),
        n_runs=len(keys),
        n_stored=n_stored,
        notices=notices,
    )


def _outdated(plan: Plan, store: Store) -> set[str]:
    """Return the keys of the runs that an earlier release reported, and that this plan lacks."""
    return store.keys_of_earlier_format() - {task.key for task in plan.tasks}


def _outdated_notice(plan: Plan, store: Store) -> str:
    return (
        f"{store.folder} is from an earlier release of ordinalkit. Of its runs, "
        f"{len(_outdated(plan, store))} can't be reused and are done again. The earlier results "
        f"are kept, whole, in {store.copy_folder}."
    )


def _stored_runs(plan: Plan, store: Store | None) -> dict[str, Run]:
    """Return those of a plan's runs that need not be done again."""
    if store is None:
        return {}
    store.check()
    found = (store.read(task.key) for task in plan.tasks)
    return {run.key: run for run in found if run is not None and run.error is None}


def _results(plan: Plan, ended: dict[str, Run]) -> Results:
    results = assemble(plan.outline, ended)
    if plan.outline.own_metrics:
        splits = {task.key: task.split for task in plan.tasks}
        results.runs = [scored(r, splits[r.key], plan.own_metrics[r.dataset]) for r in results.runs]
    return results


def _do_the_rest(
    plan: Plan,
    store: Store | None,
    ended: dict[str, Run],
    jobs: int,
    scheduler: Any,
    progress: Progress | None,
) -> None:
    """Add the missing runs to `ended`, and to the store."""
    tasks = {task.key: task for task in plan.tasks}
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
                scheduler = stack.enter_context(cluster.connect(scheduler))
            runs = cluster.on_cluster(waiting(), scheduler, warnings.warn)
        else:
            runs = workers.on_this_machine(waiting(), n_left, jobs)
        if store:
            # Once now, so that tables from earlier settings are gone even if this process dies.
            store.publish(_results(plan, ended))
            stack.callback(lambda: store.publish(_results(plan, ended)))
        if progress:
            progress(len(ended), len(tasks), None)
        for finished in stack.enter_context(closing(runs)):
            if store:
                store.write(finished)
            ended[finished.key] = finished
            if progress:
                progress(len(ended), len(tasks), finished)
