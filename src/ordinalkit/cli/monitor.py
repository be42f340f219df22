"""``ordinalkit monitor``."""

from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say
from ordinalkit.cli.progress import progress

DRIFT_STATUS = 3


def monitor(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file from compare, fit or regress.")
    ],
    data: options.Data,
    out: Annotated[
        Path | None, options.text("--out", "DIR", "Write a page and the tables to this folder.")
    ] = None,
    target: Annotated[
        str | None,
        options.text("--target", "COLUMN", "The true labels, if not under their training name."),
    ] = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    trust: Annotated[
        list[str] | None, options.text("--trust", "TYPE", "Also allow this type in the model file.")
    ] = None,
) -> None:
    """Test new rows for drift from a model's training rows.

    If the table has the target column, the errors are tested too. The exit status is 3 for drift,
    and 0 for none.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.core.output.files import check_folder
    from ordinalkit.workflows.monitor import monitor as monitor_table
    from ordinalkit.workflows.monitor.result import FILES

    if out is not None:
        check_folder(out, FILES, data)
    with progress("Checking"):
        found = monitor_table(**arguments, notify=note)
        if out is not None:  # first, since whoever reads the output may stop early
            found.save(out)
    say(found.text())
    if out is not None:
        say(f"\nWrote {out / 'report.html'}")
    if found.drifted:
        raise typer.Exit(DRIFT_STATUS)
