"""Whether an inner loop is being compiled, and how long that has taken so far."""

import mmap
from time import perf_counter

_flag = mmap.mmap(-1, 1)  # forked workers share it with their parent
_depth, _started, _seconds = 0, 0.0, 0.0


def is_compiling() -> bool:
    return bool(_flag[0])


def seconds_compiling() -> float:
    """Return the time that this process has spent on it, which no model is to be charged."""
    return _seconds


def start() -> None:
    """Note that a compilation starts. Those of its callees nest in it, under Numba's lock."""
    global _depth, _started
    if not _depth:
        _started, _flag[0] = perf_counter(), 1
    _depth += 1


def finish() -> None:
    """Note that the innermost compilation has ended."""
    global _depth, _seconds
    _depth -= 1
    if not _depth:
        _seconds += perf_counter() - _started
        _flag[0] = 0
