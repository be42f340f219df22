"""`ordinalkit run`: an experiment file, into a result folder."""

from collections import Counter
from math import prod
from pathlib import Path
from typing import Annotated, Any

import typer

from ordinalkit.cli import output
from ordinalkit.cli.report import show


def run(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A TOML file, or one of ORCA's INI files.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The result folder. Runs that it holds are not done again.  "
            "[default: FILE's name and -results]",
        ),
    ] = None,
    jobs: Annotated[
        int, typer.Option(help="The number of processes; -1 is one for each core.")
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Do the runs on this Dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything and print the plan; fit nothing.")
    ] = False,
) -> None:
    """Run an experiment file: many models on many datasets, by nested cross-validation."""
    from ordinalkit.experiments.config.files import read_plan
    from ordinalkit.experiments.engine import run_plan, stored_runs
    from ordinalkit.experiments.reporting.tables import means_table
    from ordinalkit.experiments.store import Store

    plan = read_plan(file)
    out = Path(f"{file.stem}-results") if out is None else out
    store, keys = Store(out), {task.key for task in plan.tasks}
    n_stored = len(stored_runs(plan, store))
    if dry_run:
        _show_plan(plan)
    planned = f"{len(keys)} run{'s' * (len(keys) != 1)}"
    output.say(f"{planned}: {n_stored} already in {out}, {len(keys) - n_stored} to do.")
    output.note(*plan.outline.notices)
    if earlier := len(store.stored() - keys):
        output.note(f"{out} also holds {earlier} runs of other settings: kept, but not reported.")
    if dry_run:
        return

    try:
        with output.progress("Running", len(keys)) as advance:
            shown = 0

            def progress(done: int, total: int, last: Any) -> None:
                nonlocal shown
                advance(done - shown, last and f"{last.model} on {last.dataset}")
                shown = done

            results = run_plan(
                plan, out=out, jobs=jobs, scheduler=scheduler, progress=progress, notify=output.note
            )
    except KeyboardInterrupt:
        output.note(f"Stopped. The finished runs are in {out}; the same command does the rest.")
        raise typer.Exit(130) from None
    output.say()
    show(means_table(results, plan.outline.metrics[0]))
    output.note(*results.notices)
    written = "results.csv" if plan.orca is None else "results.csv and Results/"
    output.say(f"Wrote {written} in {out}. For ranks and tests, pass it to `ordinalkit report`.")
    if results.failures:
        output.fail(
            f"{len(results.failures)} of the {len(results.runs)} runs failed. results.csv has each "
            "error, and the same command tries them again."
        )


def _show_plan(plan: Any) -> None:
    datasets = {d.name: d for experiment in plan.experiments for d in experiment.datasets}
    output.table(
        ["dataset", "rows", "features", "levels", "splits"],
        [[name, *d._rows.X.shape, len(d.order), d.n_splits] for name, d in datasets.items()],
        "<>>>>",
    )
    output.say()
    runs = Counter(task.model for task in plan.tasks)
    rows = []
    for experiment in plan.experiments:
        for model in experiment.models:
            cells = prod(map(len, model.grid.values()))
            fits = runs[model.name] * (1 + bool(model.grid) * cells * experiment._inner_folds)
            search = ", ".join(f"{name} ({len(values)})" for name, values in model.grid.items())
            tuning = f"{search} for {experiment.metric}" if search else "none"
            rows.append([model.name, runs[model.name], cells, f"{fits:,}", tuning])
    output.table(["model", "runs", "cells", "fits", "search (values)"], rows, "<>>><")
    output.say()
