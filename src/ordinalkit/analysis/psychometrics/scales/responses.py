"""The answers to some items in the rows that are analysed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordinalkit.analysis.psychometrics.reading import OrderedColumn
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.solvers.factors.polychoric import Polychoric
from ordinalkit.solvers.item_response.answers import Answers


@dataclass(frozen=True, eq=False)
class Responses:
    """Some items, of which those that are `reversed` count from their highest level down."""

    items: list[OrderedColumn]
    reversed: Array
    rows: Selection

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @cached_property
    def used_levels(self) -> list[Ints]:
        """Each item's levels that have an answer, in the order in which the model ranks them."""
        used = (np.flatnonzero(item.counts(self.rows.kept)) for item in self.items)
        return [own[::-1] if turn else own for own, turn in zip(used, self.reversed, strict=True)]

    @cached_property
    def model_ranks(self) -> list[Ints]:
        """The model's rank for each level of each item. An empty level has its neighbour's."""
        return [
            np.abs(np.arange(len(item.levels))[:, None] - used).argmin(axis=1)
            for item, used in zip(self.items, self.used_levels, strict=True)
        ]

    @cached_property
    def level_values(self) -> list[Floats]:
        """The number that each level of each item counts as, after turning."""
        return [
            item.values[0] + item.values[-1] - item.values if turn else item.values
            for item, turn in zip(self.items, self.reversed, strict=True)
        ]

    @cached_property
    def used_values(self) -> list[Floats]:
        """The same, for the model's ranks."""
        return [own[used] for own, used in zip(self.level_values, self.used_levels, strict=True)]

    @cached_property
    def answers(self) -> Answers:
        columns = [
            np.append(ranks, -1).astype(np.int8)[item.ranks[self.rows.kept]]
            for item, ranks in zip(self.items, self.model_ranks, strict=True)
        ]
        return Answers(np.array(columns).T, np.array([len(used) for used in self.used_levels]))

    @cached_property
    def polychoric(self) -> Polychoric:
        return Polychoric(self.answers, self.rows.weights)

    @property
    def weighting_effect(self) -> float:
        """The factor by which unequal sampling weights inflate a variance (Kish, 1965)."""
        return float(np.sum(self.rows.weights**2 / self.rows.counts) / self.rows.counts.sum())

    def subset(self, places: Ints, is_reversed: Array) -> "Responses":
        """Return some of the items, turned as given."""
        if len(places) == len(self.items) and np.array_equal(is_reversed, self.reversed):
            return self
        return Responses([self.items[place] for place in places], is_reversed, self.rows)
