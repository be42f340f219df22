"""Just-in-time compilation of the inner loops by Numba, with an optional cache on disk."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from numba import njit, typeof
from numba.core import event
from numba.extending import typeof_impl

from ordinalkit.core import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Enough freedom to vectorise sums, while infinities keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
}


def compiled(function: Function) -> Function:
    """Compile `function` on first call, release the GIL in it, and cache the code on disk."""
    return cast(Function, _CompiledFunction(function, _OPTIONS))


def compiled_in_place(function: Function) -> Function:
    """The same, for a function that allocates no array and returns none.

    Without the Numba runtime (NRT) there is no reference counting, so slices and calls are cheap.
    Numba documents the option under `numba.extending.register_jitable`.
    """
    return cast(Function, _CompiledFunction(function, _OPTIONS | {"_nrt": False}))


class _CompiledFunction:
    """A Numba dispatcher for which a damaged or unwritable cache costs only the time to compile."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        try:
            self.dispatcher = self._new_dispatcher(cache=True)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            self.dispatcher = self._new_dispatcher(cache=False)
        _BY_MODULE[function.__module__].append(self)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.dispatcher(*arguments)
        except (OSError, EOFError, UnpicklingError):
            # Compiled code opens no file, so the cache failed before any argument was changed.
            # The file may be that of a callee, and those are in the same module.
            for function in _BY_MODULE[self._function.__module__]:
                function.discard_cache()
        return self.dispatcher(*arguments)

    def discard_cache(self) -> None:
        """Do without the cache in this process, and empty its index for the next one.

        After a failed write, the index may name a file that still holds older code.
        """
        with suppress(OSError, RuntimeError):
            self._new_dispatcher(cache=True).recompile()  # a new one has nothing to compile
        self.dispatcher = self._new_dispatcher(cache=False)

    def _new_dispatcher(self, *, cache: bool) -> Any:
        return njit(cache=cache, **self._options)(self._function)


_BY_MODULE: dict[str, list[_CompiledFunction]] = defaultdict(list)


def _numba_type(function: _CompiledFunction, context: object) -> Any:
    """Let compiled code call the dispatcher directly."""
    return typeof(function.dispatcher)


class _CompileListener(event.Listener):
    """Reports to `core.compiling`. Numba broadcasts the event only after a miss of the cache."""

    def on_start(self, event: event.Event) -> None:
        compiling.start()

    def on_end(self, event: event.Event) -> None:
        compiling.finish()


typeof_impl.register(_CompiledFunction, _numba_type)
event.register("numba:compile", _CompileListener())
