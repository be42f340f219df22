"""Progress on standard error: a bar on a terminal, and otherwise a line every so often."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from threading import Event, Thread
from time import monotonic
from typing import Any

from ordinalkit.cli.output import printable
from ordinalkit.core.compiling import is_compiling

_FIRST_LINE_SECONDS, _SECONDS_BETWEEN_LINES = 1.5, 5


@dataclass
class _Work:
    description: str
    total: int | None
    done: int = 0
    started: float = field(default_factory=monotonic)

    @property
    def seconds(self) -> float:
        return monotonic() - self.started

    @property
    def title(self) -> str:
        return f"{self.description} (compiling, this once)" if is_compiling() else self.description

    @property
    def count(self) -> str:
        elapsed = f"{self.seconds:.0f} s"
        return f"{self.done:,} of {self.total:,} done, {elapsed}" if self.total else elapsed

    def write_line(self) -> None:
        print(f"{self.title}: {self.count}", file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show progress, and yield ``advance(steps=1, description=None, total=None)``."""
    work, on_terminal = _Work(printable(description), total), sys.stderr.isatty()
    begun, ended = Event(), Event()

    def keep_writing() -> None:
        wait, said_compiling, last = _FIRST_LINE_SECONDS, False, 0.0
        while not ended.wait(0.25):
            starts_compiling = is_compiling() and not said_compiling
            if starts_compiling or work.seconds - last >= wait:
                work.write_line()
                said_compiling, last = said_compiling or starts_compiling, work.seconds
                wait = min(max(_SECONDS_BETWEEN_LINES, last / 10), 300)

    def advance(steps: int = 1, description: str | None = None, total: int | None = None) -> None:
        work.done, work.total = work.done + steps, total or work.total
        work.description = printable(description) if description else work.description
        if not (on_terminal or begun.is_set()):
            begun.set()
            work.write_line()

    if not on_terminal:
        Thread(target=keep_writing, daemon=True).start()
    with _bar(work) if on_terminal else nullcontext():
        try:
            yield advance
        finally:
            ended.set()


def _bar(work: _Work) -> Any:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def line() -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(Text(work.title), ProgressBar(work.total, work.done, 20), Text(work.count))
        return grid

    console = Console(stderr=True)
    return Live(console=console, get_renderable=line, transient=True, redirect_stdout=False)
