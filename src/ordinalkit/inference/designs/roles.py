"""A survey design's variables: weights, strata, clusters (PSUs) and population sizes (FPC)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument, split_list
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table
from ordinalkit.inference.designs.counts import are_counts, not_counts
from ordinalkit.inference.designs.replicates import ReplicateColumns
from ordinalkit.inference.designs.weights import checked_weights


class Roles(NamedTuple):
    """The design's columns, each as a named Series.

    Attributes
    ----------
    weights : Series, optional
        Counts of rows.
    cluster : Series, optional
        The units of the first stage. `inner_clusters` has those of the later ones.
    population_size : tuple of Series
        For each stage from the first, how many units there were to draw from.
    """

    weights: pd.Series | None = None
    sampling_weights: pd.Series | None = None
    strata: pd.Series | None = None
    cluster: pd.Series | None = None
    inner_clusters: tuple[pd.Series, ...] = ()
    population_size: tuple[pd.Series, ...] = ()
    replicates: ReplicateColumns | None = None

    @property
    def declares_dependence(self) -> bool:
        """Whether the user has said how the rows were drawn, so that the audit need not look."""
        return self.cluster is not None or self.is_survey

    def clustered(self, found: Clusters, rows: Ints, n_rows: int) -> "Roles":
        """Add the clusters that were found among some of a table's `rows`."""
        codes = np.zeros(n_rows, dtype=np.intp)  # the other rows have no influence
        codes[rows] = found.codes
        return self._replace(cluster=pd.Series(codes, name=found.name))

    @property
    def clusters(self) -> tuple[pd.Series, ...]:
        """The units of each stage."""
        return () if self.cluster is None else (self.cluster, *self.inner_clusters)

    @property
    def names(self) -> dict[str, str]:
        """The first column of each argument that was given."""
        return {role: str(given[0].name) for role, given in self._by_argument().items() if given}

    @property
    def columns(self) -> list[str]:
        """Every column that has a role."""
        return [str(each.name) for given in self._by_argument().values() for each in given]

    @property
    def is_survey(self) -> bool:
        """Whether there is more to the design than counts and one column of clusters."""
        return bool(self.inner_clusters or self.names.keys() - {"weights", "cluster"})

    def take(self, rows: Ints) -> "Roles":
        """Return the roles of some of the table's rows."""

        def taken(given: Any) -> Any:
            if isinstance(given, ReplicateColumns):
                return given._replace(columns=taken(given.columns))
            if isinstance(given, tuple):
                return tuple(map(taken, given))
            return None if given is None else given.iloc[rows].reset_index(drop=True)

        return Roles(*map(taken, self))

    def _by_argument(self) -> dict[str, tuple[pd.Series, ...]]:
        single = {role: getattr(self, role) for role in ("weights", "sampling_weights", "strata")}
        return {role: () if each is None else (each,) for role, each in single.items()} | {
            "cluster": self.clusters,
            "population_size": self.population_size,
            "replicate_weights": self.replicates.columns if self.replicates else (),
        }


@dataclass(frozen=True, kw_only=True)
class DesignOptions:
    """A survey design as the user declares it, by the names of columns. See `regress`."""

    weights: str | None = None
    sampling_weights: str | None = None
    strata: str | None = None
    cluster: str | list[str] | None = None
    population_size: str | list[str] | None = None
    replicate_weights: str | list[str] | None = None
    replicate_type: str | None = None
    replicate_scale: float | list[float] | None = None

    def says_independent(self, table: Table) -> bool:
        """Tell whether `cluster` is "none", and no column is so named."""
        given = _listed(table, self.cluster)
        is_word = len(given) == 1 and isinstance(given[0], str) and given[0].lower() == "none"
        return is_word and table.match(given[0]) is None


def read_roles(table: Table, design: DesignOptions, *, is_file: bool) -> Roles:
    """Read the columns that a design names."""

    def numbers(name: str, what: str = "Weights") -> pd.Series:
        return pd.Series(table.numbers(name, f"{what} must be numbers."), name=name, copy=False)

    def categories(name: str) -> pd.Series:
        return pd.Series(table.categories(name), name=name, copy=False)

    def units(name: str) -> pd.Series:
        # Numbers are far quicker, for many clusters, than spelling each.
        return numbers(name) if not is_file and _holds_numbers(table, name) else categories(name)

    stages = None if design.says_independent(table) else design.cluster
    clusters = [units(name) for name in find_all(table, "cluster", stages)]
    populations = find_all(table, "population_size", design.population_size)
    roles = Roles(
        None if design.weights is None else numbers(_find(table, "weights", design.weights)),
        None
        if design.sampling_weights is None
        else numbers(_find(table, "sampling_weights", design.sampling_weights)),
        None if design.strata is None else categories(_find(table, "strata", design.strata)),
        clusters[0] if clusters else None,
        tuple(clusters[1:]),
        tuple(numbers(name, "Population sizes") for name in populations),
    )
    if roles.weights is not None:
        _check_counts(table, roles.weights)
    if len(populations) > len(clusters) + 1:
        raise ValueError(
            argument("population_size") + f" names {len(populations)} columns, but there are only "
            f"{len(clusters) + 1} stages, with that of the rows. Name each stage's units in "
            + argument("cluster")
            + "."
        )
    if design.replicate_weights is None:
        for role, given in (
            ("replicate_type", design.replicate_type),
            ("replicate_scale", design.replicate_scale),
        ):
            if given is not None:
                raise ValueError(argument(role) + " needs " + argument("replicate_weights") + ".")
        return roles
    names = _find_replicates(table, design.replicate_weights, but=roles.columns)
    _check_beside_replicates(roles)
    replicates = ReplicateColumns.of(
        tuple(map(numbers, names)), design.replicate_type, design.replicate_scale
    )
    return roles._replace(replicates=replicates)


def _check_counts(table: Table, column: pd.Series) -> None:
    name, weights = str(column.name), checked_weights(column, np.zeros(len(column), dtype=bool))
    others = (other.codes for own, other in table.columns.items() if own != name)
    if not are_counts(weights, name, others):
        raise not_counts(weights, name)


def _find(table: Table, role: str, given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError(
            argument(role) + f" takes a column's name; got {type(given).__name__}. Add the "
            "values to the table as a column."
        )
    return table.find(given, role)


def find_all(table: Table, role: str, given: Any) -> list[str]:
    """Return the columns that an argument names."""
    return [] if given is None else [_find(table, role, name) for name in _listed(table, given)]


def _listed(table: Table, given: Any) -> list[Any]:
    """Return the items of a list. Text that is no column's name may hold several, with commas."""
    items: list[Any] = []
    for item in given if isinstance(given, list | tuple | pd.Index) else [given]:
        is_several = isinstance(item, str) and "," in item and table.match(item) is None
        items += split_list(item) if is_several else [item]
    return items


def _find_replicates(table: Table, given: Any, but: list[str]) -> list[str]:
    """Return the columns of a list of names and patterns. A pattern skips those in `but`."""
    found = []
    for name in _listed(table, given):
        if not isinstance(name, str) or name in table.columns or not set(name) & set("*?["):
            found.append(_find(table, "replicate_weights", name))
        else:
            found += table.matching(name, "replicate_weights", but)
    if twice := [name for name in found if name in but]:
        raise ValueError(
            argument("replicate_weights") + f" names {listing(twice)}, which has another role."
        )
    return list(dict.fromkeys(found))


def _check_beside_replicates(roles: Roles) -> None:
    for role in roles.names.keys() & {"strata", "cluster", "population_size"}:
        raise ValueError(
            "Replicate weights already stand for the strata, clusters and population sizes. Leave "
            "out " + argument(role) + " or " + argument("replicate_weights") + "."
        )
    if roles.sampling_weights is None:
        raise ValueError(
            "Replicate weights give the errors, and the estimates need the full sample's weights. "
            "Name those in " + argument("sampling_weights") + "."
        )


def _holds_numbers(table: Table, name: str) -> bool:
    series = getattr(table.columns[name], "series", None)
    return series is not None and series.dtype.kind in "iuf" and not table.columns[name].is_codes()
