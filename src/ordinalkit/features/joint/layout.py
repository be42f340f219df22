"""The encoders of a fit in progress."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.data.schema import Schema
from ordinalkit.features.base import Encoder, Learnt
from ordinalkit.features.joint.encoders import JointEncoder, JointInput


@dataclass
class Layout:
    """Encoders in the order of their features, and the training rows' `columns`.

    A joint encoder reads only features that come before its own.
    """

    schema: Schema
    columns: Mapping[str, Any]
    learnt: list[Learnt]

    def features(self, number: int) -> Floats:
        """Return an encoder's features for the training rows, held out if it used the labels."""
        encoder, held_out = self.learnt[number]
        return encoder.encode(self.columns[encoder.column]) if held_out is None else held_out

    def add(self, encoder: Encoder, held_out: Floats | None = None) -> int:
        """Append an encoder, and return the position of its first feature."""
        self.learnt.append(Learnt(encoder, held_out))
        return self.position(len(self.learnt) - 1)

    def position(self, number: int) -> int:
        """Return the position of the first feature of the encoder with this number."""
        return sum(map(self.width, range(number)))

    def width(self, number: int) -> int:
        """Return an encoder's number of features."""
        return len(self.learnt[number].encoder.names())

    def of_kinds(self, *kinds: str) -> list[int]:
        """Return the numbers of the encoders that use no label, for the columns of some kinds."""
        return [
            number
            for kind in kinds
            for number, (encoder, held_out) in enumerate(self.learnt)
            if self.schema[encoder.column].kind == kind
            and held_out is None
            and not isinstance(encoder, JointInput | JointEncoder)
        ]


def standardized(features: Floats) -> Floats:
    """Return columns of mean 0 and deviation 1, or of 0 if they are constant. A blank is 0."""
    centred = np.nan_to_num(features - known_means(features))
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-12))


def known_means(features: Floats) -> Floats:
    """Return each column's mean without its blanks, or 0 if it is all blank."""
    return np.asarray(np.nansum(features, axis=0) / np.maximum(np.sum(~np.isnan(features), 0), 1))
