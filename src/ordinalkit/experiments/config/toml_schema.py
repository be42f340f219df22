"""What a TOML experiment file may hold, and where in the text each value stands."""

import re
import tomllib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ordinalkit.core.messages import did_you_mean, suggestion
from ordinalkit.experiments.config.places import NOT_UTF8, FileError

Location = tuple[str | int, ...]

_BACKSLASH = "Write a path with / in place of \\, or between single quotes."
#: What to do about a line that is not TOML, by the first pattern that it has.
_REMEDIES = {
    r"[“”‘’]": 'Use straight quotes: ".',
    r"[^\S \t]": "This line has a no-break space or the like. Type an ordinary one.",
    r"\\": _BACKSLASH,
    r"^\s*\[\[": "Give a list either as `key = [...]` or as [[key]] tables, not both.",
    r"^\s*[;%]": "A comment starts with #.",
    r"\b(True|False)\b": "Write true and false in lower case.",
    r"=.*[\d.)][:^]": 'A MATLAB vector goes in quotes, as in "10.^(-3:3)".',
    r"[\s,=\[-]\.\d": "A number starts with a digit, as in 0.1.",
    r"=[\s\[]*[^\W\d]": 'Text goes in quotes, as in "pom".',
}
#: What a key takes, where the name of a type would not say it.
_TAKES = {
    "order": 'a list of labels, such as ["low", "medium", "high"]',
    "bins": "a number of grades, such as 5, or a list of cut points, such as [18.5, 25, 30]",
    "missing": 'a list, such as ["Refused", -99], or a table of them, such as { age = [999] }',
    "recode": 'a table, such as { age = { "89 or older" = 89 } }',
    "sheet": "a sheet's name or its number",
    "costs": "a file's name, or a list of rows, such as [[0, 1], [5, 0]]",
    "grid": "a table, such as { C = [1, 10] }",
    "settings": "a table, such as { C = 10 }",
}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _named_by(key: str) -> BeforeValidator:
    """Let a bare name stand for a table with only that key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _unescaped(path: str) -> str:
    if re.search(r"[\b\t\n\f\r]", path):
        raise ValueError(f"TOML reads the backslash in {path!r} as an escape. {_BACKSLASH}")
    return path


_Names = Annotated[list[str], BeforeValidator(_as_list)]
_Codes = Annotated[list[str | int | float], BeforeValidator(_one_or_more)]
_Path = Annotated[str, AfterValidator(_unescaped)]
_Costs = _Path | list[list[float]] | dict[str, dict[str, float]]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class SplitsTable(_Table):
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=1, ge=1)
    first: int | None = Field(default=None, ge=1)


class DatasetTable(SplitsTable):
    source: _Path | None = None
    all_in: _Path | None = None
    name: str | None = None
    costs: _Costs | None = None
    target: str | None = None
    order: list[str | int | float | bool] | None = None
    sheet: str | int | None = None
    drop: _Names = []
    features: _Names = []
    categorical: _Names = []
    weight: str | None = None
    group: str | None = None
    overrule: _Names = []
    time: str | None = None
    test: _Path | None = None
    bins: int | list[float] | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    separator: str | None = None
    header: int | None = Field(default=None, ge=0)
    missing: _Codes | dict[str, _Codes] | None = None
    recode: dict[str, str | float | dict[str, str | float]] | None = None
    schema_file: str | None = Field(None, alias="schema")  # Pydantic's models have a `schema`


class ModelTable(_Table):
    model: str
    name: str | None = None
    settings: dict[str, Any] = {}
    grid: dict[str, Any] | None = None
    max_rows: int | None = Field(default=None, ge=10)


class MetricTable(_Table):
    """A metric of the user's own, or else just the name of one of ours."""

    function: str | None = None
    greater_is_better: bool | None = None
    name: str | None = None
    settings: dict[str, Any] = {}


_Metric = Annotated[MetricTable, _named_by("name")]


class ExperimentFile(_Table):
    datasets: Annotated[
        list[Annotated[DatasetTable, _named_by("source")]], BeforeValidator(_as_list)
    ]
    models: Annotated[list[Annotated[ModelTable, _named_by("model")]], BeforeValidator(_as_list)]
    splits: SplitsTable = SplitsTable()
    metric: _Metric = MetricTable(name="mae")
    metrics: Annotated[list[_Metric], BeforeValidator(_as_list)] = []
    costs: _Costs | None = None
    inner_folds: int = Field(default=5, ge=2)
    prepare: str = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)
    score_training: bool = False


_TABLES: dict[Any, type[_Table]] = {
    "datasets": DatasetTable,
    "models": ModelTable,
    "metric": MetricTable,
    "metrics": MetricTable,
    "splits": SplitsTable,
}


def parse_toml(text: str, path: Path) -> ExperimentFile:
    """Read and check a file's keys and the types of their values."""
    if (offset := text.find("\N{REPLACEMENT CHARACTER}")) >= 0:
        raise FileError(path, text.count("\n", 0, offset) + 1, NOT_UTF8)
    try:
        return ExperimentFile.model_validate(tomllib.loads(text))
    except RecursionError:
        raise FileError(path, None, "The brackets are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        number = re.match(r"line (\d+)", place)
        line = int(number[1]) if number else text.rstrip().count("\n") + 1
        typed = text.split("\n")[line - 1][:1000]
        remedy = next((f" {v}" for k, v in _REMEDIES.items() if re.search(k, typed)), "")
        raise FileError(path, line, f"This is not valid TOML: {reason}.{remedy}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and says more.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise FileError(path, line_of(text, fault["loc"]), _describe(fault)) from None


def _describe(fault: Any) -> str:
    location = fault["loc"]
    key = [part for part in location if isinstance(part, str)][-1]
    if location == ("metric",):
        return "metric should be one metric's name or table; list further ones in `metrics`."
    if fault["type"] == "missing":
        return f"The key `{key}` is missing."
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] != "extra_forbidden":
        reason = "Input should be a table" if fault["type"] == "model_type" else fault["msg"]
        wanted = (f"{part} should be {_TAKES[part]}" for part in location if part in _TAKES)
        return f"{next(wanted, reason.replace('Input', key))}; got {fault['input']!r:.80}."
    table = _TABLES[location[0]] if len(location) > 1 else ExperimentFile
    message = f"There is no key {key!r} here."
    if key in ExperimentFile.model_fields:
        return f"{message} It belongs at the top of the file, before the first [table]."
    if table is ExperimentFile and key in SplitsTable.model_fields:
        return f"{message} It belongs under [splits]."
    keys = [field.alias or name for name, field in table.model_fields.items()]
    message += f" {suggestion(key, keys)}"
    if table is ModelTable and did_you_mean(key, keys) is None:
        message += " A model's own parameters go in its `settings` or its `grid`."
    return message


def line_of(text: str, location: Location) -> int | None:
    """Return the line that first gives a value, or else the nearest table that would hold it.

    tomllib keeps no positions, so look for the shortest start of the text that has the value.
    """
    lines = text.split("\n")

    def reached(count: int) -> int:
        for end in range(count, len(lines) + 1):
            for closer in ("", "]", "]}", "]}]"):  # a start may stop inside an array
                with suppress(tomllib.TOMLDecodeError):
                    return _depth(tomllib.loads("\n".join([*lines[:end], closer])), location)
        return 0

    return bisect_left(range(len(lines) + 1), reached(len(lines)), key=reached) or None


def _depth(document: Any, location: Location) -> int:
    """Count how many steps of `location` can be taken."""
    for steps, step in enumerate(location):
        if isinstance(document, dict) and step == 0:
            continue  # one table where a list of them may stand
        if not isinstance(document, dict | list):
            return steps
        try:
            document = document[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return steps
    return len(location)
