"""A column of free text."""

import re
from typing import Any

import numpy as np

from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.base import Kind

#: The scripts that put no space between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_ROUGH_WORD = re.compile(rf"[{_UNSPACED}]{{2}}|[^\s{_UNSPACED}]+")
_MOST_WORDS_IN_A_NAME = 7
_FEWEST_WORDS_THAT_RECUR = 4
_MOST_PHRASES = 100  # that recur, and are still categories


def reads_as_prose(column: Column) -> bool:
    """Tell sentences and phrases from codes, and from the names of people, firms and places."""
    cells = [_ROUGH_WORD.findall(cell) for cell in column.some_values(500)]
    if np.mean([len(words) > 1 for words in cells]) < 0.5:
        return False
    return bool(np.mean([_is_a_name(words) for words in cells]) < 0.7)


def _is_a_name(words: list[str]) -> bool:
    cased = [word for word in words if word[0].lower() != word[0].upper()]
    if not cased:
        return not any(word[0].isalpha() for word in words)
    are_capitalised = 3 * sum(word[0].isupper() for word in cased) > 2 * len(cased)
    return are_capitalised and len(words) <= _MOST_WORDS_IN_A_NAME


class Text(Kind):
    name = "text"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if column.declared or table.holds_numbers(name):
            return False
        n_distinct, n_filled = column.count_answers(), column.count_filled()
        mostly_differ = n_distinct == n_filled >= 5 or n_distinct > max(n_filled / 2, 8)
        if not mostly_differ and n_distinct > _MOST_PHRASES:  # "shop 12", or reviews with copies?
            lengths = [len(_ROUGH_WORD.findall(cell)) for cell in column.some_values(500)]
            mostly_differ = bool(np.mean(lengths) >= _FEWEST_WORDS_THAT_RECUR)
        return mostly_differ and reads_as_prose(column)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        return ColumnSchema(name, self.name, left_out="free text"), None


KIND = Text()
