"""Find a table's column by a name that is spelt a little differently."""

import re
from collections.abc import Iterable

from ordinalkit.data.spelling import key


class NameIndex:
    """Some columns' names, found whatever their letter case and spacing.

    >>> NameIndex(["Wait time", "Q1.1"]).match("wait_time")
    'Wait time'
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = {}
        self._by_bare: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(key(name), []).append(name)
            self._by_bare.setdefault(_bare(name), []).append(name)

    def match(self, name: str) -> str | None:
        """Return the one column that `name` can mean, if there is one."""
        for found in self._by_key.get(key(name), []), self._by_bare.get(_bare(name), []):
            if len(found) == 1:
                return found[0]
        return None


def _bare(name: object) -> str:
    """Drop what programs put in place of a space, but not the point of "Q1.1"."""
    return re.sub(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)", "", key(name))
