"""Turn a TOML file into an experiment."""

from contextlib import AbstractContextManager
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

from ordinalkit.core.arguments import arguments_in, message_of, spell
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.datasets import BUILT_IN
from ordinalkit.experiments.config.places import as_key, located
from ordinalkit.experiments.config.toml_schema import (
    DatasetTable,
    MetricTable,
    ModelTable,
    SplitsTable,
    line_of,
    parse_toml,
)
from ordinalkit.experiments.design import Experiment, check_names
from ordinalkit.experiments.orca.matlab import parse_vector
from ordinalkit.experiments.own_metrics import Metric, costs_of
from ordinalkit.experiments.plan import Plan
from ordinalkit.prediction.column_roles import load_problem
from ordinalkit.prediction.selection.parameters import ParameterError
from ordinalkit.prediction.selection.runs.datasets import Dataset, partition_folders
from ordinalkit.prediction.selection.runs.estimators import imported, member
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.recipes import metric_name, preparation

_COLUMN_KEYS = set(DatasetTable.model_fields) - {
    "source",
    "all_in",
    "name",
    "costs",
    *SplitsTable.model_fields,
}
_MEMBER = 'A model inside another is { model = "name", settings = { ... } }.'


def toml_plan(text: str, path: Path) -> Plan:
    """Check the file's models, and only then load its data."""
    file = parse_toml(text, path)

    def at(*location: str | int) -> AbstractContextManager[None]:
        return located(path, lambda key: line_of(text, (*location, key)))

    has_costs = file.costs is not None or any(each.costs is not None for each in file.datasets)
    with at("metric"):
        metric = _metric(file.metric, has_costs)
    metrics = []
    for place, further in enumerate(file.metrics):
        with at("metrics", place):
            metrics.append(_metric(further, has_costs))
    with at("prepare"):
        preparation(file.prepare)

    models: list[Model] = []
    for place, table in enumerate(file.models):

        def line(name: str, place: int = place, table: ModelTable = table) -> int | None:
            part = "grid" if name in (table.grid or {}) else "settings"
            return line_of(text, ("models", place, *((part, name) if name else ("model",))))

        with located(path, line):
            models.append(_model(table))
            check_names("model", [model.name for model in models])

    datasets: list[Dataset] = []
    notices: list[str] = []
    for place, source in enumerate(file.datasets):
        with at("datasets", place):
            loaded = _datasets(source, file.splits, file.seed, path.parent, notices)
            for dataset in loaded:
                dataset.costs = _costs(source.costs, path.parent)
                dataset.costs = costs_of(dataset, None)
            datasets += loaded
            check_names("dataset", [dataset.name for dataset in datasets])

    with at():
        experiment = Experiment(
            datasets,
            models,
            metric=metric,
            metrics=metrics,
            costs=_costs(file.costs, path.parent),
            inner_folds=file.inner_folds,
            prepare=file.prepare,
            seed=file.seed,
            score_training=file.score_training,
        )
    return Plan([experiment], notices=notices)


def _metric(table: MetricTable, has_costs: bool) -> str | Metric:
    if table.model_fields_set <= {"name"} and table.name is not None and "." not in table.name:
        return metric_name(table.name, has_costs or None)
    if table.function is None or table.greater_is_better is None:
        function = table.function or table.name or "module.function"
        raise ValueError(
            "A metric of your own names its function and its direction, as in "
            f'{{ function = "{function}", greater_is_better = false }}.'
        )
    found = imported(table.function)
    if table.settings and callable(found):
        found = partial(found, **_value(table.settings))
    name = table.function.rpartition(".")[2] if table.name is None else table.name
    return Metric(found, greater_is_better=table.greater_is_better, name=name)


def _costs(costs: Any, home: Path) -> Any:
    return home / expanduser(costs) if isinstance(costs, str) else costs


def _model(table: ModelTable) -> Model:
    def converted(values: dict[str, Any], convert: Any) -> dict[str, Any]:
        result = {}
        for name, value in values.items():
            try:
                if (
                    name.rpartition("__")[2] == "estimator"
                    and isinstance(value, str)
                    and value != "None"
                ):
                    raise ValueError(_MEMBER)
                result[name] = convert(value)
            except ValueError as error:
                raise ParameterError(str(error), name) from None
        return result

    return Model(
        table.model,
        name=table.name,
        settings=converted(table.settings, _value),
        grid=None if table.grid is None else converted(table.grid, _grid_values),
        max_rows=table.max_rows,
    )


def _value(value: Any) -> Any:
    """Supply what TOML lacks: None, numbers as keys, and models as values."""
    if isinstance(value, list):
        return [_value(item) for item in value]
    if not isinstance(value, dict):
        return None if value == "None" else value
    if "model" not in value:
        return {
            int(k) if k.removeprefix("-").isdecimal() else k: _value(v) for k, v in value.items()
        }
    settings = value.get("settings", {})
    if set(value) - {"model", "settings"} or not isinstance(settings, dict):
        raise ValueError(_MEMBER)
    return member(value["model"], _value(settings))


def _grid_values(values: Any) -> Any:
    if not isinstance(values, str):
        return _value(values)
    numbers = parse_vector(values)
    return [int(n) for n in numbers] if all(n.is_integer() for n in numbers) else numbers


def _datasets(
    table: DatasetTable, usual: SplitsTable, seed: int, home: Path, notices: list[str]
) -> list[Dataset]:
    """Load what one entry names: a table, a built-in, a partition folder, or a folder of those."""
    given = table.model_fields_set
    if len(given & {"source", "all_in"}) != 1:
        raise ValueError("A dataset needs either `source` or `all_in`.")
    splits = usual.model_copy(
        update=table.model_dump(include=given & set(SplitsTable.model_fields))
    )
    source = str(table.all_in if table.source is None else table.source)
    place = home / expanduser(source)

    if table.source is None:
        _refuse(given - {"all_in", "first", "costs"}, "the partition folders of `all_in`")
        if not place.is_dir():
            raise ParameterError(f"There is no folder {place}.", "all_in")
        return [
            Dataset.from_partitions(folder, name=folder.name, first=splits.first)
            for folder in partition_folders(place)
        ]
    if place.is_dir():
        _refuse(given - {"source", "name", "first", "costs"}, "a partition folder")
        return [Dataset.from_partitions(place, name=table.name, first=splits.first)]

    _refuse(given & {"first"}, "a table, which is split into `folds`")
    if not place.exists() and source.lower() not in BUILT_IN:
        near = [*BUILT_IN, *(entry.name for entry in place.parent.glob("*"))]
        raise ParameterError(
            f"There is no file, folder or built-in dataset {source!r}; paths start from this "
            f"file's folder. {suggestion(place.name, near)}",
            "source",
        )
    columns = table.model_dump(include=given & _COLUMN_KEYS)
    if table.schema_file is not None:
        columns["schema"] = home / expanduser(columns.pop("schema_file"))
    if table.test is not None:
        _refuse(given & {"folds", "repeats"}, "a table with a `test`")
        columns["test"] = home / expanduser(table.test)
        if not columns["test"].is_file():
            raise ParameterError(f"There is no file {columns['test']}.", "test")
    try:
        problem = load_problem(place if place.exists() else source.lower(), **columns)
    except ValueError as error:
        given_here = (named.name for named in arguments_in(error) if named.name in columns)
        raise ParameterError(message_of(error), next(given_here, "")) from None
    name = problem.name if table.name is None else table.name
    said = [*problem.notices, *problem.audit.lines()]
    notices += [f"{name}: {spell(notice, as_key)}" for notice in said]
    # Periods can't be dealt again, so only a dataset's own `repeats` is refused.
    repeats = splits.repeats if table.time is None else table.repeats
    dataset = Dataset.of_problem(
        problem, declared=True, name=name, folds=splits.folds, repeats=repeats, seed=seed
    )
    notices += [f"{name}: {each}" for each in dataset.fewer_folds_notices(splits.folds, repeats)]
    return [dataset]


def _refuse(keys: set[str], subject: str) -> None:
    if keys:
        raise ParameterError(f"{listing(sorted(keys))} cannot apply to {subject}.", min(keys))
