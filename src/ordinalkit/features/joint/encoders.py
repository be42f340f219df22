"""What the fitted encoders of joint features store, and how they compute."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import Encoder
from ordinalkit.features.target_encoding import TargetEncoding, places_among
from ordinalkit.solvers.graph.operations import as_floats, look_up, look_up_keys

#: The place of an entity that is blank, new or too rare to be stored.
UNKNOWN = -1
#: A residual is cut off at so many standard deviations.
RESIDUAL_LIMIT = 5.0


@dataclass(frozen=True)
class EntityEffects(TargetEncoding, stored_as="entity effects"):
    """Each entity's shrunken effect, its log count, and its shrunken mean absolute residual."""

    def names(self) -> list[str]:
        return [f"{self.column} ({name})" for name in ("effect", "frequency", "spread")]

    def are_known(self, features: Floats) -> Array:
        """Mark the rows of this encoder's features that have an entity's effect."""
        return np.not_equal(features[:, 1], self.scores[UNKNOWN, 1])


@dataclass(frozen=True)
class JointInput(Encoder, stored_as="joint input"):
    """Encodes one column for the joint encoders alone. No model sees its feature."""

    def names(self) -> list[str]:
        return [self.column]


@dataclass(frozen=True)
class EntityPlace(JointInput, stored_as="entity place"):
    """An entity's place among the `digests`, which is its row in each table of an interaction."""

    digests: Array

    def known_digests(self) -> list[int]:
        return list(self.digests.tolist())

    def encode(self, values: Any) -> Floats:
        return places_among(self.digests, values).astype(np.float64)[:, None]


@dataclass(frozen=True)
class PlainNumber(JointInput, stored_as="plain number"):
    """A number, or its `logarithm`, which is blank unless the number is above 0."""

    logarithm: bool

    def encode(self, values: Any) -> Floats:
        values = as_floats(values)
        if self.logarithm:
            values = np.log(np.where(values > 0, values, np.nan))
        return values[:, None]


@dataclass(frozen=True)
class JointEncoder(Encoder, stored_as="joint"):
    """Gives one feature from the features at the positions `inputs`, which `encode` is passed.

    It is listed under its `column`, with the `label`.
    """

    label: str
    inputs: list[int]

    def names(self) -> list[str]:
        return [f"{self.column} ({self.label})"]


@dataclass(frozen=True)
class EntitySlopes(JointEncoder, stored_as="entity slopes"):
    """Random slopes: table[entity] · (x − offsets), where a blank x adds nothing.

    The inputs are the entity's place, and x. The last row of the `table` is 0.
    """

    offsets: Floats
    table: Floats

    def encode(self, values: Floats) -> Floats:
        slopes = look_up(self.table, values[:, 0].astype(np.intp))
        return np.vecdot(slopes, np.nan_to_num(values[:, 1:] - self.offsets))[:, None]


@dataclass(frozen=True)
class EntityDrift(JointEncoder, stored_as="entity drift"):
    """An entity's effect over time: a sum of piecewise linear curves, from coarse to fine.

    The inputs are the entity's place, and a time, which is clipped to the `span`. Each curve has
    one of the `n_steps`. Its value at a knot is the entry of `effects` that has the knot's key, as
    `knots_around` gives it, and is 0 if the sorted `keys` lack that.
    """

    span: list[float]
    n_steps: list[int]
    keys: Ints
    effects: Floats

    def encode(self, values: Floats) -> Floats:
        places = values[:, 0].astype(np.intp)
        keys, shares = knots_around(places, values[:, 1], self.span, self.n_steps)
        return np.vecdot(look_up_keys(self.keys, self.effects, keys), shares)[:, None]


@dataclass(frozen=True)
class EntityFactors(JointEncoder, stored_as="entity factors"):
    """A low-rank interaction of two entities, whose places are the inputs: left[a] · right[b].

    The last row of each table is 0.
    """

    left: Floats
    right: Floats

    def encode(self, values: Floats) -> Floats:
        places = values.astype(np.intp)
        left, right = look_up(self.left, places[:, 0]), look_up(self.right, places[:, 1])
        return np.vecdot(left, right)[:, None]


@dataclass(frozen=True)
class WeightedSum(JointEncoder, stored_as="weighted sum"):
    """x · weights."""

    weights: Floats

    def encode(self, values: Floats) -> Floats:
        return (values @ self.weights)[:, None]


@dataclass(frozen=True)
class Residual(JointEncoder, stored_as="residual"):
    """What other columns leave unexplained of one: (x − means) · weights, within the limit.

    A blank x adds nothing, unless it `is_needed`. The result is then `blank`, or NaN for None.
    """

    means: Floats
    weights: Floats
    is_needed: Array
    blank: float | None

    def encode(self, values: Floats) -> Floats:
        residuals = np.nan_to_num(values - self.means) @ self.weights
        residuals = np.clip(residuals, -RESIDUAL_LIMIT, RESIDUAL_LIMIT)
        lacking = np.any(np.isnan(values) & self.is_needed, axis=1)
        return np.where(lacking, np.nan if self.blank is None else self.blank, residuals)[:, None]


def knots_around(
    places: Ints, time: Floats, span: list[float], n_steps: list[int]
) -> tuple[Ints, Floats]:
    """Return the keys of the two knots around each time on each curve, and their shares.

    Knots are numbered curve after curve, and entity after entity. A blank time has no shares.

    >>> knots_around(np.array([1]), np.array([0.25]), [0, 1], [1, 2])
    (array([[5, 7, 6, 8]]), array([[0.75, 0.5 , 0.25, 0.5 ]]))
    """
    steps = np.array(n_steps)
    elapsed = np.clip((time - span[0]) / (span[1] - span[0]), 0, 1)
    positions = np.nan_to_num(elapsed)[:, None] * steps
    lower = np.minimum(positions.astype(np.int64), steps - 1)
    ends = np.cumsum(steps + 1)
    keys = places[:, None] * ends[-1] + (ends - steps - 1) + lower
    shares = np.hstack((lower + 1 - positions, positions - lower))
    return np.hstack((keys, keys + 1)), shares * ~np.isnan(time)[:, None]
