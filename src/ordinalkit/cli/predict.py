"""``ordinalkit predict``."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say, table, write_rows


def predict(
    model_file: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file from fit or compare.")
    ],
    data: options.Data,
    out: options.RowsOut = None,
    target: Annotated[
        str | None,
        options.text("--target", "COLUMN", "The true labels, if not under their training name."),
    ] = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    trust: Annotated[
        list[str] | None, options.text("--trust", "TYPE", "Also allow this type in the model file.")
    ] = None,
) -> None:
    """Add a saved model's predictions to a table's rows.

    Columns are matched by name. If the table has the target column, the predictions are scored.
    """
    from ordinalkit.persistence.model_files import read_model_file
    from ordinalkit.tables.apply import features_for
    from ordinalkit.tables.outputs import outputs_of, score
    from ordinalkit.tables.problem import open_table
    from ordinalkit.tables.write import with_columns

    options.check_rows_output(out, data, model_file)
    model, training = read_model_file(model_file, trusted=trust or ())
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_file} holds a {type(model).__name__}, which does not predict.")
    rows = open_table(data, sheet=sheet, decimal=decimal, encoding=encoding)
    try:
        target = rows.find(target) if target else rows.match(training.get("target", ""))
        X = features_for(model, rows, training)
        if target is None and not hasattr(X, "columns") and len(rows.columns) > X.shape[1]:
            target = list(rows.columns)[-1]
        outputs = outputs_of(model, X)
        frame = with_columns(rows, outputs)
    finally:
        note(*rows.notices)
    write_rows(frame, out)

    try:
        scores, count = score(model, rows, target, outputs, training) if target else ({}, 0)
    except ValueError as error:
        scores, count = {}, 0
        rows.notices.append(f"The predictions are not scored. {error}")
    note(*rows.notices)
    if scores:
        with nullcontext() if out else redirect_stdout(sys.stderr):
            say(f"\nScores against {target!r}, on {count:,} of the {len(frame):,} rows:\n")
            table(["metric", "value"], [[name, f"{v:.4f}"] for name, v in scores.items()], "<>")
