"""What wrappers share: fitting members on ranks."""

from typing import Any

from sklearn.base import clone

from ordinalkit.core.nesting import keys_named
from ordinalkit.core.types import Floats
from ordinalkit.data.rows import Rows
from ordinalkit.prediction.models.routing import fit_weighted, split_parameters


def fit_member(template: Any, rows: Rows, targets: Any = None) -> Any:
    """Fit a clone of `template` to the ranks or other `targets`, in place of any labels."""
    member = clone(template)
    orders = [key for key in keys_named(member, "order") if _owner_predicts(member, key)]
    member.set_params(**dict.fromkeys(orders))
    targets = rows.ranks if targets is None else targets
    params = {**rows.params, **split_parameters(member, rows)}
    return fit_weighted(member, rows.X, targets, uneven(rows.row_weights), params, insist=True)


def uneven(weights: Floats) -> Floats | None:
    """Return the weights, or None if they are all 1, so that a member needn't take any."""
    return None if (weights == 1).all() else weights


def _owner_predicts(estimator: Any, key: str) -> bool:
    """Tell a model's `order` from a transformer's, such as PolynomialFeatures' memory order."""
    owner = key.rpartition("__")[0]
    return hasattr(estimator.get_params()[owner] if owner else estimator, "predict")
