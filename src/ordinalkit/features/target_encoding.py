"""Target encoding, for a column of too many categories to give each a feature."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.spelling import key
from ordinalkit.features.base import Encoder, Learnt, Training

_N_PARTS = 20


@dataclass(frozen=True)
class Digested:
    """Stands for a label of which only the digest is known."""

    digest: int


@dataclass(frozen=True)
class TargetEncoding(Encoder, stored_as="category scores"):
    """Each category's mean rank, shrunk by empirical Bayes, and the log of its frequency.

    Such categories are often names, so only their `digests` are kept, sorted. The last row of
    `scores` is for a blank or an unseen category.
    """

    digests: Array
    scores: Floats

    @classmethod
    def fit(cls, column: str, values: pd.Categorical, training: Training) -> Learnt:
        """Learn the scores. Those of the training rows are cross-fitted, by whole units."""
        digests, places = frequent_digests(values, training.min_frequency)
        codes = np.where(places < 0, len(digests), places)
        weights = training.weights / training.weights.mean() * (places >= 0)
        parts = training.parts(_N_PARTS)

        means = [_shrunk_means(codes, target, weights, parts) for target in training.targets().T]
        totals = np.bincount(codes, weights, len(digests) + 1)
        log_shares = np.log((totals + 1) / len(codes))
        scores = np.column_stack([*(each[-1] for each in means), log_shares])
        held_out = np.column_stack([*(each[parts, codes] for each in means), log_shares[codes]])
        if training.standardize:
            center, spread = held_out.mean(axis=0), held_out.std(axis=0)
            spread[spread < 1e-9] = 1
            scores, held_out = (scores - center) / spread, (held_out - center) / spread
        return Learnt(cls(column, digests, scores), held_out)

    def names(self) -> list[str]:
        n_means = self.scores.shape[1] - 1
        means = ["mean level"] if n_means == 1 else [f"class {k + 2}" for k in range(n_means)]
        return [f"{self.column} ({name})" for name in [*means, "frequency"]]

    def encode(self, values: Any) -> Floats:
        return self.scores[self.places(values)]

    def known_digests(self) -> list[int]:
        return list(self.digests.tolist())

    def unseen(self, values: Any) -> Array:
        return np.asarray((self.places(values) < 0) & pd.notna(values))

    def places(self, values: Any) -> Ints:
        """Return each value's row of `scores`, which is -1 if it is blank or unseen."""
        return places_among(self.digests, values)


def frequent_digests(values: pd.Categorical, fewest_rows: int) -> tuple[Array, Ints]:
    """Return the sorted digests of the categories with enough rows, and each row's place or -1."""
    digests, merged = np.unique(digests_of(values.categories), return_inverse=True)
    codes = np.append(merged, len(digests))[values.codes]
    kept = np.bincount(codes, minlength=len(digests) + 1) >= fewest_rows
    kept[-1] = False
    return digests[kept[:-1]], np.where(kept, np.cumsum(kept) - 1, -1)[codes]


def places_among(digests: Array, values: Any) -> Ints:
    """Return each value's place among some digests, which is -1 if it is blank or not there."""
    values = pd.Categorical(values)
    found = pd.Index(digests).get_indexer(digests_of(values.categories))
    return np.append(found, -1)[values.codes]


def digests_of(labels: Iterable[Any]) -> Array:
    """Return a number for each label, the same for any spelling, from which it can't be read."""
    return np.array([*map(digest_of, labels)], dtype="<u8")


def digest_of(label: Any) -> int:
    """Return one label's digest."""
    if isinstance(label, Digested):
        return label.digest
    hashed = hashlib.blake2b(key(label).encode(errors="replace"), digest_size=8)
    return int.from_bytes(hashed.digest(), "little")


def _shrunk_means(codes: Ints, target: Floats, weights: Floats, parts: Ints) -> Floats:
    """Return each category's mean among the rows of the parts before each part, and last of all.

    These are ordered target statistics (Prokhorenkova and others, 2018). With the mean of all other
    folds, a model that knew the category could recover the row's own target.
    """
    size = codes[weights > 0].max(initial=-1) + 2

    def running(values: Floats) -> Floats:
        cells = np.bincount((parts + 1) * size + codes, values, (_N_PARTS + 1) * size)
        return np.cumsum(cells.reshape(_N_PARTS + 1, size), axis=0)

    totals, sums = running(weights), running(weights * target)
    # The mean product of two rows of one category estimates the variance between categories.
    n_pairs = totals[-1] @ totals[-1] - weights @ weights
    between = (sums[-1] @ sums[-1] - np.sum((weights * target) ** 2)) / max(n_pairs, 1)
    variance = weights @ target**2 / max(weights.sum(), 1)
    prior_rows = np.clip(variance / max(between, 1e-9) - 1, 0.5, 1e3)
    means: Floats = sums / (totals + prior_rows)
    return means
