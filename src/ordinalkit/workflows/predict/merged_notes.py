"""Merge the notes on a table's chunks into those on the whole table.

Most notes are the same for every chunk. The others are known here by their wording.
"""

import re
from collections import Counter
from collections.abc import Iterable

from ordinalkit.core.arguments import Message, message_of
from ordinalkit.data.reading.names import NameIndex

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_COUNT = re.compile(r"(?:^|(?<= in )|(?<= cuts ))\d[\d,]*(?= of the rows\b)")
_FIRST_CASE = re.compile(r"Row \d+ has \S+ (in the column .*, where training had .*)", re.DOTALL)
_ALL_BLANK = "Every row is blank in "
_UNSEEN = re.compile(
    r"The columns? (?P<columns>.*?) ha(?:s|ve) (?P<finding>categories that are rare or unseen in "
    rf"training): (?P<examples>.*?)(?: in (?P<column>{_QUOTED}), and others)?\. "
    r"(?P<effect>They count as .*)",
    re.DOTALL,
)
_ESTIMATE = re.compile(r"Explaining [\d,]+ rows will take")  # of one batch
_MOST_LISTED = 12


class MergedNotes:
    """Notes in the order of their first appearance, each with its variants' count of rows."""

    def __init__(self) -> None:
        self._variants: dict[str, Counter[str]] = {}

    def add(self, notes: Iterable[str]) -> None:
        """Take in one chunk's notes."""
        for note in dict.fromkeys(notes):
            if _ESTIMATE.match(note):
                continue
            variants = self._variants.setdefault(_topic(note), Counter())
            counted = _COUNT.search(note)
            is_new = not variants or (_UNSEEN.fullmatch(note) and len(variants) < 100)
            kept = note if is_new else next(iter(variants))
            variants[kept] += int(counted[0].replace(",", "")) if counted else 0

    def notes(self, blank_columns: list[str] | None = None) -> list[str]:
        """Return the merged notes. `blank_columns` are those that are blank in every chunk."""
        merged = []
        for topic, variants in self._variants.items():
            note = next(iter(variants))
            if topic == _ALL_BLANK and blank_columns is not None:
                note = _all_blank(note, blank_columns)
            elif len(variants) > 1:
                note = _unseen(variants)
            merged.append(_with_count(note, variants.total()))
        return [note for note in merged if note]


def _topic(note: str) -> str:
    """Return what a note has in common with its variants."""
    if note.startswith(_ALL_BLANK):
        return _ALL_BLANK
    if found := _UNSEEN.fullmatch(note):
        return found["finding"]
    if found := _FIRST_CASE.fullmatch(note):
        return found[1]
    return _COUNT.sub("", note)


def _with_count(note: str, count: int) -> str:
    if not count:
        return note
    parts = message_of(note).parts
    return Message(*(_COUNT.sub(f"{count:,}", p) if isinstance(p, str) else p for p in parts))


def _all_blank(note: str, blank_columns: list[str]) -> str:
    """Keep those of the first chunk's blank columns that no other chunk fills."""
    listed, index = re.findall(_QUOTED, note), NameIndex(blank_columns)
    kept = [name for name in listed if index.match(name[1:-1])]
    return note if kept == listed else f"{_ALL_BLANK}{', '.join(kept)}." if kept else ""


def _unseen(variants: Counter[str]) -> str:
    """Name every column with unseen categories, and give the examples of the most affected."""
    columns: dict[str, dict[str, None]] = {}
    weights, unlisted = Counter[str](), set[str]()
    for note, n_rows in variants.items():
        found = _UNSEEN.fullmatch(note)
        assert found is not None
        for name in re.findall(_QUOTED, found["columns"]):
            columns.setdefault(name, {})
        name = found["column"] or found["columns"]
        columns.setdefault(name, {}).update(dict.fromkeys(re.findall(_QUOTED, found["examples"])))
        weights[name] += n_rows
        if found["examples"].endswith(" more"):
            unlisted.add(name)
    assert found is not None
    name = weights.most_common(1)[0][0]
    examples = ", ".join(list(columns[name])[:_MOST_LISTED])
    if name in unlisted or len(columns[name]) > _MOST_LISTED:
        examples += " and more"
    if len(columns) == 1:
        return f"The column {name} has {found['finding']}: {examples}. {found['effect']}"
    return (
        f"The columns {', '.join(columns)} have {found['finding']}: {examples} in {name}, and "
        f"others. {found['effect']}"
    )
