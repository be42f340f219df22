"""A column of free text."""

import re
import string
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.base import Kind, Learnt, Training
from ordinalkit.features.text.encoders import as_texts
from ordinalkit.features.text.learning import learn_text
from ordinalkit.features.text.pretrained import SharedEmbeddings, find_text_model
from ordinalkit.features.text.words import UNSPACED

#: The rest of a longer cell is not read.
MAX_CHARACTERS = 20_000

_ROUGH_WORD = re.compile(rf"[{UNSPACED}]{{2}}|[^\s{UNSPACED}]+")
_MOST_WORDS_IN_A_NAME = 7
_FEWEST_WORDS_THAT_RECUR = 4
_MOST_PHRASES = 100  # that recur, and are still categories


def reads_as_prose(column: Column) -> bool:
    """Tell sentences and phrases from codes, and from the names of people, firms and places."""
    cells = [_ROUGH_WORD.findall(cell) for cell in column.some_values(500)]
    if np.mean([len(words) > 1 for words in cells]) < 0.5:
        return False
    return bool(np.mean([_is_a_name(words) for words in cells]) < 0.7) or _share_words(cells)


def _share_words(cells: list[list[str]]) -> bool:
    """Tell whether capitalised cells draw on one vocabulary, as reviews do and names don't.

    The words of a sentence recur, and at any place in it. A name has few, each in its own place,
    and an address has a number.
    """
    if np.mean([any(word[0].isdigit() for word in words) for words in cells]) > 0.3:
        return False
    places = defaultdict(list)
    for words in cells:
        for place, word in enumerate(words):
            places[word.strip(string.punctuation).casefold()].append(place)
    n_words = sum(map(len, cells))
    recurring = sum(len(own) for own in places.values() if len(own) >= 3) / n_words
    moving = sum(len(own) for own in places.values() if len(set(own)) >= 3) / n_words
    length = n_words / len(cells)
    return (length >= 3.5 and recurring >= 0.8) or (length >= 2.5 and moving >= 0.4)


def mean_words(column: Column) -> float:
    """Return about how many words a cell has."""
    return float(np.mean([len(_ROUGH_WORD.findall(cell)) for cell in column.some_values(500)]))


def _is_a_name(words: list[str]) -> bool:
    cased = [word for word in words if word[0].lower() != word[0].upper()]
    if not cased:
        return not any(word[0].isalpha() for word in words)
    are_capitalised = 3 * sum(word[0].isupper() for word in cased) > 2 * len(cased)
    return are_capitalised and len(words) <= _MOST_WORDS_IN_A_NAME


class Text(Kind):
    name = "text"
    evidence = "its cells are phrases or sentences, and most differ"

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if column.declared or table.holds_numbers(name):
            return False
        n_distinct, n_filled = column.count_answers(), column.count_filled()
        mostly_differ = n_distinct == n_filled >= 5 or n_distinct > max(n_filled / 2, 8)
        if 5 * n_filled <= len(table.rows):  # remarks, which few rows fill in
            mostly_differ = n_distinct > max(n_filled / 3, 2)
        if not mostly_differ and n_distinct > _MOST_PHRASES:  # "shop 12", or reviews with copies?
            mostly_differ = mean_words(column) >= _FEWEST_WORDS_THAT_RECUR
        return mostly_differ and reads_as_prose(column)

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        schema = ColumnSchema(name, self.name)
        return schema, self.read(table, name, schema)

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        column = table.columns[name]
        texts = [text.strip() for text in column.spellings]
        too_long = np.array([len(text) > MAX_CHARACTERS for text in texts])[column.codes]
        if too_long.any():
            table.notices.append(
                f"Only the first {MAX_CHARACTERS:,} characters of a text are read. In the column "
                f"{name!r}, that cuts {too_long.sum():,} of the rows."
            )
        cells = np.array([text[:MAX_CHARACTERS] for text in texts], dtype=object)
        cells[column.missing] = None
        return pd.array(cells, dtype=pd.StringDtype("pyarrow", np.nan))[column.codes]

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        return learn_text(schema.name, values, training)


def embed_once(tables: list[pd.DataFrame], schema: Schema, text_model: Any) -> str:
    """Embed some tables' texts, and have each carry the result to every fit on its rows.

    Returns the model's name with its revision.
    """
    names, shared = text_columns(schema, text_model), SharedEmbeddings(find_text_model(text_model))
    texts = dict[str, None]()
    for X in tables:
        X.attrs["ordinalkit.embeddings"] = shared
        texts |= dict.fromkeys(text for name in names for text in as_texts(X[name]))
    shared.model.embed(list(texts))
    return shared.model.pinned


def text_columns(schema: Schema, text_model: Any = None) -> list[str]:
    """Return the columns of text, and refuse a `text_model` that would have none to read."""
    names = [name for name, column in schema.used.items() if column.kind == Text.name]
    if text_model is not None and not names:
        raise ValueError(
            argument("text_model") + " is given, but no column is read as free text. Leave it out, "
            "or declare such a column."
        )
    return names


KIND = Text()
