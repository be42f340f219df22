"""Give a model from `fit` or `compare` its bundle, and take a bundle from whatever a user gives."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from ordinalkit.core.arguments import split_list
from ordinalkit.data.problem import Problem
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.persistence.bundle import Intervals, ModelBundle, TrainingRecipe, attach, unbundled
from ordinalkit.persistence.model_files import read_model_file
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.workflows.tuning import Tuning


def open_model(model: Any, trusted: Iterable[Any]) -> tuple[Any, ModelBundle]:
    """Return the estimator and the bundle of a model, or of a model file."""
    if isinstance(model, str | os.PathLike):
        return read_model_file(model, trusted=trusted)
    return unbundled(model)


def describe_training(
    name: str,
    problem: Problem,
    tuning: Tuning,
    arguments: Mapping[str, Any],
) -> ModelBundle:
    """Return a catalogue model's bundle, as yet without intervals. `arguments` are the user's."""
    features = list(problem.X.columns)
    given = {kind: arguments.get(kind) or {} for kind in ("settings", "grid")}
    plain = {kind: _json_values(values) for kind, values in given.items()}
    overrule = arguments.get("overrule")
    lines = [overrule] if isinstance(overrule, str) else [] if overrule is None else list(overrule)
    overruled = {*lines, *(part for line in lines for part in split_list(str(line)))}
    group, time = arguments.get("group"), problem.timeline and problem.timeline.column
    for role, finding in ("group", "groups"), ("time", "drift"):
        if arguments.get(role) == "none":
            overruled.add(finding)
    recipe = TrainingRecipe(
        model=name,
        settings=plain["settings"],
        grid=plain["grid"],
        not_plain=[key for kind in given for key in given[kind] if key not in plain[kind]],
        metric=tuning.metric,
        search=tuning.search,
        folds=int(tuning.folds),
        random_state=int(tuning.seed),
        text_model=tuning.text_model,
        order=None if problem.counted else problem.order,
        features=features,
        overrule=[each for each in ("copies", "groups", "drift", *features) if each in overruled],
        group=str(group) if group in features else problem.groups is not None,
        time=str(time) if time in features else time is not None,
    )
    costs = tuning.costs and [[level, list(row.values())] for level, row in tuning.costs.items()]
    return ModelBundle(TargetDescription.of(problem), problem.convention, costs, recipe)


def attach_with_intervals(
    model: Pipeline, bundle: ModelBundle, calibrate: Callable[[], Intervals | None]
) -> None:
    """Attach a bundle, which calibrates on demand unless the model has intervals of its own."""
    has_own = isinstance(model[-1], PredictsIntervals)
    attach(model, bundle if has_own else replace(bundle, calibrate=calibrate))


def _json_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the values that come back from JSON as they were, arrays as lists."""

    def text_keys_only(value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(isinstance(k, str) and text_keys_only(v) for k, v in value.items())
        return not isinstance(value, list | tuple) or all(map(text_keys_only, value))

    kept = {}
    for name, value in values.items():
        with suppress(AttributeError, TypeError):
            if text_keys_only(value):
                kept[name] = json.loads(json.dumps(value, default=lambda array: array.tolist()))
    return kept
