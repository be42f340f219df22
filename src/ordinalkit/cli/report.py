"""`ordinalkit report`: tables and tests from result folders."""

from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import output


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="A folder that `run` wrote, or several."),
    ],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="The metrics to report, separated by commas.  [default: the experiment's]",
        ),
    ] = None,
    control: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Test every model against this one, not all pairs."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where to write the files.  [default: DIR/report; combined-report for several]",
        ),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The level of the tests.")] = 0.05,
    digits: Annotated[int, typer.Option(min=0, max=12, help="The decimals of each mean.")] = 3,
) -> None:
    """Print an experiment's means, ranks and tests, and write them as Markdown, LaTeX and HTML."""
    from ordinalkit import experiments

    metrics = [name.strip() for name in ",".join(metric or []).split(",") if name.strip()]
    if out is None:
        out = folders[0] / "report" if len(folders) == 1 else Path("combined-report")
    made = experiments.report(
        folders, metric=metrics, control=control, alpha=alpha, digits=digits, out=out
    )
    output.show(made.terminal_blocks(), fit=True)
    output.say()
    output.note(*made.results.notices)
    output.say(f"Wrote {', '.join(made.written_files)} in {out}")
