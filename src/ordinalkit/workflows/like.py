"""Turn a fitted model back into the arguments of `fit_table`, to refit it on a new table."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from ordinalkit.audit.shift.vocabulary import short_digests
from ordinalkit.core.arguments import Argument, argument, as_flag
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order, is_estimator
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import input_names
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.kinds.category import hidden_names
from ordinalkit.persistence.bundle import ModelBundle, TrainingRecipe
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.prediction.selection.catalogue import CATALOGUE, Entry
from ordinalkit.workflows.bundling import open_model
from ordinalkit.workflows.inputs import column_names
from ordinalkit.workflows.predict.features import first_step

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

#: The parameters of an estimator that other arguments of `fit_table` set.
_SET_ELSEWHERE = {"order", "random_state", "n_jobs", "nonproportional", "keep_rows", "text_model"}
_SET_ELSEWHERE |= {"kinds", "missing", "schema", "overrule"}
#: Each argument, with those of the earlier fit that no longer apply when it changes.
_DEPENDENTS = {
    "model": ("settings", "grid", "baseline", "nonproportional"),
    "target": ("order", "bins", "costs", "metric"),
    "order": ("bins",),
    "bins": ("order", "costs"),
    "costs": ("metric",),
    "features": ("drop",),
}


def takes_like(fit: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Have the argument `like` fill in the arguments that a call does not give."""

    @wraps(fit)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if kwargs.get("like") is None or len(args) > 2 or not (args or "data" in kwargs):
            return fit(*args, **kwargs)
        given = dict(zip(("data", "target"), args, strict=False)) | kwargs
        refit: Callable[..., Result] = fit
        return refit(**arguments_like(**{k: v for k, v in given.items() if v is not None}))

    return call


def arguments_like(like: Any, data: Any, **given: Any) -> dict[str, Any]:
    """Return the arguments that refit a model on `data`. The `given` ones override the model's."""
    model, bundle = open_model(like, ())
    if hasattr(model, "formula"):
        raise _regression_refusal(model, bundle, data)
    if not hasattr(final_model(model), "classes_"):
        raise ValueError(argument("like") + " takes a fitted model, or its file.")
    table = open_table(data, ReadOptions.pop_from(dict(given)))
    first = first_step(model)
    schema = getattr(first, "schema_", None) or Schema(
        ColumnSchema(name, "number") for name in input_names(first)
    )
    features = list(schema.used if bundle.recipe is None else bundle.recipe.features)
    if "features" in given:
        wanted = {*map(table.match, column_names(table, given["features"]))}
        features = [name for name in features if table.match(name) in wanted - {None}]
    dropped = column_names(table, given.get("drop"))
    unwanted = {*dropped, *map(table.match, dropped)}
    features = [name for name in features if unwanted.isdisjoint({name, table.match(name) or name})]
    if absent := [name for name in features if not table.match(name)]:
        raise ValueError(
            f"{table.name} lacks columns that the model uses: {listing(absent)}. To refit without "
            "them, add " + argument("drop", absent[0] if len(absent) == 1 else absent) + "."
        )
    if dropped:
        given["drop"] = [name for name in dropped if name not in schema or table.match(name)]

    stored = _of_target(model, bundle, table, input_names(first))
    if bundle.recipe is None:
        stored |= _of_estimator(model, features)
    else:
        stored |= _of_recipe(bundle.recipe, model, table, features, given)
    for name, dependents in _DEPENDENTS.items():
        if name in given and not _is_same(given[name], stored.get(name)):
            is_only_named = name == "target" and bundle.target.name is None
            stored = {k: v for k, v in stored.items() if is_only_named or k not in dependents}
    searched_or_fixed = {*given.get("settings", {}), *given.get("grid", {})}
    for name in "settings", "grid":
        kept = {k: v for k, v in stored.get(name, {}).items() if k not in searched_or_fixed}
        given[name] = kept | dict(given.get(name, {}))

    columns = [schema[name] for name in features if name in schema]
    if (target := bundle.target.schema) is not None and table.match(target.name):
        columns.append(replace(target, kind=""))
    declared = {own.name: _declaration(own, table, bundle.recipe) for own in columns}
    own = given.get("schema", [])
    given["schema"] = [declared, *(own if isinstance(own, list | tuple) else [own])]
    convention = table.convention()
    if convention == bundle.convention | {"decimal": None} and convention["separator"]:
        stored["decimal"] = bundle.convention["decimal"]

    arguments = {name: value for name, value in stored.items() if value is not None} | given
    if "features" not in arguments:  # the others may still show the audit some groups
        roles = (arguments.get(role) for role in ("target", "weight", "group"))
        used = {table.match(name) for name in [*features, *filter(None, roles)]}
        arguments["drop"] = [name for name in table.columns if name not in used]
    return arguments | {"data": data}


def _of_target(model: Any, bundle: ModelBundle, table: Table, inputs: list[str]) -> dict[str, Any]:
    target, others = bundle.target, set(table.columns) - {*map(table.match, inputs)}
    order = given_order(model) if bundle.recipe is None else bundle.recipe.order
    costs = None
    if bundle.costs:
        levels = [level for level, _ in bundle.costs]
        costs = {level: dict(zip(levels, row, strict=True)) for level, row in bundle.costs}
    return {
        "target": target.name or (others.pop() if len(others) == 1 else None),
        "order": None if target.cuts or order is None else list(order),
        "bins": target.cuts,
        "weight": target.weight,
        "costs": costs,
    }


def _of_recipe(
    recipe: TrainingRecipe, model: Any, table: Table, features: list[str], given: Mapping[str, Any]
) -> dict[str, Any]:
    names = (
        "model",
        "grid",
        "metric",
        "search",
        "folds",
        "random_state",
        "text_model",
        "keep_rows",
    )
    arguments = {name: getattr(recipe, name) for name in names}
    in_use = final_model(model).get_params()
    arguments["settings"] = recipe.settings | {
        name: next(value for key, value in in_use.items() if f"__{key}".endswith(f"__{name}"))
        for name in recipe.not_plain
    }
    gone = set(recipe.features) - set(features)
    for name in "overrule", "nonproportional", "categorical":
        arguments[name] = [each for each in getattr(recipe, name) if each not in gone]
    arguments["baseline"] = {k: level for k, level in recipe.baseline.items() if k not in gone}
    arguments["features"] = features if recipe.lists_features else None
    by_digest = dict(zip(short_digests(table.columns), table.columns, strict=True))
    for role, digest in recipe.role_digests.items():
        if digest not in by_digest and role not in given:
            raise ValueError(
                f"The model was validated by a column that {table.name} lacks. Name it with "
                + argument(role)
                + ", or add "
                + argument(role, "none")
                + "."
            )
        arguments[role] = by_digest.get(digest)
    return arguments


def _of_estimator(model: Any, features: list[str]) -> dict[str, Any]:
    """Rebuild what a recipe would hold, with the settings fixed at those in use."""
    last, first = final_model(model), first_step(model)
    found = [
        (entry, _settings(entry, last)) for entry in CATALOGUE.values() if _builds(entry, last)
    ]
    if not found:
        raise ValueError(
            argument("like") + f" takes a model that `ordinalkit models` lists, and this is a "
            f"{type(last).__name__} of your own. Clone it, and call its fit."
        )
    entry, settings = min(found, key=lambda each: sum(name in each[0].fixed for name in each[1]))
    parameters = last.get_params()
    seed = parameters.get("random_state")
    arguments = {
        "model": entry.name,
        "settings": settings,
        "features": features,
        "random_state": seed if isinstance(seed, int) else None,
        "keep_rows": bool(parameters.get("keep_rows")) or keeps_rows(model),
        "overrule": parameters.get("overrule"),
        "text_model": getattr(first, "text_model", None),
    }
    if entry.name == "pom":
        arguments |= _of_pom(first, last, features)
    return arguments


def _of_pom(first: Any, pom: Any, features: list[str]) -> dict[str, Any]:
    """Return the columns that have a slope for each threshold, and the chosen baselines."""
    is_prepared = isinstance(first, PrepareColumns)
    encoded = first.features_by_column() if is_prepared else {n: [n] for n in input_names(first)}
    names = [feature for own in encoded.values() for feature in own]
    listed = () if pom.nonproportional is None else pom.nonproportional
    by_cut = {each if isinstance(each, str) else names[each] for each in listed}
    baseline = {}
    for name in features if is_prepared and first.baseline else ():
        absent = [k for k in first.schema_[name].levels if f"{name}={k}" not in encoded[name]]
        if len(absent) == 1:
            baseline[name] = absent[0]
    return {
        "nonproportional": [name for name in features if by_cut.intersection(encoded[name])],
        "baseline": baseline,
    }


def _builds(entry: Entry, estimator: Any) -> bool:
    if entry.model != type(estimator).__name__:
        return False
    own = estimator.get_params()
    members = ((k, v) for k, v in entry.build().get_params().items() if is_estimator(v))
    return all(type(own.get(name)) is type(member) for name, member in members)


def _settings(entry: Entry, estimator: Any) -> dict[str, Any]:
    usual = entry.build().get_params()
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name in usual and name.rpartition("__")[2] not in _SET_ELSEWHERE
        if not is_estimator(value) and name != "estimators"
        if name in entry.grid or not _is_same(value, usual[name])
    }


def _is_same(first: Any, second: Any) -> bool:
    return repr(first) == repr(second)


def _declaration(
    column: ColumnSchema, table: Table, recipe: TrainingRecipe | None
) -> dict[str, Any]:
    """Return the settings of a schema file that have a new column read as this one was."""
    name = table.find(column.name)
    labels = {} if table.columns[name].value_labels else column.value_labels
    settings = {
        "kind": column.kind,
        "missing": column.no_answer,
        "recode": labels | column.recodes,
        "date_format": column.date_format,
        "latest_year": column.latest_year,
        "separator": column.separator,
    }
    if column.kind == "category":
        settings["levels"] = column.levels
    elif column.kind == "ordered category":
        column.give_codes_to(table, name)
        cells = KINDS[column.kind].read(table, name, column).categories.tolist()
        if recipe is not None and column.name in recipe.scales:
            rare = dict(zip(hidden_names(cells), cells, strict=True))
            scale = (rare.get(level, level) for level in recipe.scales[column.name])
            settings["levels"] = [level for level in scale if not level.startswith("digest ")]
        elif len(cells) == len(column.levels):  # else the schema lacks some, so they are inferred
            settings["levels"] = column.levels
    answers = {} if recipe is None else recipe.answers.get(column.name, {})
    return answers | {key: value for key, value in settings.items() if value}


def _regression_refusal(model: Any, bundle: ModelBundle, data: Any) -> ValueError:
    """Name the line that refits a regression."""
    usual, target = type(model)().get_params(), bundle.target
    options = {k: v for k, v in model.get_params().items() if v != usual[k] and k != "groups"}
    formula = options.pop("formula", model.formula)
    options["weights" if target.weights_are_counts else "sampling_weights"] = target.weight
    options["cluster"] = target.cluster
    if baseline := options.pop("baseline", None):
        options["baseline"] = [f"{name}={level}" for name, level in baseline.items()]
    flags = [
        "--no-small-sample" if name == "small_sample" else as_flag(Argument(name, each))
        for name, value in options.items()
        for each in (value if name == "baseline" else [value])
        if each is not None
    ]
    path = "DATA" if hasattr(data, "shape") else str(data)
    line = " ".join(["ordinalkit regress", shlex.quote(path), shlex.quote(formula), *flags])
    return ValueError(
        f"This model is a regression, which `regress` refits: {line}\nAdd any schema, subset, "
        "imputation or further survey design that the first fit had."
    )
