"""The member that is a neural network. It is given up early where it can't pay."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember
from ordinalkit.prediction.auto.members.base import Fits, MemberSpec
from ordinalkit.prediction.models.networks.deep import OrdinalNetwork

_FEWEST_ROWS = 2_000  # with fewer, it adds nothing to the kernel members
_LEAST_GAIN = 0.002  # of the RPS on the first fold


def fit(validation: CrossValidation) -> MemberFit | None:
    """Train a network on each fold, unless the first adds nothing to the best members so far."""
    model, rows = OrdinalNetwork(n_jobs=validation.n_jobs), validation.rows

    def is_promising(first_fold: Floats) -> bool:
        if not validation.leaders:
            return True
        best = np.mean([leader[: len(first_fold)] for leader in validation.leaders], axis=0)
        blend = (2 * best + first_fold) / 3
        return validation.rps(blend) < (1 - _LEAST_GAIN) * validation.rps(best)

    seed, splits = validation.seed, validation.sampled_splits()
    out_of_fold = model.fit_held_out(rows, splits, seed, validation.seconds_left, is_promising)
    if out_of_fold is None:
        return None
    n_epochs = max(round(model.n_epochs_), 1)
    if validation.is_temporal:
        model = OrdinalNetwork(n_epochs=n_epochs)
        everything = np.arange(len(rows)), splits[-1][1]
        model.fit_held_out(rows, [everything], seed, validation.seconds_left)
    return MemberFit(PoolMember([model]), out_of_fold, {"n_epochs": n_epochs})


def is_worth_trying(validation: CrossValidation, fits: Fits) -> bool:
    return len(validation.rows) >= _FEWEST_ROWS


MEMBER = MemberSpec("network", fit, is_worth_trying)
