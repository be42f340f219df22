"""The one way in which inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

from ordinalkit.core.compiling import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # nothing calls these from C, and the wrapper takes time to compile
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


class _OptionalCache(FunctionCache):
    """Numba's cache, in which a damaged or unwritable file costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        for _ in range(2):
            with suppress(Exception):
                return super().save_overload(sig, data)
            # The index is damaged, or it now names a file that may still hold older code.
            with suppress(OSError):
                self.flush()


def compiled(function: Function) -> Function:
    """Compile `function` on first call, release the GIL in it, and keep the code on disk."""
    return _dispatcher(function, _OPTIONS)


def compiled_in_place(function: Function) -> Function:
    """The same, for a function that makes no array and returns none.

    Numba then counts no references, which makes slices and calls cheap, and compiling quicker.
    """
    return _dispatcher(function, _OPTIONS | {"_nrt": False})


def _dispatcher(function: Function, options: dict[str, Any]) -> Function:
    dispatcher: Any = njit(**options)(function)
    compiler = dispatcher._compiler
    compiler.compile = compiling()(compiler.compile)  # which runs on a miss of the cache
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        dispatcher._cache = _OptionalCache(function)  # what cache=True does, with Numba's own class
    return dispatcher
