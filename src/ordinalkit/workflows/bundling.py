"""Give a model from `fit` or `compare` its bundle, and take a bundle from whatever a user gives."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ordinalkit.audit.shift.summary import TrainingSummary
from ordinalkit.audit.shift.vocabulary import short_digests
from ordinalkit.core.arguments import split_list
from ordinalkit.data.declarations import Declaration, read_declarations
from ordinalkit.data.problem import Problem
from ordinalkit.data.rows import checked_rows
from ordinalkit.data.schema import Schema
from ordinalkit.data.spelling import key
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.kinds.category import hidden_names
from ordinalkit.persistence.bundle import Intervals, ModelBundle, TrainingRecipe, attach, unbundled
from ordinalkit.persistence.model_files import read_model_file
from ordinalkit.persistence.pipeline import as_table_pipeline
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
    overruled = _names(arguments.get("overrule"))
    categorical = set(map(key, _names(arguments.get("categorical"))))
    group, time = arguments.get("group"), problem.timeline and problem.timeline.column
    for role, finding in ("group", "groups"), ("time", "drift"):
        if arguments.get(role) == "none":
            overruled.add(finding)
    weights = np.bincount(problem.y.cat.codes, problem.weights, len(problem.order))
    recipe = TrainingRecipe(
        model=name,
        settings=plain["settings"],
        grid=plain["grid"],
        not_plain=[each for kind in given for each in given[kind] if each not in plain[kind]],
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
        role_digests={
            role: short_digests([name])[0]
            for role, name in (("group", group), ("time", time))
            if arguments.get(role) not in (None, "none")
        },
        lists_features=bool(_names(arguments.get("features"))),
        categorical=[name for name in features if key(name) in categorical],
        answers=_answers([*features, problem.target], arguments),
        scales=_scales(problem),
        levels=problem.order,
        level_shares=(weights / weights.sum()).tolist(),
        keep_rows=tuning.keep_rows,
        baseline=arguments.get("baseline") or {},
        nonproportional=arguments.get("nonproportional") or [],
    )
    costs = tuning.costs and [[level, list(row.values())] for level, row in tuning.costs.items()]
    target, summarise = TargetDescription.of(problem), partial(_summary_of, problem)
    return ModelBundle(target, problem.convention, costs, recipe, summarise=summarise)


def _names(given: Any) -> set[str]:
    """Return the names in an argument, each text both whole and split at its commas."""
    lines = [given] if isinstance(given, str) else [] if given is None else list(map(str, given))
    return {*lines, *(part for line in lines for part in split_list(line))}


def _answers(names: list[str], arguments: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the declarations that settle a question, but leave no trace in the schema."""
    declared = {key(k): v for k, v in read_declarations(arguments.get("schema")).columns.items()}
    missing = arguments.get("missing")
    settled = {key(name) for name in missing if name} if isinstance(missing, Mapping) else set()
    answers: dict[str, dict[str, Any]] = {}
    for name in names:
        own = declared.get(key(name), Declaration())
        if own.used:
            answers.setdefault(name, {})["used"] = True
        if own.missing is not None or key(name) in settled:
            answers.setdefault(name, {})["missing"] = []
    return answers


def _scales(problem: Problem) -> dict[str, list[str]]:
    scales = {}
    for name, column in (Schema.carried_by(problem.X) or {}).items():
        if column.kind == "ordered category":
            counts = problem.X[name].value_counts()
            scales[name] = [
                hidden_names([level])[0] if 0 < counts.get(level, 0) < MIN_SUPPORT else level
                for level in column.levels
            ]
    return scales


def _summary_of(problem: Problem) -> TrainingSummary | None:
    if (schema := Schema.carried_by(problem.X)) is None:
        return None
    rows = checked_rows(problem.X, problem.labels, None, problem.weights, problem.groups)
    return TrainingSummary.of(
        problem.X,
        schema,
        counts=None if rows.as_cases() is rows else problem.weights,
        groups=rows.groups,
        time=problem.time,
        time_column=None if problem.timeline is None else problem.timeline.column,
    )


def attach_with_intervals(
    model: Pipeline, bundle: ModelBundle, calibrate: Callable[[], Intervals | None]
) -> None:
    """Attach a bundle, which calibrates on demand unless the model has intervals of its own."""
    has_own = isinstance(model[-1], PredictsIntervals)
    attach(model, bundle if has_own else replace(bundle, calibrate=calibrate))
    as_table_pipeline(model)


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
