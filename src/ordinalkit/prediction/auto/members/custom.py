"""The members that a caller may add: any name in the catalogue, and any model."""

import warnings
from functools import partial

from ordinalkit.core.arguments import argument
from ordinalkit.core.nesting import Estimator, final_model, is_estimator
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit
from ordinalkit.prediction.auto.members.base import MemberSpec, cross_fit_member
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.prediction.models.seeding import seeded
from ordinalkit.prediction.selection.catalogue import BASELINE, CATALOGUE, Entry, applicable
from ordinalkit.prediction.selection.search.estimator import OrdinalSearchCV, RareClassWarning


def catalogue_members() -> dict[str, MemberSpec]:
    """Return each model of the catalogue that can be a member, tuned on its default grid."""
    return {
        name: MemberSpec(name, partial(_fit_tuned, entry))
        for name, entry in CATALOGUE.items()
        if name != BASELINE and entry.takes != "columns"
    }


def given_member(member: object) -> MemberSpec:
    """Return a model, or a (name, model) pair, as a member that is fitted as it is."""
    name, model = type(member).__name__.lower(), member
    if isinstance(member, tuple | list) and len(member) == 2:
        name, model = member
    if not isinstance(name, str) or isinstance(model, type) or not is_estimator(model):
        raise ValueError(
            argument("members")
            + f" must list names, models or (name, model) pairs; got {member!r}."
        )
    if getattr(final_model(model), "monotone_constraints", None) is not None:
        raise ValueError(
            f"The member {name!r} has monotone_constraints, which a pool would not keep. "
            "Fit that model alone."
        )
    return MemberSpec(name, partial(_fit_given, model))


def _fit_given(model: Estimator, validation: CrossValidation) -> MemberFit:
    scaler = MemberScaler().fit(validation.rows.X)
    return cross_fit_member(validation, seeded(model, validation.seed), scaler)


def _fit_tuned(entry: Entry, validation: CrossValidation) -> MemberFit:
    rows, model, best = validation.rows, entry.build(random_state=validation.seed), {}
    scaler = MemberScaler().fit(rows.X)
    if grid := applicable(model, entry.grid):
        is_sampled = len(rows) > entry.tuning_rows
        search = OrdinalSearchCV(
            model,
            grid,
            strategy="walk",
            cv=5 if is_sampled else validation.splits,
            n_jobs=validation.n_jobs,
            refit=False,
            random_state=validation.seed,
            max_rows=entry.tuning_rows if is_sampled else None,
        )
        with warnings.catch_warnings(action="ignore", category=RareClassWarning):
            search.fit(scaler.transform(rows.X), rows.ranks, rows.weights, rows.groups, rows.time)
        best = search.best_params_
    return cross_fit_member(validation, model.set_params(**best), scaler, best)
