"""The groups and the columns of random terms, and whether the rows can tell their variances."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.random_terms import RandomTerm
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.groups import constant_within
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link.scaled_columns import independent_columns

INTERCEPT = "(Intercept)"
#: The most random effects that act on one row.
MAX_WIDTH = 30


class GroupingFactor(NamedTuple):
    """Each row's group, numbered in the order of the groups' values in each of the `keys`."""

    codes: Ints
    keys: dict[str, Array]

    @classmethod
    def of(cls, data: pd.DataFrame, columns: list[str]) -> "GroupingFactor":
        """Number the combinations that the rows have."""
        codes = np.zeros(len(data), dtype=np.intp)
        for name in columns:
            column = data[name]
            own = column.array.codes if column.dtype == "category" else column.to_numpy()
            own, seen = pd.factorize(own, sort=True)
            codes = pd.factorize(codes * len(seen) + own, sort=True)[0] if codes.any() else own
        a_row = np.empty(codes.max() + 1, dtype=np.intp)
        a_row[codes] = np.arange(len(codes))
        return cls(codes, {name: _plain(data[name].iloc[a_row]) for name in columns})

    @property
    def name(self) -> str:
        return ":".join(self.keys)

    @property
    def size(self) -> int:
        return len(next(iter(self.keys.values())))

    def settles(self, codes: Ints) -> bool:
        """Tell whether the rows of each group have the same one of some `codes`."""
        return constant_within(codes, self.codes)


class RandomBlock(NamedTuple):
    """Effects that are correlated with each other, and with no others.

    `reductions` has the effects that remain without each term that a test may leave out.
    """

    grouping: GroupingFactor
    names: list[str]
    columns: Floats
    reductions: dict[str, list[int]]

    def __str__(self) -> str:
        names = ["1" if name == INTERCEPT else name for name in self.names]
        no_intercept = "" if INTERCEPT in self.names else "0 + "
        return f"({no_intercept}{' + '.join(names)} | {self.grouping.name})"

    def only(self, places: Sequence[int]) -> "RandomBlock":
        """Keep some of the effects."""
        return RandomBlock(
            self.grouping, [self.names[j] for j in places], self.columns[:, places], {}
        )


@dataclass(frozen=True, eq=False)
class RandomDesign:
    """What a random term learnt from the training rows."""

    group: list[str]
    intercept: bool
    correlated: bool
    design: DesignSpec

    @classmethod
    def learn(
        cls, term: RandomTerm, data: pd.DataFrame, counts: Floats, baseline: dict[str, Any]
    ) -> "RandomDesign":
        """Learn from rows with no blanks."""
        intercept = term.effects.intercept
        design = DesignSpec.learn(term.effects, data, counts, baseline, intercept=intercept)
        return cls(term.group, intercept, term.correlated, design)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "RandomDesign":
        """Undo `to_plain`."""
        design = DesignSpec(**plain["design"])
        return cls(plain["group"], plain["intercept"], plain["correlated"], design)

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a model file."""
        return asdict(self)

    @property
    def names(self) -> list[str]:
        """The names of the effects."""
        return [INTERCEPT] * self.intercept + self.design.names

    def matrix(self, data: pd.DataFrame) -> Floats:
        """Return what the effects multiply, for complete rows."""
        return np.hstack((np.ones((len(data), int(self.intercept))), self.design.matrix(data)[0]))


def random_columns(designs: Sequence[RandomDesign], data: pd.DataFrame) -> Floats:
    """Return every block's columns, side by side."""
    return np.hstack([design.matrix(data) for design in designs])


def blocks_of(designs: Sequence[RandomDesign], sample: Sample) -> list[RandomBlock]:
    """Return the blocks, unless the rows can't estimate one."""
    data, counts = sample.X, sample.counts
    if (width := sum(len(design.names) for design in designs)) > MAX_WIDTH:
        raise ValueError(
            f"The random terms give each row {width:,} effects, and the limit is {MAX_WIDTH}. For "
            "an effect of each category, write (1 | group/category), not (category | group)."
        )
    groups = dict.fromkeys(tuple(design.group) for design in designs)
    groupings = {group: GroupingFactor.of(data, list(group)) for group in groups}
    blocks = []
    for design in designs:
        places = np.arange(len(design.names))
        reductions = {
            name: np.delete(places, columns + design.intercept).tolist()
            for name, columns in design.design.outermost.items()
            if len(columns) < len(places)
        }
        whole = RandomBlock(
            groupings[tuple(design.group)], design.names, design.matrix(data), reductions
        )
        _check_block(whole, sample)
        blocks += [whole] if design.correlated else [whole.only([j]) for j in places.tolist()]
    if width > 1:
        _check_distinct(blocks, repeats=bool(counts.max() > 1))
    return blocks


def _plain(values: pd.Series) -> Array:
    return np.asarray(values, dtype=str if values.dtype == "category" else float)


def _check_block(block: RandomBlock, sample: Sample) -> None:
    grouping, counts = block.grouping, sample.counts
    if grouping.size == 1:
        raise ValueError(
            f"{grouping.name!r} has one level in the complete rows, so nothing varies among its "
            f"groups. Take {block} out of the formula."
        )
    if grouping.size == len(counts) and counts.max() <= 1:
        raise ValueError(
            f"{grouping.name!r} has one row for each of its {grouping.size:,} levels, so their "
            f"effects can't be told from the rows' own noise. Take {block} out of the formula. If "
            "each row holds several ratings, reshape the table to one row for each rating."
        )
    if INTERCEPT in block.names and grouping.settles(sample.ranks):
        raise ValueError(
            f"{sample.response!r} never varies within a level of {grouping.name!r}, so the "
            f"variance of {block} has no finite estimate. If each group has one answer, keep one "
            "row for each, and take that term out."
        )
    kept = independent_columns(block.columns.T @ block.columns, 1e-12)
    if not kept.all():
        raise ValueError(
            f"In {block}, {block.names[int(np.argmin(kept))]!r} is constant, or follows from the "
            "effects before it. Take it out."
        )


def _check_distinct(blocks: list[RandomBlock], *, repeats: bool) -> None:
    """Refuse variances that give the rows' latent values the same covariances as others do.

    Each parameter adds one pattern to the covariance matrix of the rows, and their own noise adds
    the identity. The patterns are independent just if their products with a random vector are.
    """
    n_rows = len(blocks[0].columns)
    probe = np.random.default_rng(0).normal(size=n_rows)
    products, owners = [probe] * (not repeats), [blocks[0]] * (not repeats)
    for block in blocks:
        codes, columns = block.grouping.codes, np.linalg.qr(block.columns).Q.T
        sums = [np.bincount(codes, column * probe)[codes] for column in columns]
        for a, b in zip(*np.tril_indices(len(columns)), strict=True):
            products.append(columns[a] * sums[b] + columns[b] * sums[a])
            owners.append(block)
    stacked = np.array(products)
    if not (kept := independent_columns(stacked @ stacked.T, 1e-10)).all():
        block = owners[int(np.argmin(kept))]
        causes = "Its groups and effects repeat those of another term"
        if block.names != [INTERCEPT]:
            causes = (
                "A slope needs a column that varies within the groups, more rows in a group than "
                "it has effects, and no other term that repeats it"
            )
        raise ValueError(
            f"The rows can't tell the variances of {block} from the model's others. {causes}. "
            "Simplify or drop that term."
        )


def takes_quadrature(designs: Sequence[RandomDesign]) -> bool:
    """Tell whether the random terms are one or two effects of a single grouping."""
    groupings = {tuple(design.group) for design in designs}
    return len(groupings) == 1 and sum(len(design.names) for design in designs) <= 2
