"""What the imputer knows of a row's place in the design: its weight, its stratum and its groups."""

import numpy as np

from ordinalkit.analysis.regression.analysis import DesignSpecs
from ordinalkit.analysis.regression.fitters.mixed.structure import GroupingFactor
from ordinalkit.analysis.regression.imputation.columns import Coded, normal_scores
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Floats, Ints

#: Groups get an indicator each if they are fewer than the first, or large and up to the second.
_FEW_GROUPS, _MOST_INDICATORS, _LARGE_GROUP = 10, 50, 20
_PRIOR_ROWS = 2.0  # shrinks a small group's mean towards that of all rows


def groupings_of(
    sample: Sample, designs: DesignSpecs, rows: Ints | slice = slice(None)
) -> dict[str, Ints]:
    """Return some rows' groups in the design and in each random term, by the columns' names.

    Groups of one row each say nothing about a row, and are left out.
    """
    groupings = _design_groupings(sample) | {
        ":".join(term.group): GroupingFactor.of(sample.X, term.group).codes
        for term in designs.random
    }
    return {
        name: codes[rows] for name, codes in groupings.items() if np.bincount(codes[rows]).max() > 1
    }


def _design_groupings(sample: Sample) -> dict[str, Ints]:
    """Return each row's stratum and first-stage cluster, by the column that names them."""
    if sample.survey is None or not sample.survey.stages:
        return {}
    stage, found = sample.survey.stages[0], {}
    if "strata" in sample.roles:
        strata = stage.strata if stage.units is None else stage.strata[stage.units]
        found[sample.roles["strata"]] = strata
    if stage.units is not None:
        found[sample.roles["cluster"]] = stage.units
    return found


def context_of(sample: Sample, columns: list[Coded], groupings: dict[str, Ints]) -> Floats:
    """Return features of the rows that stay the same in every chain.

    Many or small groups are described by the other rows' means, of the response and of each column
    that has blanks.
    """
    log_weights = np.log(sample.weights)
    features = [np.empty((len(log_weights), 0))]
    if np.ptp(log_weights) > 1e-9:
        features.append((log_weights - log_weights.mean()) / log_weights.std())
    response = normal_scores(np.bincount(sample.ranks))[sample.ranks, None]
    blank = sample.filled_responses
    has_response = np.ones(len(response)) if blank is None else (~blank).astype(float)
    for codes in groupings.values():
        groups = np.unique(codes, return_inverse=True)[1]
        count = int(groups.max()) + 1
        if any(_settles(column, groups) for column in columns):
            continue  # the formula has them already
        are_large = count <= _MOST_INDICATORS and len(groups) >= _LARGE_GROUP * count
        if count < _FEW_GROUPS or are_large:
            features.append(groups[:, None] == np.arange(1, count))
            continue
        features.append(_others_means(response, has_response, groups))
        features += [
            _others_means(column.features(column.codes), (column.codes >= 0).astype(float), groups)
            for column in columns
            if len(column.blanks)
        ]
    return np.column_stack(features).astype(float)


def refuse_group_level_blanks(columns: list[Coded], groupings: dict[str, Ints]) -> None:
    """Refuse a column that describes whole groups, which imputing row by row would make vary."""
    for column in (column for column in columns if len(column.blanks)):
        known = column.codes >= 0
        same_by_chance = np.sum((column.counts / known.sum()) ** 2)
        for name, groups in groupings.items():
            n_groups = len(np.unique(groups[known]))
            n_pairs = len(np.unique(groups[known] * len(column.values) + column.codes[known]))
            if n_pairs == n_groups and same_by_chance ** (known.sum() - n_groups) < 1e-6:
                raise ValueError(
                    f"{column.name!r} has one value in each group of {name!r}, and the imputer "
                    "works row by row. Fill its blanks from the other rows of their groups, and "
                    "leave out the groups that have no value."
                )


def _settles(column: Coded, groups: Ints) -> bool:
    """Tell whether a column's categories each lie within one group."""
    if not column.is_nominal or len(column.blanks):
        return False
    return len(np.unique(groups * len(column.values) + column.codes)) == len(column.values)


def _others_means(values: Floats, known: Floats, groups: Ints) -> Floats:
    own = (values - known @ values / known.sum()) * known[:, None]
    totals = np.column_stack([np.bincount(groups, each) for each in own.T])
    n_others = np.bincount(groups, known)[groups] - known
    return (totals[groups] - own) / (n_others + _PRIOR_ROWS)[:, None]
