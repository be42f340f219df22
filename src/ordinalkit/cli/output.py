"""What every command prints, and how it fails.

Results go to standard output. Notes, progress and errors go to standard error. Users' text is never
read as markup, and its control characters never reach the terminal.
"""

import io
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn, ParamSpec

import typer

from ordinalkit._arguments import as_flag, spell

Arguments = ParamSpec("Arguments")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_noted: list[str] = []


def printable(text: object) -> str:
    """Spell arguments as flags, and spell out the characters that would command a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], spell(text, as_flag))


def say(text: object = "") -> None:
    """Print a result."""
    print(printable(text))


def note(*sentences: object) -> None:
    """Print each remark that this command has not made yet."""
    for sentence in map(printable, sentences):
        if sentence not in _noted:
            _noted.append(sentence)
            sys.stdout.flush()
            print(f"Note: {sentence}", file=sys.stderr)


def notes() -> list[str]:
    """Return the remarks that this command has made."""
    return list(_noted)


def fail(message: object) -> NoReturn:
    """Print an error, and end the command with the status 1."""
    sys.stdout.flush()
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(1)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print aligned columns, uncut. `align` has "<" or ">" for each; the default is "<"."""
    from rich.cells import cell_len

    lines = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths)), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        say("  ".join(cells).rstrip())


def write_rows(frame: Any, path: Path | None) -> None:
    """Write a DataFrame as CSV to a file or, with no `path`, to standard output."""
    from ordinalkit.tables.write import write_csv

    if path is not None:
        write_csv(frame, path)
        say(f"Wrote {len(frame):,} row{'s' * (len(frame) != 1)} to {path}")
        return
    text = io.StringIO()
    write_csv(frame, text)
    if sys.stdout.isatty():
        say(text.getvalue().removesuffix("\n"))
    else:  # a file or a pipe gets the bytes that --out would write
        sys.stdout.flush()
        sys.stdout.buffer.write(text.getvalue().encode())


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a progress bar on a terminal, and yield ``advance(steps=1, description=None)``."""
    from rich import progress as bars
    from rich.console import Console

    columns = [bars.TextColumn("{task.description}", markup=False), bars.BarColumn()]
    columns += [bars.MofNCompleteColumn()] * (total is not None) + [bars.TimeElapsedColumn()]
    console = Console(stderr=True)
    with bars.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(description), total=total)

        def advance(steps: int = 1, description: str | None = None) -> None:
            bar.update(task, advance=steps, description=description and printable(description))

        yield advance


def guarded(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Make a command show warnings as notes, and a user's mistake as one message."""

    @wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        _noted.clear()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                command(*args, **kwargs)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Typer ends quietly on this, as on Ctrl-C
        except OSError as error:
            named = error.filename2 or error.filename
            fail(f"{named}: {error.strerror}." if named and error.strerror else error)
        except ValueError as error:
            fail(error)
        except MemoryError as error:
            fail(f"There is not enough memory. {error}".strip())

    return run


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(message)
