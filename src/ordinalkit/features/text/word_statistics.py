"""Measures of a text's strongest and rarest words, which a sum over all of its words dilutes.

One scathing word can settle a review, and one hard word the level of a sentence. The training rows'
measures are cross-fitted: they come from the other folds' rows alone.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.text.corpus import Corpus
from ordinalkit.features.text.encoders import TextFeatures
from ordinalkit.features.text.tfidf import Vocabulary

_EXTREMES = "highest word", "lowest word"
_OF_MEANS = "highest word mean", "lowest word mean", "strong words", "rare words", "word frequency"
# A word's mean level is shrunk as if this many more texts had the word, each of the overall mean.
_PRIOR_TEXTS = 5


class Measures(NamedTuple):
    """Some numbers of the training texts, and the fields of the encoder that gives them anew."""

    kind: type[TextFeatures]
    labels: tuple[str, ...]
    numbers: Floats
    fields: dict[str, Any]


@dataclass(frozen=True)
class ExtremeWords(TextFeatures, stored_as="extreme words"):
    """The highest and the lowest effect of a word, by the ridge regression on character n-grams."""

    keys: Array
    idf: Array
    coef: Array

    @classmethod
    def measures(
        cls, corpus: Corpus, vocabulary: Vocabulary, coef: Array, without: Array, parts: Ints
    ) -> Measures:
        """Measure the training texts. `without` has the coefficients fitted without each part."""
        effects = vocabulary.weighted(corpus.character_ngrams) @ without
        numbers = _extremes(corpus, effects[corpus.tokens, parts[corpus.owners]])
        return Measures(cls, _EXTREMES, numbers, {**vocabulary._asdict(), "coef": coef})

    def numbers(self, texts: list[str]) -> Floats:
        corpus = Corpus.of(texts)
        ngrams = Vocabulary(self.keys, self.idf).weighted(corpus.character_ngrams)
        effects = ngrams @ self.coef.astype(np.float64)
        return _extremes(corpus, effects[corpus.tokens])[:, [*map(_EXTREMES.index, self.labels)]]


@dataclass(frozen=True)
class WordMeans(TextFeatures, stored_as="word means"):
    """Measures from each known word's document frequency and its target encoding."""

    keys: Array
    idf: Array
    means: Array

    @classmethod
    def measures(
        cls, corpus: Corpus, counted: Ints, levels: Floats, weights: Floats, parts: Ints
    ) -> Measures:
        """Measure the training texts. Only the `counted` ones make a word known."""
        has_word = corpus.word_terms.counts.sign().T.tocsr()
        is_counted = np.isin(np.arange(len(corpus)), counted)
        weights = weights / weights.mean()

        def learnt(from_rows: Array) -> tuple[Vocabulary, Floats]:
            own = weights * from_rows
            centred = levels - own @ levels / max(own.sum(), 1e-12)
            means = has_word @ (own * centred) / (has_word @ own + _PRIOR_TEXTS)
            n_texts_with = has_word @ (is_counted & from_rows).astype(np.intp)
            n_texts = int(np.sum(is_counted & from_rows))
            known = Vocabulary.of(corpus.word_terms.keys, n_texts_with, n_texts)
            places, kept = known.places(corpus.word_terms.keys), np.zeros(len(known.keys))
            kept[places[places >= 0]] = means[places >= 0]
            return known, kept

        numbers = np.zeros((len(corpus), len(_OF_MEANS)))
        for part in np.unique(parts):
            held_out = np.flatnonzero(parts == part)
            numbers[held_out] = _of_means(corpus.take(held_out), *learnt(parts != part))
        known, means = learnt(np.full(len(corpus), True))
        return Measures(cls, _OF_MEANS, numbers, {**known._asdict(), "means": means})

    def numbers(self, texts: list[str]) -> Floats:
        numbers = _of_means(Corpus.of(texts), Vocabulary(self.keys, self.idf), self.means)
        return numbers[:, [*map(_OF_MEANS.index, self.labels)]]


def _of_means(corpus: Corpus, known: Vocabulary, means: Floats) -> Floats:
    """Return the `_OF_MEANS` of each text. An unknown word has the mean 0, and is the rarest."""
    places = known.places(corpus.word_terms.keys)[corpus.tokens]
    own, n_words = np.append(means, 0)[places], np.maximum(corpus.lengths, 1)
    rarity = np.append(known.idf, known.idf.max(initial=0) + np.log(MIN_SUPPORT))[places]

    def total(values: Array) -> Array:
        return np.bincount(corpus.owners, values, len(corpus))

    return np.column_stack(
        [
            _extremes(corpus, own),
            total(own * np.abs(own)) / np.sqrt(n_words),
            total(places < 0) / n_words,
            -total(rarity) / n_words,
        ]
    )


def _extremes(corpus: Corpus, of_tokens: Array) -> Floats:
    """Return the highest and the lowest value among each text's tokens, or 0 for a blank."""
    extremes, is_filled = np.zeros((len(corpus), 2)), corpus.lengths > 0
    for column, extreme in enumerate((np.maximum, np.minimum)):
        extremes[is_filled, column] = extreme.reduceat(of_tokens, corpus.starts[:-1][is_filled])
    return extremes
