"""The options that several commands share."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ordinalkit.core.arguments import FLAGS
from ordinalkit.core.arguments import split_list as split
from ordinalkit.core.output.files import check_folder


def text(flag: str, metavar: str, help: str) -> Any:
    """Declare an option that takes a value."""
    return Option(flag, metavar=metavar, help=help)


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, Excel, SPSS, Stata, SAS or Parquet file, or a built-in dataset.",
    ),
]
Target = Annotated[
    str | None, text("--target", "COLUMN", "The column to predict. The default is the last.")
]
Order = Annotated[
    str | None, text("--order", "LABELS", "The levels, lowest first, such as low,medium,high.")
]
Bins = Annotated[
    str | None,
    text("--bins", "N|CUTS", "Bin a continuous target: into N quantile groups, or at cut points."),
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
    str | None,
    text(
        "--group",
        "COLUMN|none",
        "Grouped cross-validation: rows that share a value stay in one fold.",
    ),
]
Time = Annotated[
    str | None,
    text(
        "--time", "COLUMN|none", "Forward validation: test and tune on later rows by this column."
    ),
]
Overrule = Annotated[
    list[str] | None,
    text(
        "--overrule",
        "FINDINGS",
        "Undo the audit's findings: copies (duplicates), groups, drift, or a column's leakage.",
    ),
]
TextModel = Annotated[
    str | None,
    text("--text-model", "NAME", "A pretrained encoder for texts: on Hugging Face, or a folder."),
]
Weights = Annotated[
    str | None, text("--weights", "COLUMN", "Frequency weights: a row of weight 3 is three rows.")
]
SamplingWeights = Annotated[str | None, text("--sampling-weights", "COLUMN", "A survey's weights.")]
Strata = Annotated[str | None, text("--strata", "COLUMN", "A survey's strata.")]
Cluster = Annotated[
    list[str] | None,
    text(
        "--cluster",
        "COLUMNS",
        "Rows that share a value are not independent. One for each stage, or crossed.",
    ),
]
PopulationSize = Annotated[
    list[str] | None,
    text(
        "--population-size",
        "COLUMNS",
        "The finite population correction: each stage's number of units.",
    ),
]
ReplicateWeights = Annotated[
    list[str] | None, text("--replicate-weights", "COLUMNS", "A list, or a pattern such as 'rep*'.")
]
ReplicateType = Annotated[
    str | None, text("--replicate-type", "KIND", "jk1, jkn, brr, fay, sdr or bootstrap.")
]
ReplicateScale = Annotated[
    str | None, text("--replicate-scale", "NUMBERS", "Fay's rho, or JKn's factors.")
]
Confidence = Annotated[float, text("--confidence", "SHARE", "The intervals' coverage.")]
Coverage = Annotated[
    float | None, text("--coverage", "SHARE", "Add intervals that hold the truth this often: 0.9.")
]
ByLevel = Annotated[
    bool, Option("--by-level", help="Have --coverage hold for the rows of each level.")
]
Subset = Annotated[
    str | None,
    text(
        "--subset", "CONDITION", "The rows to analyse, such as 'age >= 18'. All stay in the design."
    ),
]
Sheet = Annotated[str | None, text("--sheet", "NAME", "A workbook's sheet, by name or number.")]
Decimal = Annotated[
    str | None, text("--decimal", "point|comma", "The decimal mark, where a file leaves it open.")
]
Encoding = Annotated[
    str | None, text("--encoding", "NAME", "For text that is not Unicode or Western European.")
]
Separator = Annotated[
    str | None, text("--separator", "MARK", "The delimiter between cells, such as ; or tab.")
]
Header = Annotated[
    int | None, text("--header", "ROW", "The row that names the columns, from 1; 0 for none.")
]
SchemaFile = Annotated[
    list[str] | None,
    text("--schema", "FILE", "How to read the columns: a file from inspect, or a line of one."),
]
Missing = Annotated[
    list[str] | None,
    text("--missing", "[COLUMN=]CODES", 'Cells that mean no answer, such as "Refused,-99".'),
]
Recode = Annotated[
    list[str] | None,
    text("--recode", "[COLUMN=]OLD:NEW", 'Cells to read as others, such as "age=89 or older:89".'),
]
Metric = Annotated[
    str | None,
    text("--metric", "NAME", "What to optimise: mae (the default), amae, accuracy, qwk, rps, ..."),
]
Costs = Annotated[
    Path | None,
    text("--costs", "FILE", "A table of costs to minimise: true levels down, predicted across."),
]
Search = Annotated[
    str,
    text(
        "--search",
        "walk|grid",
        "A local search of each grid from a sensible start, or a full grid search.",
    ),
]
Seed = Annotated[int, text("--seed", "N", "Decides the folds, and any model's random numbers.")]
Jobs = Annotated[int | None, text("--jobs", "N", "The cores to use. The default is all.")]
RowsOut = Annotated[
    Path | None, text("--out", "FILE", "The CSV file to write. The default is standard output.")
]


def missing_codes(lines: list[str] | None) -> dict[str | None, list[str]] | None:
    """Return the codes of ``--missing`` by their column, which is None for all columns."""
    codes: dict[str | None, list[str]] = {}
    for line in lines or ():
        column, equals, rest = line.partition("=")
        for_all = not equals or line.lstrip().startswith('"')
        codes.setdefault(None if for_all else column, []).extend(split(line if for_all else rest))
    return codes or None


def recodes(lines: list[str] | None) -> dict[str | None, dict[str, str]]:
    """Return the pairs of ``--recode`` by their column, which is None for all columns."""
    found: dict[str | None, dict[str, str]] = {}
    for column, pairs in (missing_codes(lines) or {}).items():
        for pair in pairs or [""]:
            old, colon, new = (part.strip() for part in pair.rpartition(":"))
            if not (colon and new):
                raise ValueError(
                    "--recode takes [COLUMN=]OLD:NEW, with commas between pairs, such as "
                    f"'age=89 or older:89'; got {pair!r}."
                )
            found.setdefault(column, {})[old] = new
    return found


def as_arguments(given: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's parameters into its workflow's arguments, less ``--out`` and those unset."""
    names = {flag: name for name, flag in FLAGS.items()}
    parsers: dict[str, Any] = {"order": split, "bins": _bins, "missing": missing_codes}
    parsers |= {"recode": recodes, "replicate_scale": _factors}
    return {
        names.get(flag, flag): parsers[flag](value) if flag in parsers else value
        for flag, value in given.items()
        if flag != "out" and value not in (None, [])
    }


def check_output(path: Path | None, *inputs: str | Path, flag: str = "--out") -> None:
    """Refuse, before any work, a file that can't be written or that is one of the inputs."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give {flag} the name of a file.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not an ordinary file. Give {flag} the name of a file.")
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"Writing {path} would overwrite this command's input. Change {flag}.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{folder} is not a folder that can be written to. Change {flag}.")


def check_rows_output(path: Path | None, *inputs: str | Path, flag: str = "--out") -> None:
    """Also refuse a name that promises something other than CSV."""
    check_output(path, *inputs, flag=flag)
    if path and path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".arff", ".skops"):
        raise ValueError(f"The output is CSV. Use {flag} {path.with_suffix('.csv')}")


def check_results(
    data: str, folder: Path | None, files: Sequence[str], tables: dict[str, Path | None]
) -> None:
    """Check a folder for some `files`, and the further `tables` that are named by their flags."""
    taken = []
    if folder is not None:
        check_folder(folder, files, data)
        check_output(folder / files[0], data)
        taken = [folder.resolve(), *((folder / name).resolve() for name in files)]
    for flag, path in tables.items():
        check_rows_output(path, data, flag=flag)
        if path is not None:
            if path.resolve() in taken:
                raise ValueError(f"Another of the results goes to {path}. Change {flag}.")
            taken.append(path.resolve())


def _factors(line: str) -> float | list[float]:
    try:
        factors = [float(item) for item in split(line)]
    except ValueError:
        raise ValueError(
            f"--replicate-scale takes a number such as 0.5, or several with commas; got {line!r}."
        ) from None
    return factors[0] if len(factors) == 1 else factors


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
