"""``ordinalkit inspect``."""

from pathlib import Path
from typing import Annotated

from ordinalkit.cli import options
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress


def inspect(
    data: options.Data,
    target: Annotated[
        str | None, options.text("--target", "COLUMN", "The column to predict or explain.")
    ] = None,
    out: Annotated[
        Path | None, options.text("--out", "FILE", "Write a schema file to edit: columns.toml.")
    ] = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
) -> None:
    """Show how each column is read, what the audit finds, and every open question.

    Start here. To settle a question or correct a column, edit the file that --out writes, and give
    it to any command with --schema.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.workflows.inspect import inspect as inspect_table

    options.check_output(out, data)
    if out is not None and out.exists() and out.resolve() not in map(_resolved, schema or ()):
        raise ValueError(
            f"{out} exists, and may hold your answers. Add --schema {out} to keep them in the new "
            "file, or delete it first."
        )
    with progress("Reading"):
        found = inspect_table(**arguments)
        if out is not None:  # first, since whoever reads the output may stop early
            found.save(out)
    say(found.text(on_command_line=True))
    if out is not None:
        say(f"\nWrote {out}. Edit it, and add --schema {out} to any command.")


def _resolved(path: str) -> Path:
    return Path(path).resolve()
