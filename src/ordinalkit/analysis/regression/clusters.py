"""Audit a regression's rows: find the clusters and duplicates that its formula leaves out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.mixed.structure import GroupingFactor
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.audit.clusters import (
    Dependence,
    candidates_in,
    find_clusters,
    mid_ranks,
    strongest_dependence,
)
from ordinalkit.audit.group_structure import Candidate
from ordinalkit.audit.table_rows import duplicates_in
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import in_backticks
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table

#: A mixed model is refused only on evidence as strong as this.
_P_VALUE_TO_REFUSE = 1e-3
_MOSTLY_COPIED = 0.45


def audit_sample(
    table: Table,
    sample: Sample,
    terms: ModelTerms,
    learn: Callable[..., DesignSpec],
    others: list[str],
    *,
    is_stack: bool,
) -> Clusters | None:
    """Return the clusters of a model of fixed effects, if there are any.

    `learn` is `DesignSpec.learn`, with the columns' codes and options. The `others` are the
    table's columns that the model does not read.

    A mixed model takes no clusters, so it is refused if it ignores some that bear on an effect.
    """
    candidates = candidates_in(table, others, sample.origin)
    duplicates = None
    if not is_stack and "weights" not in sample.roles:
        observed = sample.X.copy(deep=False)
        for name, was_blank in sample.filled.items():
            observed[name] = observed[name].mask(was_blank)
        duplicates = duplicates_in(table, others, sample.origin, observed, sample.ranks)

    @cache
    def design() -> Floats:
        learnt = learn(terms.location, sample.X, sample.counts, {})
        return learnt.matrix(sample.X)[0]

    if not terms.random:
        return find_clusters(
            candidates, design, [sample.ranks], duplicates=duplicates, counts=sample.counts
        )
    if duplicates is not None:
        _refuse_copies(duplicates)
    groupings = [GroupingFactor.of(sample.X, term.group) for term in terms.random]
    for candidate in candidates:
        found = _beyond_random_effects(candidate, groupings, design(), sample)
        if found and found.has_group_predictor and found.p_value < _P_VALUE_TO_REFUSE:
            raise ValueError(
                f"The rows of one {candidate.name!r} are alike beyond the random effects, and a "
                "predictor varies only between those groups, so its standard error would be too "
                f"small. Add (1 | {in_backticks(candidate.name)}) to the formula or, to fit it "
                "as it is, give " + argument("cluster", "none") + "."
            )
    return None


def with_clusters_of(wide: Analysis, narrow: Analysis) -> Analysis:
    """Give the narrower of two models the clusters that the audit found for the wider, or none.

    What the audit finds depends on the formula, and a comparison needs one kind of error.
    """
    wanted, own = wide.sample, narrow.sample
    if not (wanted.has_found_clusters or own.has_found_clusters) or wanted.roles == own.roles:
        return narrow
    is_declared = any(each.survey and not each.has_found_clusters for each in (wanted, own))
    if is_declared or not np.array_equal(wanted.origin, own.origin):
        return narrow

    def refitted(one: Analysis) -> Analysis:
        if not isinstance(one.fitter, FixedEffects):
            return one
        design: dict[str, Any] = {"survey": wanted.survey, "roles": wanted.roles}
        fitter = replace(one.fitter, sample=replace(one.fitter.sample, **design))
        sample = replace(one.sample, **design)
        return one._replace(sample=sample, fitter=fitter, fit=fitter.fit(one.predictors))

    return narrow.mapped(refitted)


def _beyond_random_effects(
    candidate: Candidate, groupings: list[GroupingFactor], design: Floats, sample: Sample
) -> Dependence | None:
    """Test a candidate among the means of the groups that it contains, or else within groups."""
    values = pd.DataFrame(np.column_stack([design, mid_ranks(sample.ranks)]))
    counts: Floats | None = sample.counts
    tested: Candidate | None = candidate
    if inner := [each for each in groupings if each.settles(candidate.groups)]:
        codes = min(inner, key=lambda grouping: grouping.size).codes
        values, counts = values.groupby(codes).mean(), None
        firsts = np.unique(codes, return_index=True)[1]
        tested = Candidate.of(candidate.name, candidate.values.iloc[firsts])
    else:
        for grouping in groupings:
            values -= values.groupby(grouping.codes).transform("mean")
    if tested is None:
        return None
    matrix = values.to_numpy()
    return strongest_dependence([tested], matrix[:, :-1], [matrix[:, -1]], counts)


def _refuse_copies(duplicates: Ints) -> None:
    n_duplicates = len(duplicates) - int(duplicates.max()) - 1
    if n_duplicates >= _MOSTLY_COPIED * len(duplicates):
        raise ValueError(
            f"{n_duplicates:,} rows are duplicates, more than chance explains, and a model with "
            "random effects would count each as new evidence. Delete the copies or, if they are "
            "separate observations, give " + argument("cluster", "none") + "."
        )
