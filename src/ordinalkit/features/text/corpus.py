"""Texts as arrays: their words, their word bigrams, and their words' character n-grams.

A term is known by a 64-bit polynomial hash, its key. Model files hold keys, so it must not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ordinalkit.core.types import Array, Ints
from ordinalkit.features.text.words import words_of

_BASE, _PAIR_BASE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_SHORTEST_NGRAM, _LONGEST_NGRAM = 2, 5


class TermCounts(NamedTuple):
    """How often each row has each term, as a CSR matrix, and the terms' keys."""

    counts: Any
    keys: Array


@dataclass(frozen=True)
class Corpus:
    """Some texts. The words of text i are ``words[tokens[starts[i] : starts[i + 1]]]``.

    `capitals` has the share of each text's chunks between spaces that start with a capital, and
    that of those which are all capitals.
    """

    words: Array
    tokens: Array
    starts: Ints
    capitals: Array

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Split some texts. Python sees each distinct chunk between spaces once."""
        split = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
        encoded = split.flatten().dictionary_encode()
        chunks, which = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
        found = [words_of(chunk) for chunk in chunks]
        sizes = np.fromiter(map(len, found), np.intp, len(found))
        codes, words = pd.factorize(np.fromiter(chain.from_iterable(found), object, sizes.sum()))
        places, ends = _runs((np.cumsum(sizes) - sizes)[which], sizes[which])
        offsets = np.asarray(split.offsets)
        cases = np.array(
            [(c[:1].isupper(), len(c) > 1 and c.isupper()) for c in chunks], np.float32
        )
        counts = _counts(which, offsets, len(chunks))
        capitals = counts @ cases.reshape(-1, 2) / np.maximum(np.diff(offsets), 1)[:, None]
        return cls(words, codes.astype(np.int32)[places], ends[offsets], capitals)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, numbers: Ints) -> Self:
        """Return some texts, as `of` would."""
        places, starts = _runs(self.starts[numbers], self.lengths[numbers])
        tokens, used = pd.factorize(self.tokens[places])
        return type(self)(self.words[used], tokens.astype(np.int32), starts, self.capitals[numbers])

    @cached_property
    def lengths(self) -> Ints:
        """Each text's number of tokens."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Array:
        """Each token's text."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def word_terms(self) -> TermCounts:
        """The words of each text."""
        points, starts = self._spellings
        places = np.arange(len(points)) - np.repeat(starts[:-1], np.diff(starts))
        keys = np.add.reduceat(points * _BASE ** places.astype(np.uint64), starts[:-1])
        return TermCounts(_counts(self.tokens, self.starts, len(self.words)), keys)

    def bigrams(self) -> tuple[Ints, Array]:
        """Return the tokens that another of their text follows, and the keys of those bigrams."""
        firsts = np.flatnonzero(self.owners[:-1] == self.owners[1:])
        keys = self.word_terms.keys
        return firsts, (keys * _PAIR_BASE)[self.tokens[firsts]] + keys[self.tokens[firsts + 1]]

    def bigram_terms(self) -> TermCounts:
        """Return the word bigrams of each text."""
        codes, keys = pd.factorize(self.bigrams()[1])
        starts = np.append(0, np.cumsum(np.maximum(self.lengths - 1, 0)))
        return TermCounts(_counts(codes, starts, len(keys)), keys)

    @cached_property
    def character_ngrams(self) -> TermCounts:
        """The character 2- to 5-grams of each of the `words`, spaces included."""
        points, starts = self._spellings
        word = np.repeat(np.arange(len(self.words)), np.diff(starts))
        room = starts[1:][word] - np.arange(len(points))
        hashes, keys, rows = points, [], []
        for size in range(_SHORTEST_NGRAM, _LONGEST_NGRAM + 1):
            hashes = hashes * _BASE + np.roll(points, 1 - size)
            keys.append(hashes[room >= size])
            rows.append(word[room >= size])
        codes, distinct = pd.factorize(np.concatenate(keys))
        entries = np.ones(len(codes), np.float32), (np.concatenate(rows), codes)
        return TermCounts(
            sparse.csr_array(entries, shape=(len(self.words), len(distinct))), distinct
        )

    @cached_property
    def _spellings(self) -> tuple[Array, Ints]:
        """The code points of the words, each between spaces, and where each word starts."""
        spelt = "".join(f" {word} " for word in self.words).encode("utf-32-le")
        starts = np.append(0, np.cumsum([len(word) + 2 for word in self.words], dtype=np.intp))
        return np.frombuffer(spelt, "<u4").astype(np.uint64), starts


def _runs(firsts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Return runs of whole numbers joined together, and where each starts, and the last ends.

    >>> [each.tolist() for each in _runs(np.array([5, 1]), np.array([2, 3]))]
    [[5, 6, 1, 2, 3], [0, 2, 5]]
    """
    starts = np.append(0, np.cumsum(sizes))
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes), starts


def _counts(codes: Array, starts: Ints, n_terms: int) -> Any:
    parts = np.ones(len(codes), np.float32), codes.astype(np.int32), starts.astype(np.int32)
    counts = sparse.csr_array(parts, shape=(len(starts) - 1, n_terms))
    counts.sum_duplicates()
    return counts
