"""The command, and the Python call, that would make a report again."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ordinalkit.core.arguments import Argument, as_flag, as_python

_REPEATED_FLAGS = ("models", "features", "drop", "categorical", "overrule", "schema")


def shell_command(call: Sequence[Argument], folder: Path) -> str:
    """`call` has the arguments that were given, with the data first."""
    data, *options = call
    words = ["ordinalkit compare", shlex.quote(data.value)]
    for name, value in [*options, ("out", os.fspath(folder))]:
        items = value if name in _REPEATED_FLAGS else [value]
        words += [as_flag(Argument(name, item)) for item in items]
    return " ".join(words)


def python_call(call: Sequence[Argument], folder: Path) -> str:
    """As `shell_command`, in Python."""
    data, *options = (
        named if not hasattr(named.value, "shape") else named._replace(value=_Name(named.name))
        for named in call
    )
    arguments = ", ".join([repr(data.value), *map(as_python, options)])
    return f"ok.compare({arguments}).save({os.fspath(folder)!r})"


class _Name(str):
    """A frame or an array in a call, shown by its argument's name."""

    def __repr__(self) -> str:
        return str(self)
