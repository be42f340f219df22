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
from ordinalkit.evaluation.auto.features import Scaling
from ordinalkit.evaluation.auto.fitted import Member, Trial, output
from ordinalkit.evaluation.auto.kernel_members import SVM_ROWS, gaussian_process, svorim
from ordinalkit.evaluation.auto.task import Task
from ordinalkit.evaluation.catalogue import BASELINE, CATALOGUE, Entry, applicable
from ordinalkit.evaluation.searching.search import OrdinalSearchCV
from ordinalkit.models.cumulative.pom import POM
from ordinalkit.models.members import fit_member
from ordinalkit.models.trees.boosting import OrdinalBoosting
from ordinalkit.models.trees.forest import OrdinalForest

Recipe = Callable[[Task], Trial]

_ALPHAS = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_LINEAR_VALUES = 5_000_000
_SHARP = 0.15  # a member's RPS over a constant's, below which the levels hardly overlap


def pom(task: Task) -> Trial:
    """Go along the penalties for as long as the held-out RPS falls."""
    cases = task.cases
    scaling = Scaling().fit(cases.X)
    most_rows = max(task.affordable(_LINEAR_VALUES, 200_000, 0) // cases.X.shape[1], 5_000)
    folds = [
        (scaling.transform(cases.X[train]), train, scaling.transform(cases.X[test]))
        for train, test in task.splits(most_rows)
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
            tried[place] = task.error(np.vstack(outputs)), np.vstack(outputs)
        return tried[place][0]

    best = _ALPHAS.index(1.0)
    error(best)
    for way in (1, -1) if len(cases.ranks) < 1000 * cases.X.shape[1] else ():
        while 0 <= best + way < len(_ALPHAS) and not cases.stop():
            if error(best + way) > error(best) * (1 - 1e-3):
                break
            best += way
    rows = task.sample(np.arange(len(cases.ranks)), most_rows)
    model = fit(scaling.transform(cases.X[rows]), rows, _ALPHAS[best])
    return Trial(Member([model], scaling), tried[best][1], {"alpha": _ALPHAS[best]})


def forest(task: Task, splitter: str) -> Trial:
    """Grow a forest on all rows, and judge it out of bag."""
    cases = task.cases
    model = OrdinalForest(splitter=splitter, n_jobs=task.n_jobs, random_state=task.seed)
    if task.own_splits:
        return by_folds(task, model.set_params(n_estimators=50), None)
    model._training_data(cases.X, cases.ranks, None)
    held_out, noise = model._fit_cases(cases, task.seed, task.held_out)
    mean_noise = float(np.average(noise, weights=task.truth[1]))
    return Trial(Member([model]), held_out, {"shrinkage": model.shrinkage_}, mean_noise)


def boosting(task: Task) -> Trial:
    """Boost on each fold, and stop where the held-out RPS is least."""
    model = OrdinalBoosting(n_jobs=task.n_jobs)
    model._training_data(task.cases.X, task.cases.ranks, None)
    held_out = model._fit_cases(task.cases, task.seed)
    return Trial(
        Member([model]),
        held_out,
        {"n_estimators": model.n_estimators_, "splitter": model.splitter_},
    )


def by_folds(
    task: Task, template: Any, scaling: Scaling | None, settings: dict[str, Any] | None = None
) -> Trial:
    """Fit any model on each fold, and average. One with no probabilities gets them from a link."""
    cases = task.cases
    X = cases.X if scaling is None else scaling.transform(cases.X)
    models, outputs = [], []
    for train, test in task.splits():
        models.append(fit_member(template, X[train], cases.ranks[train], cases.weights[train]))
        outputs.append(output(models[-1], X[test], cases.n_classes))
    if hasattr(models[0], "predict_proba"):
        return Trial(Member(models, scaling), np.vstack(outputs), settings or {})
    return task.linked_trial(models, np.vstack(outputs), settings or {}, scaling)


def _given_model(task: Task, model: Any) -> Trial:
    template = clone(model)
    unseeded = [
        key
        for key, value in template.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    template.set_params(**dict.fromkeys(unseeded, task.seed))
    return by_folds(task, template, Scaling().fit(task.cases.X))


def _catalogue_model(task: Task, entry: Entry) -> Trial:
    cases, model, best = task.cases, entry.build(random_state=task.seed), {}
    scaling = Scaling().fit(cases.X)
    if grid := applicable(model, entry.grid):
        search = OrdinalSearchCV(
            model,
            grid,
            strategy="walk",
            cv=cases.splits if len(cases.ranks) <= entry.tuning_rows else 5,
            n_jobs=task.n_jobs,
            refit=False,
            random_state=task.seed,
            max_rows=entry.tuning_rows if len(cases.ranks) > entry.tuning_rows else None,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*too few rows")
            best = search.fit(scaling.transform(cases.X), cases.ranks, cases.weights).best_params_
    return by_folds(task, model.set_params(**best), scaling, best)


#: The default members, in the order in which a short time is best spent.
RECIPES: dict[str, Recipe] = {
    "pom": pom,
    "boosting": boosting,
    "gaussian-process": gaussian_process,
    "extra-trees": partial(forest, splitter="random"),
    "forest": partial(forest, splitter="best"),
    "svorim": svorim,
}


def _adds_little(name: str, task: Task, trials: dict[str, Trial]) -> bool:
    """Say whether a default member is not worth its time, after these `trials`.

    With more rows than SVORIM can afford, the Gaussian process serves as well, unless the levels
    lie so cleanly apart that a wide margin pays.
    """
    n_rows = len(task.cases.ranks)
    if name != "svorim" or n_rows <= SVM_ROWS:
        return False
    constant = task.error(np.average(task.truth[0], axis=0, weights=task.truth[1]))
    least = min(task.error(trial.held_out) for trial in trials.values())
    return n_rows > 3 * SVM_ROWS or least > _SHARP * constant


def recipes(members: Any) -> dict[str, Recipe]:
    """Return what fits each of some names, models and (name, model) pairs."""
    if members is None:
        return RECIPES
    known = {
        name: partial(_catalogue_model, entry=entry)
        for name, entry in CATALOGUE.items()
        if name != BASELINE and entry.takes != "columns"
    } | RECIPES
    chosen: dict[str, Recipe] = {}
    for member in members:
        if isinstance(member, str):
            if (name := member.strip().lower()) not in known:
                raise ValueError(
                    argument("members")
                    + f" names {member!r}, which is no member. {suggestion(member, known)}"
                )
            recipe = known[name]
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
            recipe = partial(_given_model, model=model)
        if name in chosen:
            raise ValueError(
                argument("members") + f" has {name!r} twice. Give (name, model) pairs."
            )
        chosen[name] = recipe
    return chosen


def fit_members(chosen: dict[str, Recipe], task: Task, deadline: float) -> dict[str, Trial]:
    """Fit the members in turn. Each may use half of the time that is left, and the last all."""
    trials: dict[str, Trial] = {}
    for number, (name, recipe) in enumerate(chosen.items(), 1):
        now = monotonic()
        if (trials and now >= deadline) or (chosen is RECIPES and _adds_little(name, task, trials)):
            continue
        task.seconds = (deadline - now) / (1 if number == len(chosen) else 2)
        task.cases = replace(task.cases, stop=partial(_has_passed, now + task.seconds))
        try:
            trials[name] = recipe(task)
        except ImportError as error:
            if name != "boosting" or len(chosen) == 1:
                raise
            warnings.warn(f"AutoOrdinal goes on without boosting. {error}", stacklevel=4)
    return trials


def _has_passed(moment: float) -> bool:
    return monotonic() >= moment
