"""Keep BLAS threads from multiplying with ours."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before the controller looks for it
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_lock = Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Run BLAS on one thread. The limit is the process's, so the last holder lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
