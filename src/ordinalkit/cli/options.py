"""The options that several commands share."""

import csv
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ordinalkit.cli.output import note

if TYPE_CHECKING:
    from ordinalkit.tables.problem import Problem
    from ordinalkit.tables.reading.table import Table


def text(flag: str, metavar: str, help: str) -> Any:
    """Declare an option that takes a value."""
    return Option(flag, metavar=metavar, help=help)


Data = Annotated[
    str,
    Argument(metavar="DATA", help="A CSV, TSV or ARFF file, a workbook, or a built-in dataset."),
]
Target = Annotated[
    str | None, text("--target", "COLUMN", "The column to predict. The default is the last.")
]
Order = Annotated[
    str | None, text("--order", "LABELS", "The levels, lowest first, such as low,medium,high.")
]
Bins = Annotated[
    str | None,
    text("--bins", "N|CUTS", "Grade a continuous target: into N equal groups, or at cut points."),
]
Features = Annotated[list[str] | None, text("--features", "COLUMNS", "Use only these columns.")]
Drop = Annotated[list[str] | None, text("--drop", "COLUMNS", "Leave these columns out.")]
Categorical = Annotated[
    list[str] | None, text("--categorical", "COLUMNS", "Read these columns as categories.")
]
Weight = Annotated[
    str | None, text("--weight", "COLUMN", "The column with each row's weight or count.")
]
Group = Annotated[
    str | None, text("--group", "COLUMN", "Rows that share a value here stay in one fold.")
]
Sheet = Annotated[str | None, text("--sheet", "NAME", "A workbook's sheet, by name or number.")]
Decimal = Annotated[
    str | None, text("--decimal", "point|comma", "The decimal mark, where a file leaves it open.")
]
Encoding = Annotated[
    str | None, text("--encoding", "NAME", "For text that is not Unicode or Western European.")
]
Separator = Annotated[
    str | None, text("--separator", "MARK", "What parts the cells, such as ; or tab.")
]
Header = Annotated[
    int | None, text("--header", "ROW", "The row that names the columns, from 1; 0 for none.")
]
Missing = Annotated[
    list[str] | None,
    text("--missing", "[COLUMN=]CODES", 'Cells that mean no answer, such as "Refused,-99".'),
]
Metric = Annotated[
    str, text("--metric", "NAME", "What to optimise, such as mae, amae, accuracy, qwk or rps.")
]
Seed = Annotated[int, text("--seed", "N", "Decides the folds, and any model's random numbers.")]
Jobs = Annotated[int, text("--jobs", "N", "The number of cores to use; -1 is all.")]
RowsOut = Annotated[
    Path | None, text("--out", "FILE", "The CSV file to write. The default is standard output.")
]


def split(line: str) -> list[str]:
    """Split a list at its commas. An item that contains one goes in double quotes."""
    return [
        item.strip()
        for item in next(csv.reader([" ".join(line.splitlines())], skipinitialspace=True), [])
    ]


def missing_codes(lines: list[str] | None) -> dict[str | None, list[str]] | None:
    """Return the codes of ``--missing`` by their column, which is None for all columns."""
    codes: dict[str | None, list[str]] = {}
    for line in lines or ():
        column, equals, rest = line.partition("=")
        for_all = not equals or line.lstrip().startswith('"')
        codes.setdefault(None if for_all else column, []).extend(split(line if for_all else rest))
    return codes or None


def columns(table: "Table", lists: list[str] | None) -> list[str]:
    """Return the names in an option that may be repeated. A whole name may contain commas."""
    parts = ([line] if table.match(line) else split(line) for line in lists or ())
    return [name for names in parts for name in names if name]


def read_problem(
    data: str,
    *,
    sheet: str | None,
    decimal: str | None,
    encoding: str | None,
    order: str | None,
    bins: str | None,
    features: list[str] | None,
    drop: list[str] | None,
    categorical: list[str] | None,
    **roles: str | None,
) -> tuple["Table", "Problem"]:
    """Read DATA as the shared options say, and print what was assumed, even if that fails."""
    from ordinalkit.tables.problem import open_table, pose_problem

    table = open_table(data, sheet=sheet, decimal=decimal, encoding=encoding)
    try:
        return table, pose_problem(
            table,
            order=None if order is None else split(order),
            bins=None if bins is None else _bins(bins),
            features=columns(table, features),
            drop=columns(table, drop),
            categorical=columns(table, categorical),
            **roles,
        )
    finally:
        note(*table.notices)


def check_output(path: Path | None, *inputs: str | Path) -> None:
    """Refuse, before any work, a file that can't be written or that is one of the inputs."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give --out the name of a file.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not an ordinary file. Give --out the name of a file.")
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"Writing {path} would overwrite this command's input. Change --out.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{folder} is not a folder that can be written to. Change --out.")


def check_rows_output(path: Path | None, *inputs: str | Path) -> None:
    """Also refuse a name that promises something other than CSV."""
    check_output(path, *inputs)
    if path and path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".arff", ".skops"):
        raise ValueError(f"The output is CSV. Use --out {path.with_suffix('.csv')}")


def _bins(line: str) -> int | list[float]:
    if line.strip().isdecimal():
        return int(line)
    try:
        cuts = [float(item) for item in split(line) if item]
    except ValueError:
        cuts = []
    if not cuts or not all(map(math.isfinite, cuts)):
        raise ValueError(
            f"--bins takes a number of grades, such as 5, or cut points, such as 18.5,25,30; got "
            f"{line!r}."
        )
    return cuts


def check_numbers(*, folds: int, seed: int, jobs: int) -> None:
    """Refuse impossible values of --folds, --seed and --jobs."""
    if not 2 <= folds <= 1000:
        raise ValueError(f"--folds must be from 2 to 1000; got {folds}.")
    if not 0 <= seed < 2**32:
        raise ValueError(f"--seed must be from 0 to {2**32 - 1}; got {seed}.")
    if jobs < 1 and jobs != -1:
        raise ValueError(f"--jobs must be 1 or more, or -1 for every core; got {jobs}.")


def headline(problem: "Problem") -> str:
    """Return a line that says what is predicted, and from how much."""
    rows, width = problem.X.shape
    levels = sorted(set(problem.labels)) if problem.counted else problem.order
    shown = levels if len(levels) <= 12 else [*levels[:3], "...", levels[-1]]
    return (
        f"{problem.name}: {rows:,} rows, {width:,} column{'s' * (width != 1)} to predict "
        f"{problem.target} ({' < '.join(map(str, shown))})"
    )
