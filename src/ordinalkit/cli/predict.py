"""``ordinalkit predict``."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say, table, write_rows


def predict(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A file from compare, fit, regress or items."),
    ],
    data: options.Data,
    out: options.RowsOut = None,
    coverage: Annotated[
        float | None,
        options.text("--coverage", "SHARE", "Add intervals that hold the truth this often: 0.9."),
    ] = None,
    by_level: Annotated[
        bool, typer.Option("--by-level", help="Have --coverage hold for the rows of each level.")
    ] = False,
    flag: Annotated[
        str | None,
        options.text("--flag", "LEVEL", "Flag rows that are likely to be at this level or above."),
    ] = None,
    recall: Annotated[
        float | None,
        options.text("--recall", "SHARE", "Have --flag find this share of cases: 0.8."),
    ] = None,
    budget: Annotated[
        float | None, options.text("--budget", "SHARE", "Have --flag mark this share of rows: 0.1.")
    ] = None,
    costs: options.Costs = None,
    explain: Annotated[
        int | None, options.text("--explain", "N", "Add each row's N main reasons, such as 3.")
    ] = None,
    groups: Annotated[
        str | None,
        options.text("--groups", "own|typical|average", "With random effects: for which group."),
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
    """Add a saved model's predictions to a table's rows.

    Columns are matched by name. If the table has the target column, the predictions are scored.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.workflows.predict import predict_table

    options.check_rows_output(out, data, model, *filter(None, [costs]))
    found = predict_table(**arguments, notify=note)
    write_rows(found.table, out)
    if found.scores:
        with nullcontext() if out else redirect_stdout(sys.stderr):
            rows = f"{found.n_scored:,} of the {len(found.table):,} rows"
            say(f"\nScores against {found.target!r}, on {rows}:\n")
            table(["metric", "value"], [[k, f"{v:.4f}"] for k, v in found.scores.items()], "<>")
