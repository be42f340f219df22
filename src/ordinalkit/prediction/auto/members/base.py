"""What a member declares, and the cross-fitting that serves any scikit-learn model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from ordinalkit.core.nesting import Estimator
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember, Settings, raw_output
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.prediction.models.held_out import cross_fit
from ordinalkit.prediction.models.meta.members import fit_member

#: The members that are fitted so far, by name.
Fits = Mapping[str, MemberFit]


@dataclass(frozen=True)
class MemberSpec:
    """A base learner of the stack: how it fits, when it is worth trying, and what it gives.

    Attributes
    ----------
    fit : callable
        Tunes and fits it, and gives its out-of-fold predictions. None means that it gave up.
    is_worth_trying : callable
        Asked before the fit, unless the caller listed the members.
    is_optional : bool
        Whether the others go on without it if its library can't be imported.
    same_as_alone : bool
        Whether it is the catalogue's model of that name, which `compare` then need not fit again.
    memorizes_duplicates : bool
        Whether it overrides the pool on rows that it has seen. See `auto.duplicates`.
    is_trees : bool
        Whether it is made of trees, which can't extrapolate. See `preprocessing.later_dates`.
    """

    name: str
    fit: Callable[[CrossValidation], MemberFit | None]
    is_worth_trying: Callable[[CrossValidation, Fits], bool] = lambda validation, fits: True
    is_optional: bool = False
    same_as_alone: bool = False
    memorizes_duplicates: bool = False
    is_trees: bool = False


def cross_fit_member(
    validation: CrossValidation,
    template: Estimator,
    scaler: MemberScaler | None = None,
    settings: Settings | None = None,
) -> MemberFit:
    """Average a model's fits on the folds. One with no probabilities gets them by Platt scaling."""
    rows = validation.rows
    rows = rows if scaler is None else replace(rows, X=scaler.transform(rows.X))
    fit, predict = partial(fit_member, template), partial(raw_output, n_classes=rows.n_classes)
    models, outputs = cross_fit(fit, predict, rows, validation.sampled_splits())
    if validation.is_temporal:
        models = [fit(rows)]
    if hasattr(models[0], "predict_proba"):
        return MemberFit(PoolMember(models, scaler), outputs, settings or {})
    return validation.platt_scaled(models, outputs, settings or {}, scaler)
