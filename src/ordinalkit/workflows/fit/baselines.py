"""The categories that a "pom" model compares the others with."""

from collections.abc import Mapping
from typing import Any

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import places


def choose_baselines(
    table: Table, problem: Problem, baselines: Mapping[str, Any] | list[str] | None
) -> dict[str, str]:
    """Move some columns' levels to the front of their categories, and return those levels.

    A list holds COLUMN=LEVEL.
    """
    chosen = {}
    if not isinstance(baselines, Mapping):
        baselines = dict(_pair(table, text) for text in baselines or ())
    for name, level in baselines.items():
        column = problem.X[find_feature(table, problem, name)]
        if column.dtype != "category":
            raise ValueError(
                f"The column {column.name!r} holds numbers, so it has no baseline. To read it as "
                "categories, use " + argument("categorical") + "."
            )
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
        if (place := places([level], levels)[0]) < 0:
            raise ValueError(
                f"No row has {level!r} in {column.name!r}. {suggestion(level, levels)}"
            )
        problem.X[column.name] = column.cat.set_categories([levels.pop(place), *levels])
        chosen[str(column.name)] = str(problem.X[column.name].cat.categories[0])
    return chosen


def _pair(table: Table, text: str) -> tuple[str, str]:
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark == "="]
    if not splits:
        raise ValueError(
            argument("baseline") + f" takes COLUMN=LEVEL, such as region=North; got {text!r}."
        )
    return next((split for split in splits if table.match(split[0])), splits[0])


def find_feature(table: Table, problem: Problem, name: str) -> str:
    """Return the feature that a name means."""
    if (found := table.find(name)) not in problem.X:
        raise ValueError(f"{found!r} is not among the features, which are {listing(problem.X)}.")
    return found
