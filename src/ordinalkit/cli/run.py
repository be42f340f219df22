"""`ordinalkit run`: an experiment file, into a result folder."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordinalkit.cli import output
from ordinalkit.cli.progress import progress
from ordinalkit.core.output.document import TableBlock, cells

if TYPE_CHECKING:  # --help must not wait for scikit-learn
    from ordinalkit.experiments import Preview, Run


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
    from ordinalkit import experiments
    from ordinalkit.experiments.reporting.tables import means_table

    out = Path(f"{file.stem}-results") if out is None else out
    if dry_run:
        plan = experiments.preview(file, out=out)
        _show_tables(plan)
        _show_counts(plan, out)
        return

    try:
        with _Display(out) as display:
            results = experiments.run(
                file,
                out=out,
                jobs=jobs,
                scheduler=scheduler,
                progress=display.progress,
                warn=False,
                on_start=display.start,
            )
    except KeyboardInterrupt:
        output.note(f"Stopped. The finished runs are in {out}; the same command does the rest.")
        raise typer.Exit(130) from None
    output.say()
    output.show(means_table(results, results.outline.metrics[0]), fit=True)
    output.say()
    output.note(*results.notices)
    written = "results.csv" if results.outline.orca is None else "results.csv and Results/"
    output.say(f"Wrote {written} in {out}. For ranks and tests, pass it to `ordinalkit report`.")
    if results.failures:
        output.fail(
            f"{len(results.failures)} of the {len(results.runs)} runs failed. results.csv has each "
            "error, and the same command tries them again."
        )


class _Display(ExitStack):
    """The counts of runs, and then a progress bar."""

    def __init__(self, out: Path) -> None:
        super().__init__()
        self.out, self.shown = out, 0

    def start(self, plan: "Preview") -> None:
        _show_counts(plan, self.out)
        self.advance = self.enter_context(progress("Running", plan.n_runs))

    def progress(self, done: int, total: int, last: "Run | None") -> None:
        self.advance(done - self.shown, f"{last.model} on {last.dataset}" if last else None)
        self.shown = done


def _show_tables(plan: "Preview") -> None:
    datasets = TableBlock("", list(plan.datasets), cells(plan.datasets.to_numpy()))
    models = plan.models.assign(fits=plan.models["fits"].map("{:,}".format))
    header = [*models.columns[:-1], "search (values)"]
    output.show([datasets, TableBlock("", header, cells(models.to_numpy()), n_remarks=1)])
    output.say()


def _show_counts(plan: "Preview", out: Path) -> None:
    planned = "1 run" if plan.n_runs == 1 else f"{plan.n_runs} runs"
    output.say(f"{planned}: {plan.n_stored} already in {out}, {plan.n_runs - plan.n_stored} to do.")
    output.note(*plan.notices)
