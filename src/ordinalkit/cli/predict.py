"""``ordinalkit predict``."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say, table
from ordinalkit.cli.progress import progress


def predict(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A file from compare, fit, regress or items."),
    ],
    data: options.Data,
    out: options.RowsOut = None,
    coverage: options.Coverage = None,
    by_level: options.ByLevel = False,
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
    skip_bad_rows: Annotated[
        bool,
        typer.Option(
            "--skip-bad-rows", help="Predict the readable rows, and say what is wrong with others."
        ),
    ] = False,
    jobs: options.Jobs = None,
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
    A large CSV or Parquet file is streamed, so it may be of any size.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.workflows.predict import predict_table

    options.check_rows_output(out, data, model, *filter(None, [costs]))
    with _RowProgress(is_shown=bool(out) or not sys.stdout.isatty()) as report:
        found = predict_table(
            **arguments, out=out or _StandardOutput(), progress=report.show, notify=note
        )
    if out:
        say(f"Wrote {found.n_rows:,} {'row' if found.n_rows == 1 else 'rows'} to {out}")
    if found.scores:
        with nullcontext() if out else redirect_stdout(sys.stderr):
            rows = f"{found.n_scored:,} of the {found.n_rows:,} rows"
            say(f"\nScores against {found.target!r}, on {rows}:\n")
            table(["metric", "value"], [[k, f"{v:.4f}"] for k, v in found.scores.items()], "<>")


class _StandardOutput:
    """A terminal gets printable text, and a file or a pipe the bytes that --out would write."""

    def write(self, text: str) -> None:
        if sys.stdout.isatty():
            say(text.removesuffix("\n"))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())


class _RowProgress(ExitStack):
    """Progress that begins with the first report, which a small table never makes."""

    def __init__(self, *, is_shown: bool) -> None:
        super().__init__()
        self._is_shown, self._done = is_shown, 0
        self._advance: Callable[..., None] | None = None

    def show(self, done: int, total: int | None) -> None:
        if not self._is_shown:
            return
        if self._advance is None:
            self._advance = self.enter_context(progress("Reading"))
        if total is not None:
            self._advance(done - self._done, "Predicting", total)
            self._done = done
        if done == total:
            self.close()
