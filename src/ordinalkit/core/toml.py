"""Spell keys and values as TOML."""

from collections.abc import Mapping
from typing import Any

import tomlkit


def toml_key(name: str) -> str:
    """Return a name, in quotes if TOML needs them."""
    return str(tomlkit.key(name).as_string())


def toml_value(value: Any) -> str:
    """Return a value on one line.

    >>> toml_value({"89 or older": 89}), toml_value(["low", 2, True])
    ('{"89 or older" = 89}', '["low", 2, true]')
    """
    if not isinstance(value, Mapping):
        return str(tomlkit.item(value).as_string())
    table = tomlkit.inline_table()
    table.update(value)
    return str(table.as_string())
