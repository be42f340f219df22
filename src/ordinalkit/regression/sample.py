"""The rows that a regression is fitted on: complete, weighted, and in their strata and clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.sandwich import Survey


class Roles(NamedTuple):
    """The columns that say how the rows were drawn, each as a named Series, or None."""

    weights: pd.Series | None = None
    sampling_weights: pd.Series | None = None
    strata: pd.Series | None = None
    cluster: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of positive weight.

    Attributes
    ----------
    data : DataFrame
        Columns of floats, and of categories that are text.
    order, levels : list
        The whole scale, and the levels of it that have rows, among which `ranks` count.
    counts, weights : float array
        How many rows each stands for; and that times its sampling weight, with the same sum.
    kept : int array
        Each row's position in the table.
    blanks : dict
        The number of blanks in each column that has any.
    n_dropped, n_weightless : int
        The number of the table's rows left out for a blank, and for a weight of 0.
    roles : dict
        The column of each role that has one.
    """

    response: str
    data: pd.DataFrame
    ranks: Ints
    order: list[Any]
    levels: list[Any]
    counts: Floats
    weights: Floats
    survey: Survey | None
    kept: Ints
    blanks: dict[str, int]
    n_dropped: int
    n_weightless: int
    roles: dict[str, str]

    @classmethod
    def of(cls, y: pd.Series, columns: dict[str, Any], roles: Roles) -> "Sample":
        """Leave out the rows with blanks. `y` is an ordered Categorical, with a name."""
        given = {role: each for role, each in roles._asdict().items() if each is not None}
        used = {y.name: y} | columns | {each.name: each for each in given.values()}
        blanks, complete = {}, np.ones(len(y), dtype=bool)
        for name, values in used.items():
            if (blank := np.asarray(pd.isna(values))).any():
                blanks[str(name)] = int(blank.sum())
                complete &= ~blank
        counts, sampling = (_weights(each, len(y)) for each in roles[:2])
        kept = np.flatnonzero(complete & (counts > 0) & (sampling > 0))
        if not len(kept):
            causes = f"The blanks are {describe_blanks(blanks)}" if blanks else "All weights are 0"
            raise ValueError(f"No row is complete and has a weight above 0. {causes}.")

        codes, order = np.asarray(y.array.codes)[kept], y.cat.categories.tolist()
        present = np.bincount(codes, minlength=len(order)) > 0
        levels = [level for level, seen in zip(order, present, strict=True) if seen]
        if len(levels) < 2:
            raise ValueError(
                f"{y.name!r} is {levels[0]!r} in every complete row, and a model needs two levels "
                "or more. Check the column on the left of the ~."
            )
        is_survey = any(each is not None for each in roles[1:])
        weights = counts[kept] * (sampling[kept] / sampling[kept].max())
        if len(kept) < len(y):
            columns = {name: values[kept] for name, values in columns.items()}
        return cls(
            str(y.name),
            pd.DataFrame(columns, index=range(len(kept)), copy=False),
            (np.cumsum(present) - 1)[codes],
            order,
            levels,
            counts[kept],
            weights * (counts[kept].sum() / weights.sum()),
            _survey(roles, counts, kept) if is_survey else None,
            kept,
            blanks,
            int(np.sum(~complete)),
            int(complete.sum()) - len(kept),
            {role: str(each.name) for role, each in given.items()},
        )

    @cached_property
    def shares(self) -> Floats:
        """Each row's part in an average over the rows."""
        return self.weights / self.weights.sum()

    def drawn(self, most: int, random: np.random.Generator) -> Ints:
        """Return at most `most` rows' positions, which stand for all with equal weights."""
        count = int(np.clip(self.weights.sum(), min(len(self.ranks), most), most))
        if np.ptp(self.weights) == 0 and count == len(self.ranks):
            return np.arange(count)
        order = random.permutation(len(self.ranks))
        marks = (np.arange(count) + 0.5) / count
        return order[np.searchsorted(np.cumsum(self.shares[order]), marks)]


def describe_blanks(blanks: dict[str, int]) -> str:
    """Say how many blanks each column has."""
    return ", ".join(f"{count:,} in {name!r}" for name, count in blanks.items())


def _weights(column: pd.Series | None, n_rows: int) -> Floats:
    if column is None:
        return np.ones(n_rows)
    weights = column.to_numpy(dtype=float)
    if np.any(bad := (weights < 0) | np.isinf(weights)):
        raise ValueError(
            f"The weights in {column.name!r} must be finite, and 0 or more; one is "
            f"{weights[bad][0]:g}. Correct or empty those cells."
        )
    return weights


def _survey(roles: Roles, counts: Floats, kept: Ints) -> Survey:
    """Count the clusters of each stratum among all rows: those left out were drawn too."""
    strata, names = _codes(roles.strata, len(counts))
    clusters, _ = _codes(roles.cluster, len(counts))
    drawn = (strata >= 0) & (clusters >= 0) & (counts > 0)
    seen, strata[drawn] = np.unique(strata[drawn], return_inverse=True)
    if roles.cluster is None:
        survey = Survey(strata[kept], None, np.bincount(strata[drawn], counts[drawn]).astype(float))
    else:
        span = clusters.max() + 1  # a cluster's code may be used again in another stratum
        clusters[drawn], pairs = pd.factorize(strata[drawn] * span + clusters[drawn])
        survey = Survey(pairs // span, clusters[kept], np.bincount(pairs // span).astype(float))
    if (lonely := survey.sizes < 2).any():
        unit = "row" if roles.cluster is None else "cluster"
        if roles.strata is None:
            raise ValueError(
                f"There is only one {unit}, and standard errors need two or more. Check "
                + argument("weights" if roles.cluster is None else "cluster")
                + "."
            )
        raise ValueError(
            f"The stratum {listing(names[seen[lonely]])} of {roles.strata.name!r} has only one "
            f"{unit}, so its variance is unknown. Merge it with a similar stratum."
        )
    return survey


def _codes(column: pd.Series | None, n_rows: int) -> tuple[Ints, Array]:
    if column is None:
        return np.zeros(n_rows, dtype=np.intp), np.array([""])
    codes, names = pd.factorize(column)
    return codes.astype(np.intp), np.asarray(names, dtype=object)
