"""The one way in which inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # nothing calls these from C, and the wrapper takes time to compile
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def compiled(function: Function) -> Function:
    """Compile `function` on first call, release the GIL in it, and keep the code on disk."""
    try:
        dispatcher: Any = njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        dispatcher = njit(**_OPTIONS)(function)
    return dispatcher
