"""Two-way and multiway clustering, for clusters that are crossed, as essays and their raters are.

The variance is V_a + V_b − V_ab, where the clusters of V_ab are the pairs. More columns follow the
same inclusion-exclusion.

Cameron, Gelbach and Miller (2011), Robust inference with multiway clustering.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.design import Influence, SurveyDesign
from ordinalkit.inference.designs.stages import Stage


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossedDesign(SurveyDesign):
    """Crossed clusters. Its own `stages` are those of the first column.

    Attributes
    ----------
    terms : list of SurveyDesign
        A one-way design for each column, and then for each intersection of columns.
    signs : list of int
        The sign of each term's variance in the sum.
    """

    terms: list[SurveyDesign]
    signs: list[int]

    @classmethod
    def of(cls, columns: list[pd.Series], counts: Floats) -> "CrossedDesign":
        """Return the design of some columns of clusters, which have no blanks."""
        codes = [pd.factorize(column)[0] for column in columns]
        subsets = [each for k in range(len(codes)) for each in combinations(codes, k + 1)]
        terms = [_one_way(_intersection(subset), counts) for subset in subsets]
        sizes = " and ".join(
            f"{own.max() + 1:,} clusters of {column.name!r}"
            for own, column in zip(codes, columns, strict=True)
        )
        kind = "two-way" if len(columns) == 2 else "multiway"
        note = (
            "The clusters are crossed: a code is taken to mean the same cluster wherever it "
            "occurs. If the codes are only used again within each larger cluster, name that alone."
        )
        return cls(
            counts,
            terms[0].stages,
            description=f"{kind} clustering by {sizes}",
            notes=(note,),
            terms=terms,
            signs=[1 if len(subset) % 2 else -1 for subset in subsets],
        )

    def df_by(self, groups: Ints, n_groups: int) -> Floats:
        """Return the least of the columns' degrees of freedom."""
        return np.min([term.df_by(groups, n_groups) for term in self.terms], axis=0)

    def restrict(self, rows: Array) -> "CrossedDesign":
        terms = [term.restrict(rows) for term in self.terms]
        return replace(self, counts=self.counts[rows], stages=terms[0].stages, terms=terms)

    def variance(self, influence: Influence) -> Floats:
        """Return the signed sum of the terms' variances, with negative eigenvalues set to 0."""
        influence = list(influence) if isinstance(influence, Iterator) else influence
        variances = [term.variance(influence) for term in self.terms]
        units = np.sqrt(np.max([each.diagonal() for each in variances], axis=0).clip(1e-300))
        total = np.tensordot(self.signs, variances, 1) / units / units[:, None]
        values, vectors = np.linalg.eigh(total)
        root = units[:, None] * vectors * np.sqrt(np.maximum(values, 0))
        return root @ root.T

    def std_errors(self, influence: Influence) -> Floats:
        return np.sqrt(self.variance(influence).diagonal())


def outermost(columns: list[pd.Series]) -> list[int]:
    """Return the places of the columns of clusters that are nested in no other.

    Of two that make the same clusters, it is the first. A column of one value makes none.
    """
    codes = {place: pd.factorize(column)[0] for place, column in enumerate(columns)}
    codes = {place: own for place, own in codes.items() if own.any()}
    for place, own in reversed(list(codes.items())):
        others = (other for at, other in codes.items() if at != place)
        if any(_intersection((own, other)).max() == own.max() for other in others):
            del codes[place]
    return list(codes)


def _intersection(columns: tuple[Ints, ...]) -> Ints:
    cells = columns[0]
    for codes in columns[1:]:
        cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
    return cells


def _one_way(units: Ints, counts: Floats) -> SurveyDesign:
    n_units = int(units.max()) + 1
    stage = Stage(units, np.zeros(n_units, dtype=np.intp), np.array([float(n_units)]), np.ones(1))
    return SurveyDesign(counts, [stage])
