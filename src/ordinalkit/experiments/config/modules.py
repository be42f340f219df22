"""Let an experiment file name the Python modules that lie beside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path


@contextmanager
def modules_in(folder: Path) -> Iterator[None]:
    """Make a folder's modules importable, after the installed ones, and then forget them.

    So the next file gets its own modules, as they are by then. And since nothing can import these
    any more, cloudpickle sends their classes to a worker whole, not by name.
    """
    folder = folder.resolve()
    if any(Path(entry).resolve() == folder for entry in sys.path):
        yield
        return
    before = set(sys.modules)
    sys.path.append(str(folder))
    invalidate_caches()
    try:
        yield
    finally:
        new = set(sys.modules) - before
        for name in [name for name in new if _lies_in(folder, name.partition(".")[0])]:
            del sys.modules[name]
        sys.path.remove(str(folder))


def _lies_in(folder: Path, name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    places = [] if spec is None else spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).parent == folder for place in places)
