"""The members by name. Each tunes itself, and gives its probabilities for the held-out rows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import clone

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import final_model
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.features import Scaling
from ordinalkit.prediction.auto.fitted import FittedMember, Member, output
from ordinalkit.prediction.auto.kernel_members import SVM_ROWS, gaussian_process, svorim
from ordinalkit.prediction.auto.network_member import FEWEST_ROWS, network
from ordinalkit.prediction.models.cumulative.pom import POM
from ordinalkit.prediction.models.held_out import cross_fit
from ordinalkit.prediction.models.members import fit_member
from ordinalkit.prediction.models.trees.boosting import OrdinalBoosting
from ordinalkit.prediction.models.trees.forest import OrdinalForest
from ordinalkit.prediction.selection.catalogue import BASELINE, CATALOGUE, Entry, applicable
from ordinalkit.prediction.selection.search.estimator import OrdinalSearchCV

Fitter = Callable[[CrossValidation], FittedMember | None]

_ALPHAS = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_LINEAR_VALUES = 5_000_000
_FAR_BEHIND = 1.5  # times the best RPS, which one kind of forest won't make up on the other
_SHARP = 0.15  # a member's RPS over a constant's, below which the levels hardly overlap


def pom(validation: CrossValidation) -> FittedMember:
    """Go along the penalties for as long as the held-out RPS falls."""
    cases = validation.rows
    scaling = Scaling().fit(cases.X)
    most_rows = max(validation.affordable(_LINEAR_VALUES, 200_000, 0) // cases.X.shape[1], 5_000)
    folds = [
        (scaling.transform(cases.X[train]), train, scaling.transform(cases.X[test]))
        for train, test in validation.sampled_splits(most_rows)
    ]

    def fit(X: Any, rows: Any, alpha: float) -> POM:
        return POM(alpha=alpha, tol=1e-4).fit(X, cases.ranks[rows], cases.weights[rows])

    tried: dict[int, tuple[float, Any]] = {}

    def error(place: int) -> float:
        if place not in tried:
            outputs = [
                output(fit(X, train, _ALPHAS[place]), X_test, cases.n_classes)
                for X, train, X_test in folds
            ]
            tried[place] = validation.error(np.vstack(outputs)), np.vstack(outputs)
        return tried[place][0]

    best = _ALPHAS.index(1.0)
    error(best)
    for way in (1, -1) if len(cases.ranks) < 1000 * cases.X.shape[1] else ():
        while 0 <= best + way < len(_ALPHAS) and not validation.stop():
            if error(best + way) > error(best) * (1 - 1e-3):
                break
            best += way
    rows = validation.sample(np.arange(len(cases.ranks)), most_rows)
    model = fit(scaling.transform(cases.X[rows]), rows, _ALPHAS[best])
    return FittedMember(Member([model], scaling), tried[best][1], {"alpha": _ALPHAS[best]})


def forest(validation: CrossValidation, splitter: str) -> FittedMember:
    """Grow a forest on all rows, and judge it out of bag."""
    model = OrdinalForest(splitter=splitter, n_jobs=validation.n_jobs, random_state=validation.seed)
    if validation.rows_recur and splitter == "random":
        model.set_params(shrinkage=0.0)
    if validation.own_splits:
        return by_folds(validation, model.set_params(n_estimators=50), None)
    held_out, noise = model.fit_held_out(
        validation.rows, validation.held_out, validation.seed, validation.stop
    )
    mean_noise = float(np.average(noise, weights=validation.truth[1]))
    return FittedMember(Member([model]), held_out, {"shrinkage": model.shrinkage_}, mean_noise)


def boosting(validation: CrossValidation) -> FittedMember:
    """Boost on each fold, and stop where the held-out RPS is least."""
    model = OrdinalBoosting(n_jobs=validation.n_jobs)
    held_out = model.fit_held_out(
        validation.rows, validation.splits, validation.seed, validation.stop
    )
    return FittedMember(
        Member([model]),
        held_out,
        {"n_estimators": model.n_estimators_, "splitter": model.splitter_},
    )


def by_folds(
    validation: CrossValidation,
    template: Any,
    scaling: Scaling | None,
    settings: dict[str, Any] | None = None,
) -> FittedMember:
    """Fit any model on each fold, and average. One with no probabilities gets them from a link."""
    rows = validation.rows
    rows = rows if scaling is None else replace(rows, X=scaling.transform(rows.X))
    fit, predict = partial(fit_member, template), partial(output, n_classes=rows.n_classes)
    models, outputs = cross_fit(fit, predict, rows, validation.sampled_splits())
    if validation.goes_forward:
        models = [fit(rows)]
    if hasattr(models[0], "predict_proba"):
        return FittedMember(Member(models, scaling), outputs, settings or {})
    return validation.linked_member(models, outputs, settings or {}, scaling)


def _given_model(validation: CrossValidation, model: Any) -> FittedMember:
    template = clone(model)
    unseeded = [
        key
        for key, value in template.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    template.set_params(**dict.fromkeys(unseeded, validation.seed))
    return by_folds(validation, template, Scaling().fit(validation.rows.X))


def _catalogue_model(validation: CrossValidation, entry: Entry) -> FittedMember:
    cases, model, best = validation.rows, entry.build(random_state=validation.seed), {}
    scaling = Scaling().fit(cases.X)
    if grid := applicable(model, entry.grid):
        search = OrdinalSearchCV(
            model,
            grid,
            strategy="walk",
            cv=validation.splits if len(cases) <= entry.tuning_rows else 5,
            n_jobs=validation.n_jobs,
            refit=False,
            random_state=validation.seed,
            max_rows=entry.tuning_rows if len(cases.ranks) > entry.tuning_rows else None,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*too few rows")
            best = search.fit(
                scaling.transform(cases.X), cases.ranks, cases.weights, cases.groups, cases.time
            ).best_params_
    return by_folds(validation, model.set_params(**best), scaling, best)


#: The default members, in the order in which a short time is best spent.
FITTERS: dict[str, Fitter] = {
    "pom": pom,
    "boosting": boosting,
    "gaussian-process": gaussian_process,
    "extra-trees": partial(forest, splitter="random"),
    "network": network,
    "forest": partial(forest, splitter="best"),
    "svorim": svorim,
}


def _adds_little(name: str, validation: CrossValidation, trials: dict[str, FittedMember]) -> bool:
    """Say whether a default member is not worth its time, after these `trials`.

    With more rows than SVORIM can afford, the Gaussian process serves as well, unless the levels
    lie so cleanly apart that a wide margin pays.
    """
    n_rows = len(validation.rows.ranks)
    if name == "network":
        return n_rows < FEWEST_ROWS
    if name == "forest" and n_rows >= FEWEST_ROWS and "extra-trees" in trials:
        errors = {
            own: validation.error(trial.held_out) - trial.noise for own, trial in trials.items()
        }
        return errors["extra-trees"] > _FAR_BEHIND * min(errors.values())
    if name != "svorim" or n_rows <= SVM_ROWS:
        return False
    constant = validation.error(
        np.average(validation.truth[0], axis=0, weights=validation.truth[1])
    )
    least = min(validation.error(trial.held_out) for trial in trials.values())
    return n_rows > 3 * SVM_ROWS or least > _SHARP * constant


def fitters(members: Any) -> dict[str, Fitter]:
    """Return what fits each of some names, models and (name, model) pairs."""
    if members is None:
        return FITTERS
    known = {
        name: partial(_catalogue_model, entry=entry)
        for name, entry in CATALOGUE.items()
        if name != BASELINE and entry.takes != "columns"
    } | FITTERS
    chosen: dict[str, Fitter] = {}
    for member in members:
        if isinstance(member, str):
            if (name := member.strip().lower()) not in known:
                raise ValueError(
                    argument("members")
                    + f" names {member!r}, which is no member. {suggestion(member, known)}"
                )
            fitter = known[name]
        else:
            paired = isinstance(member, tuple | list) and len(member) == 2
            name, model = member if paired else (type(member).__name__.lower(), member)
            if not isinstance(name, str) or isinstance(model, type) or not hasattr(model, "fit"):
                raise ValueError(
                    argument("members")
                    + f" must list names, models or (name, model) pairs; got {member!r}."
                )
            if getattr(final_model(model), "monotone_constraints", None) is not None:
                raise ValueError(
                    f"The member {name!r} has monotone_constraints, which a pool would not keep. "
                    "Fit that model alone."
                )
            fitter = partial(_given_model, model=model)
        if name in chosen:
            raise ValueError(
                argument("members") + f" has {name!r} twice. Give (name, model) pairs."
            )
        chosen[name] = fitter
    return chosen


def fit_members(
    chosen: dict[str, Fitter], validation: CrossValidation, deadline: float
) -> dict[str, FittedMember]:
    """Fit the members in turn. Each may use half of the time that is left, and the last all."""
    trials: dict[str, FittedMember] = {}
    for number, (name, fitter) in enumerate(chosen.items(), 1):
        now = monotonic()
        if (trials and now >= deadline) or (
            chosen is FITTERS and _adds_little(name, validation, trials)
        ):
            continue
        validation.seconds = (deadline - now) / (1 if number == len(chosen) else 2)
        validation.deadline = now + validation.seconds
        if chosen is FITTERS:
            validation.rivals = sorted((t.held_out for t in trials.values()), key=validation.error)[
                :2
            ]
        try:
            if (fitted := fitter(validation)) is not None:
                trials[name] = fitted
        except ImportError as error:
            if name != "boosting" or len(chosen) == 1:
                raise
            warnings.warn(f"AutoOrdinal goes on without boosting. {error}", stacklevel=4)
    return trials
