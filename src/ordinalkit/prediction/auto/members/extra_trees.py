"""The member that is extremely randomized trees."""

import numpy as np

from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember
from ordinalkit.prediction.auto.members.base import MemberSpec, cross_fit_member
from ordinalkit.prediction.models.trees.forest import OrdinalForest

#: These trees are the slowest member on a table of more values, so there it grows fewer.
_MANY_VALUES, _FEWER_TREES = 1_000_000, 40


def fit(validation: CrossValidation) -> MemberFit:
    """Grow the trees, with no shrinkage where they are to memorize duplicate rows."""
    model = OrdinalForest(splitter="random")
    if validation.rows.X.size > _MANY_VALUES:
        model.set_params(n_estimators=_FEWER_TREES)
    if validation.has_duplicates:
        model.set_params(shrinkage=0.0)
    return fit_bagged_trees(validation, model)


def fit_bagged_trees(validation: CrossValidation, model: OrdinalForest) -> MemberFit:
    """Grow trees on all rows and score them out of bag, unless the splits must be followed."""
    model.set_params(n_jobs=validation.n_jobs, random_state=validation.seed)
    if validation.custom_splits:
        return cross_fit_member(validation, model.set_params(n_estimators=50))
    out_of_bag, noise = model.fit_held_out(
        validation.rows, validation.tested, validation.seed, validation.is_out_of_time
    )
    mean_noise = float(np.average(noise, weights=validation.weights))
    return MemberFit(PoolMember([model]), out_of_bag, {"shrinkage": model.shrinkage_}, mean_noise)


MEMBER = MemberSpec("extra-trees", fit, memorizes_duplicates=True, is_trees=True)
