"""The member that is gradient-boosted trees."""

from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember
from ordinalkit.prediction.auto.members.base import MemberSpec
from ordinalkit.prediction.models.trees.boosting import OrdinalBoosting


def fit(validation: CrossValidation) -> MemberFit:
    """Boost on each fold, with early stopping on the out-of-fold RPS."""
    model = OrdinalBoosting(n_jobs=validation.n_jobs)
    out_of_fold = model.fit_held_out(
        validation.rows, validation.splits, validation.seed, validation.is_out_of_time
    )
    settings = {"n_estimators": model.n_estimators_, "splitter": model.splitter_}
    return MemberFit(PoolMember([model]), out_of_fold, settings)


MEMBER = MemberSpec("boosting", fit, is_optional=True, same_as_alone=True, is_trees=True)
