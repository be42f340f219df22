"""Say where in an experiment file a fault lies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ordinalkit.selection.parameters import ParameterError

NOT_UTF8 = "This is not UTF-8 text. Save it as UTF-8."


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
    except (ValueError, OSError) as error:
        parameter = error.parameter if isinstance(error, ParameterError) else ""
        raise FileError(path, line_of(parameter), str(error)) from None
