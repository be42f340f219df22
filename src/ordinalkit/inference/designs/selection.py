"""From a table's roles to the rows that are analysed, with their weights and their design."""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.designs.crossed import CrossedDesign, outermost
from ordinalkit.inference.designs.design import SurveyDesign
from ordinalkit.inference.designs.replicates import KINDS, Replicates
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.designs.stages import Stage, read_stages
from ordinalkit.inference.designs.weights import checked_weights


class Subset(NamedTuple):
    """The user's condition, and whether each of the table's rows meets it.

    `constant` lists the condition's columns that have one value in those rows.
    """

    condition: str
    rows: Array
    constant: list[str]

    def describe(self, design: SurveyDesign | None) -> str:
        """Say how many rows meet it."""
        counted = f"Subset: {self.condition} ({self.rows.sum():,} of {len(self.rows):,} rows"
        return counted + ("; the others stay in the design" if design is not None else "") + ")"


class Selection(NamedTuple):
    """The wanted rows that have a place in the design, and a weight above 0.

    Attributes
    ----------
    kept : int array
        Each row's position in the table.
    counts, weights : float array
        How many rows each stands for; and that times its sampling weight, with the same sum.
    design : SurveyDesign or None
        None if the rows are independent and equally likely to be drawn, or if none is kept.
    n_weightless : int
        The number of wanted rows that were left out for a weight of 0.
    """

    kept: Ints
    counts: Floats
    weights: Floats
    design: SurveyDesign | None
    n_weightless: int


def role_blanks(roles: Roles) -> dict[str, Array]:
    """Mark the blanks in the counts, strata and clusters, which leave a row out of the design."""
    columns = [each for each in (roles.weights, roles.strata, *roles.clusters) if each is not None]
    return {str(each.name): each.isna().to_numpy() for each in columns}


def select_rows(roles: Roles, wanted: Array) -> Selection:
    """Take the `wanted` rows. The others were drawn too, so they stay in the design."""
    drawn = np.ones(len(wanted), dtype=bool)
    for blank in role_blanks(roles).values():
        drawn &= ~blank
    wanted, counts, sampling = wanted & drawn, np.ones(len(wanted)), np.ones(len(wanted))
    if roles.weights is not None:
        counts = checked_weights(roles.weights, wanted)
        drawn &= counts > 0
    if roles.sampling_weights is not None:
        sampling = checked_weights(roles.sampling_weights, wanted & drawn)
    is_kept = wanted & drawn & (sampling > 0)
    kept = np.flatnonzero(is_kept)
    n_weightless = int(wanted.sum()) - len(kept)
    if not len(kept) or not roles.names.keys() - {"weights"}:
        return Selection(kept, counts[kept], counts[kept], None, n_weightless)

    if roles.inner_clusters and not roles.names.keys() - {"weights", "cluster"}:
        outer = [roles.clusters[i] for i in outermost([c.iloc[kept] for c in roles.clusters])]
        if len(outer) > 1:
            crossed = CrossedDesign.of([column[drawn] for column in outer], counts[drawn])
            restricted = crossed.restrict(is_kept[drawn])
            return Selection(kept, counts[kept], counts[kept], restricted, n_weightless)
        # The largest units are the first stage, wherever they were listed.
        for first in outer:
            inner = tuple(column for column in roles.clusters if column is not first)
            roles = roles._replace(cluster=first, inner_clusters=inner)
    if roles.replicates:
        design = _replicated(roles, counts[kept], Replicates.of(roles.replicates, sampling, kept))
    else:
        stages, chances, names = read_stages(roles, counts, drawn)
        design = _staged(roles, counts[drawn], stages, names).restrict(is_kept[drawn])
        if roles.sampling_weights is None:
            sampling[drawn] = 1 / chances
    weights = counts[kept] * (sampling[kept] / sampling[kept].max())
    weights *= counts[kept].sum() / weights.sum()
    return Selection(kept, counts[kept], weights, design, n_weightless)


def _replicated(roles: Roles, counts: Floats, replicates: Replicates) -> SurveyDesign:
    assert roles.replicates is not None
    names, weights = replicates.names, roles.names["sampling_weights"]
    description = (
        f"sampling weights {weights!r}, {len(names):,} replicates {names[0]!r} to {names[-1]!r} "
        f"({KINDS[roles.replicates.kind]})"
    )
    note = f"Took the replicate weights for multipliers of {weights!r}, as they don't follow it."
    return SurveyDesign(counts, [], replicates, description, (note,) * replicates.are_multipliers)


def _staged(roles: Roles, counts: Floats, stages: list[Stage], names: Array) -> SurveyDesign:
    first, given, parts = stages[0], roles.names, []
    unit = "row" if roles.cluster is None else "cluster"
    if first.sizes.max() < 2:
        raise ValueError(
            (f"Each stratum of {given['strata']!r} has" if "strata" in given else "There is")
            + f" only one {unit}, and standard errors need two or more. Check "
            + argument("strata" if "strata" in given else "cluster" if unit != "row" else "weights")
            + "."
        )
    if "sampling_weights" in given:
        parts.append(f"sampling weights {given['sampling_weights']!r}")
    if "strata" in given:
        parts.append(f"{len(first.sizes):,} strata of {given['strata']!r}")
    if "cluster" in given:
        inner = "".join(f" then {each.name!r}" for each in roles.inner_clusters)
        parts.append(f"{len(first.strata):,} clusters of {given['cluster']!r}{inner}")
    if roles.population_size:
        parts.append(
            "population sizes " + " then ".join(repr(c.name) for c in roles.population_size)
        )

    notes = []
    if first.lonely.any():
        many = first.lonely.sum() > 1
        notes.append(
            f"The {'strata' if many else 'stratum'} {listing(names[first.lonely])} of "
            f"{given['strata']!r} {'each have' if many else 'has'} only one {unit}, which is "
            "centred on the grand mean. That tends to widen the errors."
        )
    for column, stage in zip(roles.clusters, stages[1:], strict=False):
        if n_lonely := stage.lonely.sum():
            notes.append(
                f"In {n_lonely:,} of the clusters of {column.name!r}, only one of several units "
                "was drawn. It is centred on the grand mean."
            )
    if roles.population_size and "sampling_weights" not in given:
        notes.append("With no sampling weights, the rows are weighted by the population sizes.")
    return SurveyDesign(counts, stages, None, ", ".join(parts), tuple(notes))
