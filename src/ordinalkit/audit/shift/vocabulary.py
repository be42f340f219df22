"""The words of a text and the values of an entity, which a summary holds only as digests."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.target_encoding import digests_of
from ordinalkit.features.text.words import words_of

MOST_TEXTS = 2_000
_MOST_DIGESTS, _MOST_CHARACTERS, _DIGITS = 3_000, 1_000, 8


def short_digests(labels: Iterable[Any]) -> list[str]:
    return [f"{digest:016x}"[:_DIGITS] for digest in digests_of(labels).tolist()]


def are_among(labels: Iterable[Any], digests: str) -> Array:
    """Mark the labels whose digests are in a text of `short_digests`, parted by spaces."""
    known = set(digests.split())
    return np.array([digest in known for digest in short_digests(labels)], dtype=bool)


def fewest_rows(counts: Any) -> int:
    """Return the count from which a value is stored: three, or more if there are very many."""
    counts = np.sort(np.asarray(counts))
    if len(counts) <= _MOST_DIGESTS:
        return MIN_SUPPORT
    return max(MIN_SUPPORT, int(counts[-_MOST_DIGESTS - 1]) + 1)


def unseen_rate(values: pd.Series, fewest: int) -> float:
    """Return the share of new rows to expect with a value that under `fewest` of these have.

    It is the leave-one-out (Good-Turing) estimate. If values arrive over time, it is the share in
    the last third of the rows whose value had not yet come.
    """
    codes = pd.factorize(values.dropna())[0]
    if not len(codes):
        return 1.0
    counts, split = np.bincount(codes), 2 * len(codes) // 3
    earlier = np.bincount(codes[:split], minlength=len(counts))
    later = codes[split:]
    forward = np.mean((earlier[later] == 0) | (counts[later] <= fewest))
    return float(max(np.mean(counts[codes] <= fewest), forward))


class Texts:
    """The words of a sample of a column's texts."""

    def __init__(self, values: pd.Series) -> None:
        texts = values.dropna()
        self.texts = texts.sample(min(len(texts), MOST_TEXTS), random_state=0).tolist()
        chunks = [text[:_MOST_CHARACTERS].split() for text in self.texts]
        split = {chunk: words_of(chunk) for chunk in {each for own in chunks for each in own}}
        self.words = [[word for chunk in own for word in split[chunk]] for own in chunks]
        self.n_rows_with = Counter(word for own in self.words for word in dict.fromkeys(own))

    def lengths(self) -> Floats:
        return np.array([len(own) for own in self.words], dtype=float)

    def unknown_shares(self, known: set[str]) -> Floats:
        """Return the share of each text's words that are not `known`."""
        shares = [sum(word not in known for word in own) / max(len(own), 1) for own in self.words]
        return np.array(shares)
