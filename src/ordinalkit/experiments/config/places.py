"""Say where in an experiment file a fault lies."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ordinalkit.core.arguments import Argument, spell
from ordinalkit.prediction.selection.parameters import ParameterError
from ordinalkit.prediction.selection.runs.records import plain

NOT_UTF8 = "This is not UTF-8 text. Save it as UTF-8."
_OF_A_PATH = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)
_KEYS = {"random_state": "seed", "sample_weight": "weight", "groups": "group"}


class FileError(ValueError):
    """A fault in an experiment file."""

    def __init__(self, path: Path, line: int | None, message: str) -> None:
        super().__init__(f"{path}, line {line}: {message}" if line else f"{path}: {message}")


@contextmanager
def located(path: Path, line_of: Callable[[str], int | None]) -> Iterator[None]:
    """Give errors their file and line. `line_of` takes the parameter at fault, or ""."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        if error.errno is None:
            raise FileError(path, line_of(""), spell(error, as_key)) from None
        if error.filename is None or not isinstance(error, _OF_A_PATH):
            raise  # the machine's fault, such as a full disk, and not the line's
        raise FileError(path, line_of(""), f"{error.filename}: {error.strerror}.") from None
    except ValueError as error:
        parameter = error.parameter if isinstance(error, ParameterError) else ""
        raise FileError(path, line_of(parameter), spell(error, as_key)) from None


def as_key(named: Argument) -> str:
    """Spell an argument as an experiment file has it."""
    name = _KEYS.get(named.name, named.name)
    return f"`{name}`" if named.value is None else f"{name} = {_as_toml(named.value)}"


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_as_toml(str(key))} = {_as_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(plain(value), ensure_ascii=False)
