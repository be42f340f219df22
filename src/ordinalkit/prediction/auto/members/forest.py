"""The member that is a random forest."""

from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit
from ordinalkit.prediction.auto.members import extra_trees
from ordinalkit.prediction.auto.members.base import Fits, MemberSpec
from ordinalkit.prediction.models.trees.forest import OrdinalForest

_CHEAP_ROWS = 2_000
_FAR_BEHIND = 1.5  # times the best RPS, which the choice of splitter won't make up


def fit(validation: CrossValidation) -> MemberFit:
    return extra_trees.fit_bagged_trees(validation, OrdinalForest(splitter="best"))


def is_worth_trying(validation: CrossValidation, fits: Fits) -> bool:
    """Skip it on a large table where the randomized trees lie far behind the best member."""
    if len(validation.rows) < _CHEAP_ROWS or extra_trees.MEMBER.name not in fits:
        return True
    scores = {name: validation.rps(each.out_of_fold) - each.noise for name, each in fits.items()}
    return scores[extra_trees.MEMBER.name] <= _FAR_BEHIND * min(scores.values())


MEMBER = MemberSpec("forest", fit, is_worth_trying, same_as_alone=True, is_trees=True)
