"""Evaluate a function at hybrids: reference rows that take some columns from an explained row.

Where columns have few values, many rows and coalitions make the same hybrid. Each is evaluated
once, and is known by a Zobrist hash: the sum of a 64-bit hash of each column's value.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints

BATCH_VALUES = 2_000_000
_MOST_REMEMBERED = 1_000_000


def equal_or_both_nan(a: Floats, b: Floats) -> Array:
    """Compare values, with one NaN equal to another."""
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


class Hybrids:
    """The memoized `function` between some rows `X` and the `reference` rows.

    `owners` has the column that owns each feature.
    """

    def __init__(
        self,
        function: Callable[[Floats], Floats],
        X: Floats,
        reference: Floats,
        at_reference: Floats,
        owners: Ints,
        n_columns: int,
    ) -> None:
        self.X, self.reference, self.at_reference = X, reference, at_reference
        self.at_rows = function(X)
        self._function, self._owners = function, owners
        self._row_hashes = _column_hashes(X, owners, n_columns)
        self._reference_hashes = _column_hashes(reference, owners, n_columns)
        self._reference_keys = self._reference_hashes.sum(axis=1)
        self._known_keys, self._known_values = np.empty(0, np.uint64), np.empty(0)

    def n_differences(self) -> Ints:
        """Count, for each row, the reference's cells that differ from its own."""
        return np.asarray((self._row_hashes[:, None] != self._reference_hashes).sum(axis=(1, 2)))

    def coalition_values(self, coalitions: Array) -> Floats:
        """Return the mean over the reference, for each row and each mask of columns."""
        changes = self._row_hashes[:, None] - self._reference_hashes
        keys = changes @ coalitions.T.astype(np.uint64) + self._reference_keys[:, None]
        rows, references, chosen = np.indices(keys.shape).reshape(3, -1)
        values = self._evaluate(keys.ravel(), rows, references, lambda at: coalitions[chosen[at]])
        return np.asarray(values.reshape(keys.shape).mean(axis=1))

    def paired_contributions(self, rows: Ints, references: Ints, permutations: Ints) -> Floats:
        """Return the columns' mean marginal contributions along permutations and their reverses.

        `rows` and `references` broadcast to a matrix, whose columns each have a permutation.
        """
        rows, references = (np.tile(each, 2) for each in np.broadcast_arrays(rows, references))
        paired = np.vstack((permutations, permutations[:, ::-1]))
        forward, backward = np.hsplit(self._marginal_contributions(rows, references, paired), 2)
        return (forward + backward) / 2

    def _marginal_contributions(self, rows: Ints, references: Ints, permutations: Ints) -> Floats:
        changes = self._row_hashes[rows] - self._reference_hashes[references]
        changes = np.take_along_axis(changes, permutations[None], axis=2)
        # A column in which the two rows agree takes no step.
        places, samples, steps = np.nonzero(changes)
        rows, references = rows[places, samples], references[places, samples]
        keys = np.cumsum(changes, axis=2)[places, samples, steps] + self._reference_keys[references]
        is_first = np.diff(places * len(permutations) + samples, prepend=-1) > 0
        inner = np.flatnonzero(~np.roll(is_first, -1))
        positions = permutations.argsort()

        def coalitions(at: Ints) -> Array:
            return np.asarray(positions[samples[inner[at]]] <= steps[inner[at], None])

        after = self.at_rows[rows]
        after[inner] = self._evaluate(keys[inner], rows[inner], references[inner], coalitions)
        before = np.where(is_first, self.at_reference[references], np.roll(after, 1))
        contributions = np.zeros(changes.shape)
        contributions[places, samples, permutations[samples, steps]] = after - before
        return contributions

    def _evaluate(
        self, keys: Array, rows: Ints, references: Ints, coalitions: Callable[[Ints], Array]
    ) -> Floats:
        """Return the function at some hybrids. `coalitions` masks the columns of some of them."""
        n_known = len(self._known_keys)
        codes, distinct = pd.factorize(np.concatenate((self._known_keys, keys)))
        codes = codes[n_known:]
        examples = np.zeros(len(distinct), np.intp)
        examples[codes] = np.arange(len(codes))
        found = [self._known_values]
        size = max(BATCH_VALUES // max(len(self._owners), 16), 1)
        for first in range(n_known, len(distinct), size):
            at = examples[first : first + size]
            taken = coalitions(at)[:, self._owners]
            hybrids = np.where(taken, self.X[rows[at]], self.reference[references[at]])
            found.append(self._function(hybrids))
        values = np.concatenate(found)
        self._known_keys = distinct[-_MOST_REMEMBERED:]
        self._known_values = values[-_MOST_REMEMBERED:]
        return np.asarray(values[codes])


def _column_hashes(X: Floats, owners: Ints, n_columns: int) -> Array:
    """Return a hash of each row's features in each column."""
    canonical = np.where(np.isnan(X), np.nan, X + 0.0).astype(np.float64)  # one NaN, and one zero
    salts = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64)
    salted = pd.util.hash_array(canonical.ravel()).reshape(X.shape) + salts
    of_features = pd.util.hash_array(salted.ravel()).reshape(X.shape)
    hashes = np.zeros((len(X), n_columns), np.uint64)
    np.add.at(hashes.T, owners, of_features.T)
    return hashes
