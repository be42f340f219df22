"""Imputed responses, kept as distributions and uniform numbers so that any delta can shift them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordinalkit.analysis.regression.fitters.measurement.values import Measurement
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.families import FAMILIES


class ResponseDraws(NamedTuple):
    """The draws of one model for some `rows`. Arrays have the chains first, and then those rows.

    Attributes
    ----------
    cuts, inverse_scale : float arrays
        As `ParameterLayout.cuts` gives them.
    outcomes : int array
        The response that each of the model's classes stands for.
    uniforms : float array
    """

    rows: Ints
    family: str
    link: str
    cuts: Floats
    inverse_scale: Floats
    outcomes: Ints
    uniforms: Floats

    def responses(self, shifts: Floats | float = 0.0) -> Ints:
        """Return each chain's responses, with the `shifts` added to their latent values."""
        cuts = self.cuts - np.asarray(shifts)[..., None] * self.inverse_scale
        chances = FAMILIES[self.family].probabilities(
            LINKS[self.link], cuts.reshape(-1, cuts.shape[2])
        )
        below = chances.cumsum(axis=1)[:, :-1].reshape(cuts.shape)
        classes = np.sum(below < self.uniforms[..., None], axis=2, keepdims=True)
        return np.take_along_axis(self.outcomes, classes, axis=2)[..., 0]

    @classmethod
    def joined(cls, parts: list["ResponseDraws"]) -> "ResponseDraws":
        """Put the chains of several runs together."""
        arrays = zip(*(part[3:] for part in parts), strict=True)
        return cls(*parts[0][:3], *map(np.concatenate, arrays))


def drawn_outcomes(
    classes: Ints, responses: Ints, shape: tuple[int, int], random: np.random.Generator
) -> Ints:
    """Draw an observed response for each class, which may be a grade of a measurement."""
    ordered, counts = responses[np.argsort(classes, kind="stable")], np.bincount(classes)
    places = counts.cumsum() - counts + (random.random((*shape, 1)) * counts).astype(np.intp)
    return np.asarray(ordered[places])


def with_responses(sample: Sample, value_ranks: Ints) -> Sample:
    """Return the sample with other responses. A measurement keeps its groups of values."""
    if (old := sample.measurement) is None:
        return replace(sample, ranks=value_ranks)
    found = Measurement.of(old.values, value_ranks, sample.counts, sample.weights)
    vars(found)["kept"] = old.kept
    ranks = found.groups[value_ranks] if found.is_banded else value_ranks
    return replace(sample, ranks=ranks, measurement=found)
