"""Whether an inner loop is being compiled, and how long that has taken so far."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

_flag = mmap.mmap(-1, 1)  # forked workers share it with their parent
_depth, _seconds = 0, 0.0


def is_compiling() -> bool:
    return bool(_flag[0])


def seconds_compiling() -> float:
    """Return the time that this process has spent on it, which no model is to be charged."""
    return _seconds


@contextmanager
def compiling() -> Iterator[None]:
    """Mark the compilation of a function, within which others may be compiled."""
    global _depth, _seconds
    started, _flag[0] = perf_counter(), 1
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        if not _depth:
            _seconds += perf_counter() - started
            _flag[0] = 0
