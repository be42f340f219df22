"""The terms of the entities' mixed model: their columns in the fit, and what stores them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.joint.encoders import (
    UNKNOWN,
    EntityDrift,
    EntitySlopes,
    JointEncoder,
    knots_around,
)
from ordinalkit.features.kinds.number import round_range

#: For 20 years, the finest curve has a knot every 40 minutes.
_N_STEPS = [8**power for power in range(7)]


@dataclass(frozen=True, eq=False)
class Entity:
    """A column of entities, whose encoder has a `number` in the layout.

    `codes` tell all of its values apart, with -1 for a blank. `places` are among the `digests`,
    which are those of the entities with enough rows to be stored.
    """

    column: str
    number: int
    codes: Ints
    places: Ints
    digests: Array

    def totals(self, values: Floats) -> Floats:
        """Sum the rows' values for each stored entity. A last entry of 0 is for the unknown."""
        known = self.places != UNKNOWN
        totals = np.bincount(self.places[known], values[known], len(self.digests) + 1)
        return np.asarray(totals, dtype=np.float64)


@dataclass(frozen=True)
class Block:
    """Columns that share a penalty. Each has a key, such as an entity's number."""

    matrix: sparse.csr_array
    keys: Ints

    @classmethod
    def of(cls, keys: Ints, values: Floats, fewest_rows: int) -> "Block":
        """Put each row's values under its keys, and leave out negative keys and rare ones."""
        rows, slots = np.nonzero((keys >= 0) & (values != 0))
        distinct, columns, counts = np.unique(
            keys[rows, slots], return_inverse=True, return_counts=True
        )
        matrix = sparse.csr_array((values[rows, slots], (rows, columns)), (len(keys), len(counts)))
        kept = np.flatnonzero(counts >= fewest_rows)
        return cls(matrix[:, kept], distinct[kept])

    def n_rows_among(self, chosen: Array) -> Ints:
        """Count, for each column, the chosen rows that have a value in it."""
        are_chosen = np.repeat(chosen, np.diff(self.matrix.indptr))
        return np.bincount(self.matrix.indices[are_chosen], minlength=len(self.keys))


@dataclass(eq=False)
class Term:
    """An entity's own effect, or one of its interactions."""

    entity: Entity
    blocks: list[Block]


@dataclass(eq=False)
class Interaction(Term):
    """An entity's interaction with the features at `inputs`: (encoder's number, its feature)."""

    label: str
    inputs: list[tuple[int, int]]

    def encoder(self, coefs: list[Floats], positions: list[int]) -> JointEncoder:
        """Store the blocks' coefficients. `positions` are the entity's place's and the inputs'."""
        raise NotImplementedError


@dataclass(eq=False)
class Slopes(Interaction):
    """An entity's slopes on some features, such as a user's taste for each genre."""

    offsets: Floats
    scales: Floats

    def encoder(self, coefs: list[Floats], positions: list[int]) -> JointEncoder:
        table = np.zeros((len(self.entity.digests) + 1, len(self.inputs)))
        table.flat[self.blocks[0].keys] = coefs[0]
        column = self.entity.column
        return EntitySlopes(column, self.label, positions, self.offsets, table / self.scales)


@dataclass(eq=False)
class Drift(Interaction):
    """An entity's effect as it moves with a date. Each curve is a block."""

    span: list[float]

    def encoder(self, coefs: list[Floats], positions: list[int]) -> JointEncoder:
        keys = np.concatenate([block.keys for block in self.blocks])
        order = np.argsort(keys)
        effects = np.concatenate(coefs)[order]
        column = self.entity.column
        return EntityDrift(column, self.label, positions, self.span, _N_STEPS, keys[order], effects)


def main_effect(entity: Entity) -> Term:
    """Return the term of an entity's own effect. Rare entities are fitted, though not stored."""
    keys = entity.codes[:, None]
    return Term(entity, [Block.of(keys, np.ones(keys.shape), 1)])


def slopes(
    entity: Entity,
    label: str,
    inputs: list[tuple[int, int]],
    features: Floats,
    offsets: Floats,
    scales: Floats,
    fewest_rows: int,
) -> Slopes:
    """Return the term of an entity's slopes on (features − offsets) / scales."""
    keys = entity.places[:, None] * len(inputs) + np.arange(len(inputs))
    block = Block.of(keys, np.nan_to_num((features - offsets) / scales), fewest_rows)
    return Slopes(entity, [block], label, inputs, offsets, scales)


def drift(entity: Entity, label: str, number: int, time: Floats, fewest_rows: int) -> Drift | None:
    """Return the term of an entity's drift with the first feature of an encoder, if that varies."""
    if (span := round_range(time)) is None:
        return None
    keys, shares = knots_around(entity.places, time, span, _N_STEPS)
    pairs = (slice(curve, None, len(_N_STEPS)) for curve in range(len(_N_STEPS)))
    blocks = [Block.of(keys[:, pair], shares[:, pair], fewest_rows) for pair in pairs]
    return Drift(entity, [block for block in blocks if len(block.keys)], label, [(number, 0)], span)
