"""Assemble the blocks of some fitted encoders into one matrix of features."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.features.base import Encoder
from ordinalkit.features.joint.encoders import JointEncoder, JointInput
from ordinalkit.features.kinds.empty import Zero

#: By an encoder's place, some training rows and their held-out scores, which replace its own.
HeldOutScores = dict[int, tuple[Ints, Floats]]


def with_blocks(encoders: list[Encoder]) -> Iterator[tuple[Encoder, slice]]:
    """Pair each encoder with the positions of its features."""
    end = 0
    for encoder in encoders:
        start, end = end, end + len(encoder.names())
        yield encoder, slice(start, end)


def encoded(
    encoders: list[Encoder], columns: dict[str, Any], n_rows: int, held_out: HeldOutScores
) -> Floats:
    """Return the features that each depend on one column. The joint ones' places hold 0."""
    features = np.zeros((n_rows, sum(len(encoder.names()) for encoder in encoders)))
    for place, (encoder, block) in enumerate(with_blocks(encoders)):
        if isinstance(encoder, Zero | JointEncoder):
            continue
        rows, scores = held_out.get(place, ((), None))
        if len(rows) < n_rows:
            features[:, block] = encoder.encode(columns[encoder.column])
        if scores is not None:
            features[rows, block] = scores
    return features


def with_joint_features(
    encoders: list[Encoder], by_column: Floats, held_out: HeldOutScores
) -> Floats:
    """Fill in the joint features, and drop those that are only their inputs."""
    if not any(isinstance(encoder, JointEncoder) for encoder in encoders):
        return by_column
    width = by_column.shape[1]
    parts, shown = [by_column], []
    places = np.arange(width)  # of each feature among the `parts`, side by side
    for place, (encoder, block) in enumerate(with_blocks(encoders)):
        if isinstance(encoder, JointEncoder):
            inputs = places[encoder.inputs]
            source = by_column if inputs.max() < width else np.hstack(parts)
            feature = encoder.encode(source[:, inputs])
            if place in held_out:
                rows, scores = held_out[place]
                feature[rows] = scores
            places[block] = width + len(parts) - 1
            parts.append(feature)
        if not isinstance(encoder, JointInput):
            shown += places[block].tolist()
    return np.take(np.hstack(parts), np.array(shown, np.intp), axis=1)
