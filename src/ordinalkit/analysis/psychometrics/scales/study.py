"""From a table's items to scales: check the items, find the factors, and turn reversed items."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.reading import OrderedColumn
from ordinalkit.analysis.psychometrics.scales.choices import Choices
from ordinalkit.analysis.psychometrics.scales.dif import SIGNIFICANCE, GroupedRows
from ordinalkit.analysis.psychometrics.scales.factors import (
    LEAST_ITEMS,
    SALIENT,
    Factors,
    parallel_analysis,
    supported_factors,
)
from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.analysis.psychometrics.scales.scale import MODEL_NAMES, FittedScale
from ordinalkit.analysis.psychometrics.selection import matching_columns, stem
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.inference.multiple_testing import holm

LEAST_ROWS = 20

_FEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class Study:
    """All the items, as they were recorded, and the scales that they form.

    Attributes
    ----------
    eigenvalues : pair of float arrays, or None
        Those of the items and those of chance, unless the number of factors was given.
    is_reversal_given : bool
        Whether the user said which items to turn.
    """

    responses: Responses
    factors: Factors
    eigenvalues: tuple[Floats, Floats] | None
    scales: list[FittedScale]
    factor_names: list[str]
    is_reversal_given: bool

    @property
    def unplaced(self) -> list[str]:
        """The items that are in no scale."""
        placed = {name for scale in self.scales for name in scale.responses.names}
        return [name for name in self.responses.names if name not in placed]

    @cached_property
    def dif(self) -> pd.DataFrame | None:
        """The tests of all the scales' items, with Holm's adjustment over all of them."""
        if not (found := [scale.dif.items for scale in self.scales if scale.dif]):
            return None
        tests = pd.concat(found)
        p_values = holm(tests["p_unadjusted"].to_numpy())
        return tests.assign(p_value=p_values, flagged=p_values < SIGNIFICANCE)


def build_scales(
    table: Table,
    items: list[OrderedColumn],
    rows: Selection,
    choices: Choices,
    groups: GroupedRows | None = None,
) -> Study:
    """Fit a scale for each factor. What is left out or in doubt joins the table's notices."""
    to_turn = None if choices.reverse is None else _to_turn(table, choices.reverse, items)
    _check_rows(table, items, rows)
    items = _varying(table, items, rows)
    responses = Responses(items, np.zeros(len(items), dtype=bool), rows)
    _check_overlap(responses)
    is_given = np.array([item.name in (to_turn or ()) for item in items])
    correlations, signs, eigenvalues = responses.polychoric.matrix, 1 - 2 * is_given, None
    if choices.factors is None:
        eigenvalues = observed, chance = parallel_analysis(responses)
        factors = supported_factors(correlations, int(np.argmin(observed > chance)), signs)
    elif choices.factors > (most := len(items) // LEAST_ITEMS):
        raise ValueError(
            f"Each factor needs {LEAST_ITEMS} items, so with {len(items)} items "
            + argument("factors")
            + f" can be at most {most}; got {choices.factors}."
        )
    else:
        factors = Factors.of(correlations, choices.factors, signs)

    members = _members(factors, responses.names, are_named=choices.items is not None)
    names = _scale_names([[responses.names[place] for place in own] for own in members])
    scales = []
    for factor, (name, own) in enumerate(zip(names, members, strict=True)):
        if len(own) >= LEAST_ITEMS:
            turned = factors.loadings[own, factor] < 0 if to_turn is None else is_given[own]
            chosen = responses.subset(own, turned)
            scales.append(FittedScale(name, chosen, choices.family, groups, choices.confidence))
            table.notices += _doubts(scales[-1], is_reversal_given=to_turn is not None)
    if not scales:
        raise ValueError(
            f"No factor has {LEAST_ITEMS} items that load {SALIENT} or more on it. Give fewer in "
            + argument("factors")
            + "."
        )
    return Study(responses, factors, eigenvalues, scales, names, to_turn is not None)


def _to_turn(table: Table, reverse: Any, items: list[OrderedColumn]) -> set[str]:
    if reverse is False or (reverse in ("none", ["none"]) and not table.match("none")):
        return set()
    names = {item.name for item in items}
    found = set(matching_columns(table, reverse, "reverse", but=set(table.columns) - names))
    if strays := sorted(found - names):
        raise ValueError(argument("reverse") + f" names {listing(strays)}, which is not an item.")
    return found


def _check_rows(table: Table, items: list[OrderedColumn], rows: Selection) -> None:
    n_answers = sum((item.ranks[rows.kept] >= 0).astype(int) for item in items)
    count = int(np.sum(rows.counts * (n_answers >= min(len(items), 2))))
    if count < (least := max(LEAST_ROWS, len(items) + 1)):
        raise ValueError(
            f"There are too few rows: {count:,} answer two or more of the {len(items):,} items, "
            f"and at least {least} are needed."
        )
    if count < _FEW_ROWS:
        table.notices.append(
            f"With only {count} rows, the factors and the items' parameters are rough, and the "
            "intervals may be too narrow."
        )


def _varying(table: Table, items: list[OrderedColumn], rows: Selection) -> list[OrderedColumn]:
    """Leave out the constant items, and note the others' empty levels."""
    varying, constant, gaps = [], [], []
    for item in items:
        counts = item.counts(rows.kept)
        if np.count_nonzero(counts) < 2:
            constant.append(item.name)
            continue
        varying.append(item)
        if empty := [level for level, n in zip(item.levels, counts, strict=True) if not n]:
            gaps.append(f"{listing(empty)} in {item.name!r}")
    reason = (
        f"{listing(constant)}: a constant item, with one answer from everybody, measures nothing"
    )
    if len(varying) < LEAST_ITEMS:
        raise ValueError(
            (f"Left out {reason}. " if constant else "")
            + f"A scale needs at least {LEAST_ITEMS} items, and there are {len(varying)}. Add some "
            "in " + argument("items") + "."
        )
    if constant:
        table.notices.append(f"Left out {reason}.")
    if gaps:
        more = f"; and some in {len(gaps) - 6} more items" if len(gaps) > 6 else ""
        table.notices.append(
            f"Nobody chose the level {'; '.join(gaps[:6])}{more}. An empty level has no threshold "
            "in the model, and a new answer there is scored as its neighbour."
        )
    return varying


def _check_overlap(responses: Responses) -> None:
    totals = responses.polychoric.pair_totals
    if len(pairs := np.argwhere(np.triu(totals == 0))):
        first, second = (responses.names[place] for place in pairs[0])
        raise ValueError(
            f"No row answers both {first!r} and {second!r}, so their correlation is unknown. "
            "Leave one of them out of " + argument("items") + "."
        )


def _members(factors: Factors, names: list[str], *, are_named: bool) -> list[Ints]:
    """Return each factor's items. With one factor, a weak item stays if it was meant as one."""
    if factors.count > 1:
        return [np.flatnonzero(factors.homes == factor) for factor in range(factors.count)]
    stems = {stem(name) for name, home in zip(names, factors.homes, strict=True) if home == 0}
    stays = (factors.homes == 0) | [bool(stem(name)) and stem(name) in stems for name in names]
    return [np.flatnonzero(stays | are_named | (stays.sum() < LEAST_ITEMS))]


def _scale_names(members: list[list[str]]) -> list[str]:
    """Name each scale by the stem of most of its items, if that sets it apart."""
    stems = []
    for names in members:
        (own, count), *_ = Counter(map(stem, names or [""])).most_common(1)
        stems.append(own if 2 * count > len(names) else "")
    return [
        own if own and stems.count(own) == 1 else f"scale_{number}"
        for number, own in enumerate(stems, start=1)
    ]


def _doubts(scale: FittedScale, *, is_reversal_given: bool) -> list[str]:
    names = np.array(scale.responses.names)
    notices: list[str] = []
    if is_reversal_given and len(against := names[scale.loadings < -SALIENT / 2]):
        notices.append(
            f"Against the other items of their scale run {listing(against)}. Check "
            + argument("reverse")
            + "."
        )
    if len(steep := names[scale.is_too_steep]):
        notices.append(
            f"The discrimination of {listing(steep)} has no finite estimate or standard error. "
            "An item may repeat another, or the rows may be too few."
        )
    if not scale.fit.converged or np.isnan(scale.fit.inverse_information).any():
        notices.append(
            f"The {MODEL_NAMES[scale.family]} of {scale.name!r} has no clear maximum: don't rely "
            "on its estimates. The items may have too little in common."
        )
    spans = {(item.values[0], item.values[-1]) for item in scale.responses.items}
    if len(spans) > 1:
        notices.append(
            f"The items of {scale.name!r} have unequal scales: "
            + ", ".join(f"{low:g} to {high:g}" for low, high in sorted(spans))
            + ". Alpha and the plain mean give the longer ones more weight; the score does not. If "
            "an end level is only empty, list the levels in " + argument("order") + "."
        )
    return notices
