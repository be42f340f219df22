"""`ordinalkit report`: tables and tests from a result folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shutil import get_terminal_size
from textwrap import fill
from typing import Annotated, Any

import typer

from ordinalkit.cli import output


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="The metrics to report, separated by commas.  [default: the experiment's]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write the files.  [default: DIR/report]"),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The level of the tests.")] = 0.05,
    digits: Annotated[int, typer.Option(min=0, max=12, help="The decimals of each mean.")] = 3,
) -> None:
    """Print an experiment's means, ranks and tests, and write them as Markdown, LaTeX and HTML."""
    from ordinalkit.experiments import load_results
    from ordinalkit.experiments.reporting.files import write_report
    from ordinalkit.experiments.reporting.tables import compare
    from ordinalkit.metrics import scorer

    if not 1e-6 <= alpha < 1:
        raise ValueError(f"--alpha must lie between 0.000001 and 1, such as 0.05; got {alpha:g}.")
    asked = [
        scorer(name.strip()).name for name in ",".join(metric or []).split(",") if name.strip()
    ]
    results = load_results(folder)
    if len(results.failures) == len(results.runs):
        output.note(*results.notices)
        raise ValueError(f"No run in {folder} has succeeded yet, so there is nothing to report.")
    comparisons = [
        compare(results, name, alpha=alpha, digits=digits)
        for name in dict.fromkeys(asked or results._outline.metrics)
    ]
    for comparison in comparisons:
        show(comparison.blocks)
    output.note(*results.notices)
    out = folder / "report" if out is None else out
    names = write_report(results, comparisons, out, f"Results of {folder.resolve().name}", alpha)
    output.say(f"Wrote {', '.join(names)} in {out}")


def show(blocks: Iterable[Any]) -> None:
    """Print tables and paragraphs to fit the terminal, if any. A star stands for bold type."""
    from ordinalkit.report.document import Table

    width = get_terminal_size(fallback=(10**6, 0)).columns
    for block in blocks:
        if not isinstance(block, Table):
            output.say(fill(block.text, width, break_on_hyphens=False) + "\n")
            continue
        output.say(fill(block.caption, width, break_on_hyphens=False))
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
