"""The member that is a network. It is given up early where it can't pay."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import FittedMember, Member
from ordinalkit.prediction.auto.pooling import rps
from ordinalkit.prediction.models.networks.deep import OrdinalNetwork

#: With fewer rows, a network adds nothing to the Gaussian process.
FEWEST_ROWS = 2_000

_LEAST_GAIN = 0.002  # of the RPS on the first split


def network(validation: CrossValidation) -> FittedMember | None:
    """Train a network on each split, unless the first adds nothing to the members so far."""
    model, rows = OrdinalNetwork(n_jobs=validation.n_jobs), validation.rows

    def is_promising(first: Floats) -> bool:
        if not validation.rivals:
            return True
        truth = [part[: len(first)] for part in validation.truth]
        best = np.mean([rival[: len(first)] for rival in validation.rivals], axis=0)
        return rps((2 * best + first) / 3, *truth) < (1 - _LEAST_GAIN) * rps(best, *truth)

    seed, splits = validation.seed, validation.sampled_splits()
    held_out = model.fit_held_out(rows, splits, seed, validation.seconds_left, is_promising)
    if held_out is None:
        return None
    n_epochs = max(round(model.n_epochs_), 1)
    if validation.goes_forward:
        model = OrdinalNetwork(n_epochs=n_epochs)
        everything = np.arange(len(rows)), splits[-1][1]
        model.fit_held_out(rows, [everything], seed, validation.seconds_left)
    return FittedMember(Member([model]), held_out, {"n_epochs": n_epochs})
