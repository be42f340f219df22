"""Score rows on scales that are held as plain values, as in a model file."""

from typing import Any, TypedDict

import numpy as np

from ordinalkit.analysis.psychometrics.scales.scale import FittedScale
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target import ranks_among
from ordinalkit.solvers.item_response.answers import Answers
from ordinalkit.solvers.item_response.scoring import trait_scores


class StoredItem(TypedDict):
    """`values` and `model_ranks` have an entry for each level, and allow for any reversal."""

    codes: dict[str, Any]
    levels: list[Any]
    values: Floats
    model_ranks: Ints
    parameters: Floats


class StoredScale(TypedDict):
    name: str
    family: str
    items: dict[str, StoredItem]


def describe(scale: FittedScale) -> StoredScale:
    """Return all that it takes to score new rows."""
    responses = scale.responses
    items = {
        item.name: StoredItem(
            codes=item.codes.to_plain(),
            levels=item.levels,
            values=responses.level_values[place],
            model_ranks=responses.model_ranks[place],
            parameters=scale.fit.items[place].copy(),
        )
        for place, item in enumerate(responses.items)
    }
    return StoredScale(name=scale.name, family=scale.family, items=items)


def read_ranks(table: Table, scales: list[StoredScale]) -> dict[str, Ints]:
    """Return each item's answers in a new table, read as they were in the fit."""
    items = {name: item for scale in scales for name, item in scale["items"].items()}
    if absent := [name for name in items if table.match(name) is None]:
        raise ValueError(
            f"{table.name} lacks the items {listing(absent)}. If they were not asked, add them as "
            "blank columns."
        )
    found = {}
    for name, item in items.items():
        own, levels = table.find(name), item["levels"]
        ColumnSchema(**item["codes"]).give_codes_to(table, own)
        table.omit_non_answers(own, but=levels)
        column = table.columns[own]
        found[name] = ranks_among(column, levels, strict=False)
        if len(outside := np.flatnonzero(found[name] < -1)):
            spelling = int(column.codes[outside[0]])
            raise ValueError(
                f"{column.where(spelling)}, which is not among the item's levels, "
                f"{listing(levels)}. Correct that cell or, if it means no answer, add "
                + argument("schema", {own: {"missing": [column.spellings[spelling]]}})
            )
    return found


def score_rows(scales: list[StoredScale], ranks: dict[str, Ints]) -> dict[str, Array]:
    """Return each scale's score, its standard error, and the mean of the answered items."""
    columns = {}
    for scale in scales:
        items = scale["items"]
        parameters = [item["parameters"] for item in items.values()]
        ranked = [np.append(item["model_ranks"], -1)[ranks[name]] for name, item in items.items()]
        answers = Answers(np.array(ranked, np.int8).T, np.array([len(own) for own in parameters]))
        total = sum(np.append(item["values"], 0)[ranks[name]] for name, item in items.items())
        n_answered = np.sum(answers.ranks >= 0, axis=1)
        found = *trait_scores(scale["family"], parameters, answers), total / n_answered.clip(1)
        prefix = f"{scale['name']}_" if len(scales) > 1 else ""
        for name, values in zip(("score", "std_error", "mean"), found, strict=True):
            columns[prefix + name] = np.where(n_answered > 0, values, np.nan)
    return columns
