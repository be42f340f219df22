"""The kinds of column. Each has one file, which recognises it, reads it and encodes it."""

from importlib import import_module

from ordinalkit.features.base import Kind

#: A column is of the first kind that claims it.
_FILES = (
    "empty",
    "duration",
    "date",
    "check_box",
    "multiple_response",
    "identifier",
    "text",
    "ordered",
    "entity",
    "number",
    "category",
)

KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (import_module(f"{__name__}.{file}").KIND for file in _FILES)
}
