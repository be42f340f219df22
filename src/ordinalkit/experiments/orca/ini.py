"""The syntax of ORCA's INI dialect: [experiments] of {subsections} of keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ordinalkit.core.messages import suggestion
from ordinalkit.experiments.config.places import NOT_UTF8, FileError

GENERAL, FIXED, SEARCHED = SUBSECTIONS = (
    "general-conf",
    "algorithm-parameters",
    "algorithm-hyper-parameters-to-cv",
)


class Item(NamedTuple):
    """One line of ``key = value``.

    `doubtful` is the start of its comment, where the semicolon may have been meant to separate
    values: it touches the value, or another follows.
    """

    key: str
    value: str
    line: int
    doubtful: str = ""


@dataclass
class Section:
    """One experiment. Each subsection's items are under their keys in lower case."""

    name: str
    line: int
    items: dict[str, dict[str, Item]] = field(default_factory=lambda: {s: {} for s in SUBSECTIONS})


def parse_ini(text: str, path: Path) -> list[Section]:
    """Return a file's experiments, with their values still as text."""
    sections: list[Section] = []
    subsection = None
    for number, raw in enumerate(text.replace("\r\n", "\n").split("\n"), start=1):
        line = raw.partition(";")[0].strip()
        if not line or line.startswith("#"):
            continue
        if "\N{REPLACEMENT CHARACTER}" in line:
            raise FileError(path, number, NOT_UTF8)
        try:
            if line.startswith("["):
                sections.append(Section(_experiment_name(line, sections), number))
                subsection = None
            elif not sections:
                raise ValueError("An experiment starts with its name in brackets, such as [pom].")
            elif line.startswith("{"):
                subsection = known_name(_inside(line, "}"), SUBSECTIONS, "subsection")
            elif subsection is None:
                raise ValueError(f"A subsection such as {{{GENERAL}}} must come before this line.")
            else:
                _add_item(sections[-1].items[subsection], raw, number)
        except ValueError as error:
            raise FileError(path, number, str(error)) from None
    if not sections:
        raise FileError(path, None, "There is no experiment. One starts with a line like [pom].")
    return sections


def known_name(word: str, valid: Iterable[str], kind: str) -> str:
    """Return the valid name that `word` is, in any letter case."""
    names = {name.lower(): name for name in valid}
    if word.lower() not in names:
        raise ValueError(
            f"There is no {kind} {word[:80]!r}. {suggestion(word[:80], names.values())}"
        )
    return names[word.lower()]


def _inside(line: str, closer: str) -> str:
    if not line.endswith(closer) or not line[1:-1].strip():
        raise ValueError(f"This line must be a name between {line[0]} and {closer}, and no more.")
    return line[1:-1].strip()


def _experiment_name(line: str, earlier: list[Section]) -> str:
    name = _inside(line, "]")
    if name.lower() in SUBSECTIONS:
        raise ValueError(f"Brackets start an experiment. Did you mean {{{name}}}?")
    if len(name.encode()) > 100 or not name.isprintable():
        raise ValueError(
            "An experiment's name becomes part of a folder's, so it has at most 100 characters, "
            "all printable."
        )
    for section in earlier:
        if section.name.casefold() == name.casefold():
            raise ValueError(f"[{name}] already began on line {section.line}. Rename one of them.")
    return name


def _add_item(items: dict[str, Item], raw: str, number: int) -> None:
    line, *comments = raw.split(";")
    doubtful = len(comments) > 1 or (comments and not line[-1].isspace())
    key, equals, value = (part.strip() for part in line.partition("="))
    if not key or not equals:
        raise ValueError("This line must be `key = value`, or a comment after ; or #.")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if not value:
        raise ValueError(f"{key[:80]} has no value.")
    if key.lower() in items:
        raise ValueError(f"{key} was already set on line {items[key.lower()].line}.")
    items[key.lower()] = Item(key, value, number, comments[0].strip() if doubtful else "")
