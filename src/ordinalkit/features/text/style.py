"""Stylometric features: measures of how a text is written, which need no labels."""

from collections.abc import Callable

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.features.text.corpus import Corpus

#: A model file names the measures that it uses.
MEASURES = (
    "length",
    "characters",
    "word length",
    "long words",
    "sentence length",
    "commas",
    "exclamations",
    "questions",
    "numbers",
    "capitals",
    "all capitals",
    "blank",
)

_LONG_WORD = 7
_STOPS, _COMMAS = set(".!?。؟।۔።"), set(",;:、،؛")


def style_of(corpus: Corpus) -> Floats:
    """Return the `MEASURES` of each text."""
    counts = corpus.word_terms.counts

    def total(measure: Callable[[str], float]) -> Array:
        return np.asarray(counts @ np.fromiter(map(measure, corpus.words), float))

    n_words = total(lambda word: word[0].isalnum())
    at_least_one = np.maximum(n_words, 1)
    return np.column_stack(
        [
            np.log1p(n_words),
            np.log1p(total(len)),
            total(lambda word: len(word) * word[0].isalnum()) / at_least_one,
            total(lambda word: len(word) >= _LONG_WORD) / at_least_one,
            np.log1p(n_words / np.maximum(total(_STOPS.__contains__), 1)),
            np.log1p(total(_COMMAS.__contains__)),
            np.log1p(total("!".__eq__)),
            np.log1p(total({"?", "؟"}.__contains__)),
            total(lambda word: word[0].isdigit()) / at_least_one,
            corpus.capitals,
            corpus.lengths == 0,
        ]
    )
