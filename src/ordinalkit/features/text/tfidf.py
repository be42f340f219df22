"""TF-IDF of a text's word unigrams and bigrams, and of its words' character n-grams.

A term that comes c times in a text counts (1 + log c) times its inverse document frequency, and
each text is then scaled to length 1. For a character n-gram, c is its word's count.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.text.corpus import Corpus, TermCounts

#: Of each sort. The commonest are kept.
MAX_TERMS = 200_000

_WORDS_AT_ONCE = 200_000


class Vocabulary(NamedTuple):
    """The keys of the terms that are known, sorted, and their inverse document frequencies."""

    keys: Array
    idf: Array

    @classmethod
    def of(cls, keys: Array, n_texts_with: Ints, n_texts: int) -> "Vocabulary":
        """Keep the terms that enough texts share. Their order then tells nothing of any text."""
        kept = np.flatnonzero(n_texts_with >= MIN_SUPPORT)
        kept = kept[np.lexsort((keys[kept], -n_texts_with[kept]))[:MAX_TERMS]]
        kept = kept[np.unique(keys[kept], return_index=True)[1]]
        return cls(keys[kept], (1 + np.log(n_texts / n_texts_with[kept])).astype(np.float32))

    def places(self, keys: Array) -> Ints:
        """Return each key's place, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def weighted(self, terms: TermCounts) -> Any:
        """Return the known terms' counts times their frequencies, with a column for each key."""
        places = self.places(terms.keys)
        known = np.flatnonzero(places >= 0).astype(np.int32)
        entries = self.idf[places[known]], (known, places[known].astype(np.int32))
        return terms.counts @ sparse.csr_array(entries, shape=(len(places), len(self.keys)))


class WordNgrams:
    """The word unigrams and bigrams of some texts."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, single, pairs = corpus, corpus.word_terms, corpus.bigram_terms()
        counts = sparse.hstack((single.counts, pairs.counts), format="csr")
        self._terms = TermCounts(_sublinear(counts), np.concatenate((single.keys, pairs.keys)))

    def vocabulary(self, texts: Ints) -> Vocabulary:
        """Return the terms that enough of these `texts` share."""
        counts, keys = self._terms
        n_texts_with = np.bincount(counts[texts].indices, minlength=len(keys))
        return Vocabulary.of(keys, n_texts_with, len(texts))

    def factors(self, vocabulary: Vocabulary) -> list[Any]:
        """Return the matrices whose product has a row for each text."""
        weighted = vocabulary.weighted(self._terms)
        return [_divided(weighted, _lengths(weighted))]

    def contributions(self, vocabulary: Vocabulary, coef: Array) -> Floats:
        """Return each token's part in its text's row times `coef`. A bigram's part is halved."""
        corpus, (firsts, pair_keys) = self._corpus, self._corpus.bigrams()
        owners = np.concatenate((corpus.owners, corpus.owners[firsts]))
        keys = np.concatenate((corpus.word_terms.keys[corpus.tokens], pair_keys))
        places = vocabulary.places(keys)
        values = np.append(coef * vocabulary.idf, 0)[places] * _shares(owners, places)
        values /= _lengths(vocabulary.weighted(self._terms))[owners]
        own, of_pairs = np.split(values, [len(corpus.tokens)])
        own[firsts] += of_pairs / 2
        own[firsts + 1] += of_pairs / 2
        return own


class CharacterNgrams:
    """The character n-grams of some texts, as texts × words times words × n-grams.

    Those two have several times fewer entries than their product.
    """

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._ngrams = corpus, corpus.character_ngrams
        self._words = _sublinear(corpus.word_terms.counts)

    def vocabulary(self, texts: Ints) -> Vocabulary:
        """Return the terms that enough of these `texts` share."""
        counts, keys = self._ngrams
        blocks = _products(self._words[texts], counts)
        n_texts_with = np.zeros(len(keys), np.intp)
        for block in blocks:
            n_texts_with += np.bincount(block.indices, minlength=len(keys))
        return Vocabulary.of(keys, n_texts_with, len(texts))

    def factors(self, vocabulary: Vocabulary) -> list[Any]:
        """Return the matrices whose product has a row for each text."""
        ngrams = vocabulary.weighted(self._ngrams)
        return [_divided(self._words, self._lengths(ngrams)), ngrams]

    def contributions(self, vocabulary: Vocabulary, coef: Array) -> Floats:
        """Return each token's part in its text's row times `coef`."""
        ngrams, corpus = vocabulary.weighted(self._ngrams), self._corpus
        values = (ngrams @ coef)[corpus.tokens] * _shares(corpus.owners, corpus.tokens)
        return np.asarray(values / self._lengths(ngrams)[corpus.owners])

    def _lengths(self, ngrams: Any) -> Array:
        return np.concatenate([_lengths(block) for block in _products(self._words, ngrams)])


def _sublinear(counts: Any) -> Any:
    parts = 1 + np.log(counts.data), counts.indices, counts.indptr
    return sparse.csr_array(parts, shape=counts.shape)


def _shares(owners: Array, terms: Array) -> Floats:
    """Return (1 + log c) / c for each occurrence of a term that its text has c times."""
    cells = pd.factorize(owners.astype(np.int64) << 32 | (terms + 1))[0]
    counts = np.bincount(cells)[cells]
    return np.asarray((1 + np.log(counts)) / counts)


def _lengths(rows: Any) -> Array:
    """Return the length of each row of a CSR matrix, or 1 for an empty row."""
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)
    sums = squares @ np.ones(rows.shape[1], np.float32)
    return np.sqrt(sums + (sums == 0))


def _divided(rows: Any, lengths: Array) -> Any:
    values = rows.data / np.repeat(lengths, np.diff(rows.indptr))
    return sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def _products(texts: Any, ngrams: Any) -> Iterator[Any]:
    """Yield the product some rows at a time, which bounds the memory."""
    step = max(_WORDS_AT_ONCE * texts.shape[0] // max(texts.nnz, 1), 1)
    for start in range(0, texts.shape[0], step):
        yield texts[start : start + step] @ ngrams
