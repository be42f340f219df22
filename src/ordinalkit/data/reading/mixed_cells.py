"""Tell whether a column of numbers and words holds labels, or quantities with stray cells."""

from typing import Any

from ordinalkit.core.types import Ints
from ordinalkit.data.reading.strings import matches

#: More different numbers than this are a quantity, which a word beside them does not change.
_MOST_LEVELS = 25
_FEWEST_ROWS, _LEAST_SHARE = 3, 0.01
#: Capitals and digits, as in "136A" and "C-12"; or a number with one letter, as in "12b".
_CODE = r"^[A-Z\d][A-Z\d ./#_-]*$|^\d+[a-f]$|^[a-z]\d+$"
_QUANTITY = r"^[\d.]+ ?[KM]$|^[\d.]+ [A-Z]+$|^[\d.]+ ?- ?[\d.]+$|^[\d.]+$"


def are_labels(numbers: Any, words: Any, counts: Ints, n_filled: int) -> bool:
    """Tell whether the words are values in their own right, as K is beside the grades 1 to 8.

    `numbers` and `words` are the distinct cells, and `counts` has the rows of each word.
    """
    if not len(words):
        return False
    is_frequent = counts >= max(_FEWEST_ROWS, _LEAST_SHARE * n_filled)
    if len(numbers) <= _MOST_LEVELS and 2 * counts[is_frequent].sum() > counts.sum():
        return True
    is_code = matches(words, _CODE) & matches(words, r"\d") & ~matches(words, _QUANTITY)
    n_codes = counts[is_code].sum()
    are_codes = n_codes >= _FEWEST_ROWS and n_codes >= 0.8 * counts.sum()
    return bool(are_codes and matches(numbers, r"^\d+$").all())
