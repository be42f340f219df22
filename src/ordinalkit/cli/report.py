"""`ordinalkit report`: tables and tests from a result folder."""

from collections.abc import Iterable
from pathlib import Path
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
    from ordinalkit.experiments.comparison import compare, write_report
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
    """Print tables and paragraphs. A star stands for bold type."""
    from ordinalkit.report.document import Table

    for block in blocks:
        if isinstance(block, Table):
            rows = [["* " * cell.best + cell.text for cell in row] for row in block.rows]
            output.say(block.caption)
            output.table(block.header, rows, ("<" * block.n_labels).ljust(len(block.header), ">"))
        else:
            output.say(block.text)
        output.say()
