"""External validation: measure a regression on rows that it was not fitted on."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.regression.distributions import Distributions, Tabled
from ordinalkit.analysis.regression.expressions import find_response, rows_of_subset
from ordinalkit.analysis.regression.fitters.measurement.stored import groups_of_values
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.analysis.regression.validation.performance import (
    MEASURES,
    Observed,
    check_resampling,
)
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import read_groups
from ordinalkit.data.target_description import UNKNOWN_LABEL, TargetDescription
from ordinalkit.inference.estimates import critical_value


@dataclass(frozen=True, eq=False)
class NewRows:
    """A new table's complete rows: their responses, and their distributions over the `levels`."""

    observed: Observed
    predicted: Distributions
    levels: list[Any]

    @classmethod
    def read(cls, model: FittedState, data: Any) -> "NewRows":
        """Read a table as the training one was, and predict it."""
        table, levels = open_table(data), model.order.tolist()
        specification, target, ends = model.specification, model.target, model.ends
        table.follow(model.convention)
        try:
            rows = model.coded(model.read_rows(table))
            name = find_response(table, specification.formula, target) or table.find(
                str(target.name)
            )
            ranks, values = _responses(table, name, levels, ends, target)
            wanted = rows_of_subset(table, model.subset)
            kept = wanted & model.designs.complete(rows) & (ranks >= 0)
            counts, weights = _weights(table, target, kept)
            kept &= weights > 0
            if len(np.unique(ranks[kept])) < 2:
                raise ValueError(
                    f"The complete rows of {table.name} have fewer than two levels of {name!r}, "
                    "so nothing can be measured on them."
                )
            if n_left_out := np.sum(wanted & ~kept):
                table.notices.append(
                    f"Left out {n_left_out:,} of the rows, for a blank or an unseen category."
                )
            cluster = target.cluster and table.match(target.cluster)
            clusters = read_groups(table, cluster, kept)[kept] if cluster else None
        finally:
            for notice in table.notices:
                warnings.warn(notice, stacklevel=4)

        predicted = _over(levels, model, model.distributions(rows[kept], specification.groups))
        gaps = np.ones(len(levels) - 1) if ends is None else np.diff(levels)
        observed = Observed(
            ranks[kept],
            np.unique(values[kept], return_inverse=True)[1],
            counts[kept],
            weights[kept],
            clusters,
            predicted.projection,
            predicted.rps(ranks[kept], gaps),
            specification.link,
        )
        return cls(observed, predicted, levels)


def validate_new(
    rows: NewRows, resamples: int, confidence: float, random_state: int
) -> pd.DataFrame:
    """Return the figures, with normal intervals from the spread of their bootstrap."""
    check_resampling(resamples, random_state)
    observed, critical = rows.observed, critical_value(confidence)
    estimate = observed.performance()[0]
    drawn = np.vstack(
        [observed.performance(w) for w in observed.resampled(resamples, random_state)]
    )
    error = pd.DataFrame(drawn).std().to_numpy()
    limits = estimate[:, None] + critical * error[:, None] * [-1, 1]
    if 0 < (index := estimate[0]) < 1:  # a concordance is nearer to normal as a logit
        reach = (limits[0] - index) / (index * (1 - index))
        limits[0] = special.expit(special.logit(index) + reach)
        limits[1] = 2 * limits[0] - 1
    columns = {
        "estimate": estimate,
        "std_error": error,
        "lower": limits[:, 0],
        "upper": limits[:, 1],
    }
    return pd.DataFrame(columns, index=MEASURES)


def _responses(
    table: Table,
    name: str,
    levels: list[Any],
    ends: dict[str, Floats] | None,
    target: TargetDescription,
) -> tuple[Ints, Any]:
    """Return each row's level, which is −1 for a blank, and what orders the rows."""
    if ends is not None:
        values = target.read_measurements(table, name)
        return np.where(np.isnan(values), -1, groups_of_values(values, ends)), values
    ranks = target.read_ranks(table, name, levels, strict=False)[0]
    if np.any(ranks == UNKNOWN_LABEL):
        raise ValueError(
            f"{name!r} has other values in {table.name} than the model's levels, "
            f"{listing(levels)}. Correct them, or fit again with every level in the order."
        )
    return ranks, ranks


def _weights(table: Table, target: TargetDescription, kept: Any) -> tuple[Floats, Floats]:
    """Return the rows' counts and their weights, from the column that the fit had."""
    ones = np.ones(len(kept))
    if (weights := target.read_weights(table, kept)) is None:
        return ones, ones
    weights = np.where(kept, weights, 0)
    table.notices.append(f"The figures are weighted by {target.weight_column(table)!r}.")
    return weights if target.weights_are_counts else ones, weights


def _over(levels: list[Any], model: FittedState, found: Distributions) -> Distributions:
    """Give the levels that had no rows in the fit a probability of 0."""
    if len(levels) == found.n_levels:
        return found
    table = np.zeros((len(found.projection), len(levels)))
    table[:, [levels.index(level) for level in model.record.levels]] = found.probabilities()
    return Tabled(table, found.projection)
