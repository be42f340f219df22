"""Class weights: as factors on the rows' weights, or on a model's probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.models.rules import NON_NEGATIVE


def class_weight_factors(class_weight: Mapping[Any, float], scale: Scale) -> Floats:
    """Return the factor that a dict of class weights gives each level of the scale."""
    levels = scale.levels.tolist()
    unknown = [label for label in class_weight if label not in levels]
    # With no declared order, a fold may lack a class that the whole table has.
    if unknown and (scale.declared or any(level not in class_weight for level in levels)):
        raise ValueError(
            f"class_weight names {listing(unknown)}, but the labels are {listing(levels)}."
        )
    if not all(map(NON_NEGATIVE.allows, class_weight.values())):
        raise ValueError(f"Each class weight must be {NON_NEGATIVE.wording}.")
    return np.array([class_weight.get(level, 1.0) for level in levels], dtype=float)


def class_factors(class_weight: Any, scale: Scale, ranks: Ints, weights: Floats) -> Floats:
    """Return a factor for each level of the scale."""
    if isinstance(class_weight, Mapping):
        return class_weight_factors(class_weight, scale)
    factors = np.ones(len(scale))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(ranks, weights, len(scale))
        factors[totals > 0] = totals[totals > 0].mean() / totals[totals > 0]
    elif class_weight is not None:
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from labels to weights; "
            f"got {class_weight!r}."
        )
    return factors


def reweighted(probabilities: Floats, factors: Floats | None) -> Floats:
    """Return the probabilities that would hold if each class were `factors` times as common.

    A model that can isolate single rows, such as a deep tree, hardly notices their weights in its
    fit. It is fitted without the class weights, and gets them here, by Bayes' rule.
    """
    if factors is None:
        return probabilities
    scaled = probabilities * factors
    return scaled / np.sum(scaled, axis=1, keepdims=True)
