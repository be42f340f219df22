"""What a kind of column and an encoder must offer."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema

#: No value that fewer rows share goes into the file of an automatic model.
MIN_SUPPORT = 3

#: The encoders by their names in files. Read it through `serialization.encoder_from_plain`.
ENCODER_CLASSES: dict[str, type["Encoder"]] = {}


@dataclass(frozen=True)
class Training:
    """What encoders may learn from, beside their own column, and how they are to encode.

    Attributes
    ----------
    weights : float array
        All are above 0.
    ranks : int array, optional
        Each row's level from 0, if the labels were given.
    ranked : bool
        Whether the `ranks` follow the scale. If not, they only tell the classes apart.
    units : int array
        No row's features are learnt from the labels of the rows with its number.
    standardize, baseline, fill, selective
        As in `PrepareColumns`.
    time : float array, optional
        With no groups, the `units` are then periods.
    text_model : optional
        As in `PrepareColumns`.
    """

    weights: Floats
    ranks: Ints | None
    ranked: bool
    units: Ints
    standardize: bool
    baseline: bool
    fill: bool
    selective: bool
    time: Floats | None = None
    text_model: Any = None

    @property
    def min_frequency(self) -> int:
        """The fewest rows that a category must have, to be learnt and stored."""
        return MIN_SUPPORT if self.selective else 1

    def parts(self, n_parts: int) -> Ints:
        """Deal the rows into parts at random, with each unit whole."""
        return np.random.default_rng(0).permutation(self.units.max() + 1)[self.units] % n_parts

    def targets(self) -> Floats:
        """Return what a learnt score predicts, centred: the rank, or else each class's 0 and 1."""
        assert self.ranks is not None
        ranks = self.ranks[:, None]
        targets = ranks if self.ranked else ranks == np.unique(ranks)[1:]
        centred: Floats = targets - np.average(targets, axis=0, weights=self.weights)
        return centred


@dataclass(frozen=True)
class Encoder:
    """Turns one column's values into features. Its fields are plain values, which a file holds.

    A subclass declares the name that it has in files: ``class Sums(Encoder, stored_as="sums")``.
    """

    column: str

    stored_as: ClassVar[str]

    def __init_subclass__(cls, stored_as: str) -> None:
        cls.stored_as = stored_as
        ENCODER_CLASSES[stored_as] = cls

    def names(self) -> list[str]:
        """Return the features' names."""
        raise NotImplementedError

    def encode(self, values: Any) -> Floats:
        """Return a row of features for each of the values, as the kind's `read` gives them."""
        raise NotImplementedError

    def known_levels(self) -> list[str]:
        """Return the categories that it holds by name."""
        return []

    def known_digests(self) -> list[int]:
        """Return the categories that it holds only as their `target_encoding.digests_of`."""
        return []

    def unseen(self, values: Any) -> Array:
        """Mark the values that are categories which it does not know."""
        return np.zeros(len(values), dtype=bool)

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a file."""
        return {"encoder": self.stored_as, **vars(self)}


class Learnt(NamedTuple):
    """A fitted encoder and, if it learnt from the labels, the training rows' held-out features."""

    encoder: Encoder
    held_out: Floats | None = None


class Kind:
    """A kind of column: how to recognise it, read it and encode it."""

    name: ClassVar[str]
    #: Why a column that it claims is of this kind, unless `claims` or `learn` says so itself.
    evidence: ClassVar[str] = ""
    #: Whether models leave such a column out.
    is_left_out: ClassVar[bool] = False

    def claims(self, table: Table, name: str) -> bool:
        """Tell whether a column is of this kind, given that it is of no earlier one."""
        raise NotImplementedError

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        """Return a training column's schema, and its values unless it is left out."""
        raise NotImplementedError

    def read(self, table: Table, name: str, schema: ColumnSchema) -> Any:
        """Return the values of a new table's column, of the same type as `learn` gave."""
        raise NotImplementedError

    def encoders(self, schema: ColumnSchema, values: Any, training: Training) -> list[Learnt]:
        """Fit what turns the values into features."""
        return []


def words_in(name: str) -> list[str]:
    """Split a column's name into words.

    >>> words_in("PatientID"), words_in("patient_id")
    (['patient', 'id'], ['patient', 'id'])
    """
    return re.findall(r"#|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
