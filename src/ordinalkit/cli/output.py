"""What every command prints, and how it fails.

Results go to standard output. Notes, progress and errors go to standard error. Users' text is never
read as markup, and its control characters never reach the terminal.
"""

import errno
import inspect
import io
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from shutil import get_terminal_size
from typing import Any, NoReturn, ParamSpec

import typer

from ordinalkit.core.arguments import as_flag, spell
from ordinalkit.core.output import document, terminal

Arguments = ParamSpec("Arguments")

_PACKAGE = "ordinalkit."
_SHOWN_CATEGORIES = ("ConvergenceWarning", "FitFailedWarning")  # scikit-learn's, which we raise too
_WARNING_MODULES = (__name__, "warnings", "_py_warnings")

_noted: list[str] = []


def printable(text: object) -> str:
    """Spell arguments as flags, and spell out the characters that would command a terminal."""
    return terminal.printable(spell(text, as_flag))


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


def fail(message: object) -> NoReturn:
    """Print an error, and end the command with the status 1."""
    sys.stdout.flush()
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(1)


def show(blocks: Sequence[document.Block], *, fit: bool = False) -> None:
    """Print a document's blocks. With `fit`, they are wrapped to the terminal, if there is one."""
    width = get_terminal_size(fallback=(sys.maxsize, 0)).columns if fit else sys.maxsize
    say(document.ruled_text(blocks, width))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print a table, uncut. `align` has "<" for each column of words, and ">" for numbers."""
    labels, _, rest = align.ljust(len(header), "<").partition(">")
    show(
        [document.TableBlock("", list(header), document.cells(rows), len(labels), rest.count("<"))]
    )


def write_rows(frame: Any, path: Path | None) -> None:
    """Write a DataFrame as CSV to a file or, with no `path`, to standard output."""
    from ordinalkit.data.write import write_csv

    if path is not None:
        write_csv(frame, path)
        say(f"Wrote {len(frame):,} {'row' if len(frame) == 1 else 'rows'} to {path}")
        return
    text = io.StringIO()
    write_csv(frame, text)
    if sys.stdout.isatty():
        say(text.getvalue().removesuffix("\n"))
    else:  # a file or a pipe gets the bytes that --out would write
        sys.stdout.flush()
        sys.stdout.buffer.write(text.getvalue().encode())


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
            # A write to a file of ours carries its name, so one with none is to the output.
            full = error.errno in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)
            named = error.filename2 or error.filename or ("Standard output" if full else "")
            fail(f"{named}: {error.strerror}." if named and error.strerror else error)
        except (ValueError, ImportError) as error:
            fail(error)
        except MemoryError as error:
            fail(f"There is not enough memory. {error}".strip())

    return run


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Show our warnings, those of the user's own code, and any of convergence."""
    is_ours = category.__module__.startswith(_PACKAGE) or category.__name__ in _SHOWN_CATEGORIES
    if is_ours or (category is UserWarning and not _comes_from_a_library()):
        note(message)


def _comes_from_a_library() -> bool:
    """Judge the current warning by the code that raised it, whatever its stacklevel."""
    frames = (frame.f_globals for frame, _ in traceback.walk_stack(inspect.currentframe()))
    caller = next(each for each in frames if each.get("__name__") not in _WARNING_MODULES)
    if str(caller.get("__name__")).startswith(_PACKAGE):
        return False
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(caller.get("__file__", "")).parts)
