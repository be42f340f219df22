"""The arguments that say which scales to build, and the items that they select."""

from dataclasses import dataclass
from typing import Any

from ordinalkit.analysis.psychometrics.reading import OrderedColumn
from ordinalkit.analysis.psychometrics.scales.derived import derived_items
from ordinalkit.analysis.psychometrics.scales.factors import LEAST_ITEMS
from ordinalkit.analysis.psychometrics.scales.scale import MODEL_NAMES
from ordinalkit.analysis.psychometrics.selection import (
    columns_that_share_a_scale,
    in_series,
    listed_by_name,
    matching_columns,
    named_columns,
)
from ordinalkit.core.arguments import argument, check_choice, check_range
from ordinalkit.core.messages import listing
from ordinalkit.data.reading.table import Table

MAX_ITEMS, MAX_LEVELS = 300, 21
#: Of the levels of all the items together.
MAX_CELLS = 2_000


@dataclass(frozen=True)
class Choices:
    """The arguments of `item_analysis` that say which scales to build."""

    items: Any = None
    reverse: Any = None
    factors: int | None = None
    family: str = "cumulative"
    order: Any = None
    confidence: float = 0.95

    def __post_init__(self) -> None:
        check_choice("family", self.family, MODEL_NAMES)
        if self.factors is not None:
            check_range("factors", self.factors, 1, MAX_ITEMS // LEAST_ITEMS)


def read_items(table: Table, choices: Choices, taken: Any = ()) -> list[OrderedColumn]:
    """Return the items that were named, or else those that share a scale, but for the `taken`."""
    if choices.items is None:
        names = [name for name in table.columns if name not in taken]
        items = columns_that_share_a_scale(table, names, choices.order, MAX_LEVELS, LEAST_ITEMS)
        if not items:
            raise ValueError(
                f"No {LEAST_ITEMS} columns of {table.name} share a scale of up to {MAX_LEVELS} "
                "levels. Name the items in " + argument("items") + "."
            )
    else:
        names = matching_columns(table, choices.items, "items", but=taken)
        if twice := [name for name in names if name in taken]:
            raise ValueError(
                argument("items") + f" names {listing(twice)}, which has another role."
            )
        _check_size(len(names), 0)
        items = named_columns(table, choices.items, choices.order, MAX_LEVELS, "items", but=taken)
    _check_size(len(items), sum(len(item.levels) for item in items))
    return _without_derived(table, items, listed_by_name(table, choices.items))


def _without_derived(
    table: Table, items: list[OrderedColumn], spelt_out: set[str]
) -> list[OrderedColumn]:
    """Leave out the columns that were computed from other items, unless the user named them."""
    named_first = sorted(items, key=lambda item: item.name not in spelt_out)
    derived = derived_items(named_first, in_series([item.name for item in items]))
    for name, origin in derived.items():
        if name in spelt_out:
            notice = f"{name!r} is {origin}, so it inflates the reliability. Check "
        else:
            notice = f"Left out {name!r}, which is {origin}. To keep it, name it in "
        table.notices.append(notice + argument("items") + ".")
    return [item for item in items if item.name in spelt_out or item.name not in derived]


def _check_size(n_items: int, n_cells: int) -> None:
    if n_items > MAX_ITEMS or n_cells > MAX_CELLS:
        raise ValueError(
            f"There are {n_items:,} items, and the limit is {MAX_ITEMS}, with {MAX_CELLS:,} levels "
            "in all. Name fewer in " + argument("items") + "."
        )
