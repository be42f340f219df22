"""`ordinalkit report`: tables and tests from result folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Any

import typer

from ordinalkit.cli import output
from ordinalkit.core.output.terminal import fill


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
    for comparison in made._comparisons:
        show(comparison.blocks)
    show(made._time_blocks)
    output.note(*made.results.notices)
    output.say(f"Wrote {', '.join(made._written)} in {out}")


def show(blocks: Iterable[Any]) -> None:
    """Print tables and paragraphs to fit the terminal, if any. A star stands for bold type."""
    from ordinalkit.report.document import Table

    width = get_terminal_size(fallback=(10**6, 0)).columns
    for block in blocks:
        if not isinstance(block, Table):
            output.say(fill(block.text, width) + "\n")
            continue
        output.say(fill(block.caption, width))
        lines = [block.header, *(["* " * c.best + c.text for c in row] for row in block.rows)]
        for columns in _column_groups(lines, block.n_labels, width):
            header, *rows = ([line[column] for column in columns] for line in lines)
            output.table(header, rows, ("<" * block.n_labels).ljust(len(header), ">"))
            output.say()


def _column_groups(lines: list[list[str]], n_labels: int, width: int) -> Iterator[list[int]]:
    """Divide a table's columns into groups that fit `width`. Each group repeats the labels."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) + 2 for column in zip(*lines, strict=True)]
    group = labels = list(range(n_labels))
    for column in range(n_labels, len(widths)):
        if group != labels and sum(widths[each] for each in [*group, column]) - 2 > width:
            yield group
            group = labels
        group = [*group, column]
    yield group
