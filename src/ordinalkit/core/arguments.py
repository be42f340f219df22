"""Messages that name arguments, so that each interface can spell them in its own way.

The library speaks Python. A message keeps the arguments that it names as data, and so the command
line shows flags, and an experiment file's reader shows keys:

>>> message = "Cut it into grades with " + argument("bins", 5) + "."
>>> print(message)
Cut it into grades with bins=5.
>>> spell(ValueError(message), as_flag)
'Cut it into grades with --bins 5.'

Build such a message with ``+``. An f-string or ``str.join`` gives plain text, in Python's spelling.
"""

import csv
import io
import math
import shlex
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NamedTuple

from ordinalkit.core.messages import listing

#: The flags that are not their argument's name.
FLAGS = {"random_state": "seed", "n_jobs": "jobs", "trusted": "trust", "settings": "set"}
#: The part between two arguments of a line to paste.
NEXT = "\0"


class Argument(NamedTuple):
    """An argument's name in Python and, unless it is None, a value to give it."""

    name: str
    value: Any = None


def as_python(named: Argument) -> str:
    """Spell an argument as a call takes it."""
    return f"`{named.name}`" if named.value is None else f"{named.name}={named.value!r}"


def as_flag(named: Argument) -> str:
    """Spell an argument as the command line takes it, quoted for a shell."""
    flag, value = "--" + FLAGS.get(named.name, named.name).replace("_", "-"), named.value
    if value is None or value is True:
        return flag
    if named.name == "schema" and isinstance(value, dict):
        from ordinalkit.core.toml import toml_key, toml_value

        items = [
            f"{toml_key(column)}.{key} = {toml_value(setting)}"
            for column, settings in value.items()
            for key, setting in settings.items()
        ]
    elif isinstance(value, dict):
        items = [("" if key is None else f"{key}=") + _listed(item) for key, item in value.items()]
    else:
        items = [_listed(value)]
    return " ".join(f"{flag} {shlex.quote(item)}" for item in items)


def _listed(value: Any) -> str:
    if not isinstance(value, list | tuple):
        return str(value)
    csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
    return line.getvalue()


def split_list(line: str) -> list[str]:
    """Split a list at its commas. An item that contains one goes in double quotes."""
    rows = csv.reader([" ".join(line.splitlines())], skipinitialspace=True)
    return [item.strip() for item in next(rows, [])]


class Message(str):
    """Text in Python's spelling, with the `parts` from which it was put together."""

    parts: tuple[str | Argument, ...]

    def __new__(cls, *pieces: str | Argument) -> "Message":
        parts = tuple(part for piece in pieces for part in getattr(piece, "parts", [piece]))
        message = super().__new__(cls, _joined(parts, as_python))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, self.parts


def argument(name: str, value: Any = None) -> Message:
    """Return the mention of an argument, to add to the text of an error, a warning or a notice."""
    return Message(Argument(name, value))


def message_of(source: object) -> Message:
    """Return the message of some text, an error or a warning."""
    if isinstance(source, BaseException) and [*map(type, source.args)] == [Message]:
        source = source.args[0]
    return source if isinstance(source, Message) else Message(str(source))


def arguments_in(source: object) -> list[Argument]:
    """Return the arguments that a message names, in order."""
    return [part for part in message_of(source).parts if isinstance(part, Argument)]


def spell(source: object, style: Callable[[Argument], str]) -> str:
    """Return a message's text, with its arguments in the given style."""
    return _joined(message_of(source).parts, style)


def _joined(parts: tuple[str | Argument, ...], style: Callable[[Argument], str]) -> str:
    between = ", " if style is as_python else " "
    return "".join(
        style(part) if isinstance(part, Argument) else between if part == NEXT else part
        for part in parts
    )


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value of an argument that is not among its choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(argument(name) + f" must be one of {listing(choices)}; got {value!r}.")


def check_numbers(*, folds: Any = 2, random_state: Any = 0, n_jobs: Any = None) -> None:
    """Refuse impossible values of the arguments of these names."""
    check_range("folds", folds, 2, 1000)
    check_range("random_state", random_state, 0, 2**32 - 1)
    if not (n_jobs in (None, -1) or (_is_whole(n_jobs) and n_jobs >= 1)):
        raise ValueError(
            argument("n_jobs") + f" must be 1 or more, or -1 for every core; got {n_jobs!r}."
        )


def check_range(name: str, value: Any, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if not (_is_whole(value) and low <= value <= high):
        raise ValueError(argument(name) + f" must be from {low} to {high}; got {value!r}.")


def check_coverage(coverage: object) -> None:
    """Refuse a coverage that is not a probability."""
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(
            argument("coverage")
            + f" must lie between 0 and 1, such as 0.9 for 90%; got {coverage!r}."
        )


def is_finite_number(value: Any) -> bool:
    """Return whether a value is a finite real number, and not a bool."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
