"""What the user declares about a table's columns: in a schema file, a dict, or a line of TOML."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion

#: The version of schema files. Every later release reads every earlier one.
FORMAT_VERSION = 1
MAX_BYTES = 50_000_000

KIND_NAMES = (
    "number",
    "category",
    "ordered category",
    "entity",
    "multiple response",
    "check box",
    "date",
    "duration",
    "text",
    "identifier",
    "empty",
)


@dataclass(frozen=True)
class Declaration:
    """The user's word on one column. Whatever is None is left to inference.

    Attributes
    ----------
    kind : str, optional
        One of the `KIND_NAMES`.
    levels : list, optional
        From lowest to highest, unless the `kind` is "category": then the first is the baseline.
    missing : list, optional
        The cells that mean no answer, beside blanks. No other is then taken for one.
    recode : dict, optional
    used : bool, optional
        False leaves the column out. True keeps it, though it looks like an identifier or a leak.
    date_format : str, optional
        As `strptime` takes it, such as "%d/%m/%y".
    latest_year : int, optional
        The last year that two digits may stand for.
    separator : str, optional
        What parts the options of a multiple response.
    """

    kind: str | None = None
    levels: list[Any] | None = None
    missing: list[Any] | None = None
    recode: dict[str, Any] | None = None
    used: bool | None = None
    date_format: str | None = None
    latest_year: int | None = None
    separator: str | None = None


@dataclass(frozen=True)
class Declarations:
    """Each declared column, by the name that the user wrote, and the target if it is named."""

    columns: dict[str, Declaration] = field(default_factory=dict)
    target: str | None = None


def _is_cell(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(map(_is_cell, value))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


#: Each key's test, and the words for what passes it.
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "kind": (_is_text, 'a name, such as "number"'),
    "levels": (_is_list, 'a list, such as ["low", "high"]'),
    "missing": (_is_list, "a list, such as [98, 99]"),
    "recode": (
        lambda value: isinstance(value, Mapping) and all(map(_is_cell, value.values())),
        'a table, such as { "89 or older" = 89 }',
    ),
    "used": (lambda value: isinstance(value, bool), "true or false"),
    "date_format": (_is_text, 'text, such as "%d/%m/%Y"'),
    "latest_year": (lambda value: type(value) is int and 1000 <= value <= 9999, "a year"),
    "separator": (_is_text, 'text, such as ";"'),
}


def read_declarations(schema: Any) -> Declarations:
    """Read the argument `schema`. In a list, later items override earlier ones key by key.

    >>> read_declarations([{"x": {"kind": "number"}}, "x.missing = [9]"]).columns["x"].missing
    [9]
    """
    columns: dict[str, Declaration] = {}
    target = None
    for source in schema if isinstance(schema, list | tuple) else [schema]:
        if source is None:
            continue
        where, own_target, settings = _settings_in(source)
        target = own_target or target
        for name, own in settings.items():
            checked = _checked(own, str(name), where)
            columns[str(name)] = replace(columns.get(str(name), Declaration()), **checked)
    return Declarations(columns, target)


def _settings_in(source: Any) -> tuple[str, str | None, Mapping[Any, Any]]:
    """Return a source's name for messages, its target, and each column's settings."""
    if isinstance(source, Mapping):
        return argument("schema"), None, source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            argument("schema") + " takes a file's path, or a dict such as "
            f"{{'age': {{'missing': [99]}}}}; got {source!r:.80}."
        )
    if isinstance(source, str) and "=" in source and not os.path.isfile(source):
        return argument("schema"), None, _parsed(source, repr(source))
    path = Path(source)
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no schema file {str(path)!r}. `ordinalkit inspect` writes one."
        )
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is past a schema file's limit of {MAX_BYTES // 10**6} MB.")
    try:
        content = _parsed(path.read_text(encoding="utf-8-sig"), path.name)
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    return path.name, *_file_parts(content, path.name)


def _parsed(text: str, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(
            f"{where} is not valid TOML: {error}. Text goes in double quotes, and a column has "
            "each key once."
        ) from None


def _file_parts(content: dict[str, Any], name: str) -> tuple[str | None, Mapping[Any, Any]]:
    top_keys = ("format_version", "target", "columns")
    for key in content:
        if key not in top_keys:
            raise ValueError(
                f"{name} has the unknown key {key!r}. {suggestion(key, top_keys)} A column's "
                "settings go under [columns.NAME]."
            )
    if (version := content.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version!r}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade ordinalkit."
        )
    target, columns = content.get("target"), content.get("columns", {})
    if not (target is None or _is_text(target)) or not isinstance(columns, Mapping):
        raise ValueError(f"In {name}, target is a column's name, and columns are [columns.NAME].")
    return target, columns


def _checked(settings: Any, column: str, where: str) -> dict[str, Any]:
    opening = "In " + where + f", the column {column!r}"
    if not isinstance(settings, Mapping):
        raise ValueError(opening + f' needs keys, such as kind = "number"; got {settings!r:.80}.')
    for key, value in settings.items():
        if key not in _KEYS:
            raise ValueError(opening + f" has the unknown key {key!r}. {suggestion(key, _KEYS)}")
        is_valid, wanted = _KEYS[key]
        if not is_valid(value):
            raise ValueError(opening + f" needs {wanted} for {key}; got {value!r:.80}.")
    if (kind := settings.get("kind")) is not None and kind not in KIND_NAMES:
        raise ValueError(
            opening + f" has the unknown kind {kind!r}. {suggestion(kind, KIND_NAMES)}"
        )
    return {key: list(own) if isinstance(own, tuple) else own for key, own in settings.items()}
