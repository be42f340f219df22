"""From a table's rows to the samples that are fitted: one, or one for each given imputation."""

from dataclasses import replace

import numpy as np

from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.imputation.by_visit import History
from ordinalkit.analysis.regression.imputation.imputer import Imputer
from ordinalkit.analysis.regression.imputation.pooled import aligned
from ordinalkit.analysis.regression.longitudinal.missed import MissedVisits
from ordinalkit.analysis.regression.longitudinal.transitions import Links
from ordinalkit.analysis.regression.longitudinal.visits import Visits
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.data.stacked_imputations import Stack

#: If a level ends the follow-up of this many subjects, and of all who have it, that is no chance.
_MANY_LAST_VISITS = 5


def observed_samples(
    rows: TableRows, terms: ModelTerms, stack: Stack | None, imputer: Imputer | None
) -> list[Sample]:
    """Return the rows that have a response, for each imputation of a stack or else just once."""
    if imputer is not None:
        return [imputer.started(rows.sample(_imputable(rows, terms)))]
    if stack is None:
        return [rows.sample()]
    samples = []
    for own in stack.wanted(rows.subset and rows.subset.rows):
        sample = rows.take(own).sample()
        visits = rows.visits and sample.visits and rows.visits.with_first_of(sample.visits, own)
        samples.append(replace(sample, origin=own[sample.origin], visits=visits))
    return aligned(samples)


def with_blank_responses(
    rows: TableRows, terms: ModelTerms, imputer: Imputer
) -> tuple[Sample, Imputer] | None:
    """Return the sample with its blank responses and missed visits, if they are to be imputed."""
    visits, to_impute = rows.visits, [*_imputable(rows, terms), str(rows.y.name)]
    missed = None
    if visits is not None and visits.columns.time is not None and not rows.lagged:
        missed = MissedVisits.of(visits, rows.codes >= 0)
        if missed is not None or visits.columns.absorbing:
            _check_absorbing(rows, visits, missed)
    if missed is None:
        if rows.lagged or not imputer.informs_responses:
            return None
        sample = rows.sample(to_impute)
    else:
        rows, shift = missed.added_to(rows), imputer.shift
        if shift is not None and shift.values is not None:
            shift = shift._replace(values=missed.filled(shift.values, rows.codes < 0))
        is_planned = np.isin(missed.visits.times, missed.planned) & missed.visits.is_known
        sample = rows.sample(to_impute, eligible=(rows.codes >= 0) | is_planned)
        imputer = replace(imputer, shift=shift, history=History.of(rows, missed.planned, sample))
    return (imputer.started(sample), imputer) if np.any(sample.ranks < 0) else None


def check_shift_is_used(sample: Sample, imputer: Imputer | None) -> None:
    """Refuse a delta that would change nothing."""
    if imputer is None or imputer.shift is None or sample.filled_responses is not None:
        return
    is_transition = sample.visits is not None and sample.visits.first is not None
    raise ValueError(
        argument("delta")
        + " shifts the imputed responses, and "
        + (
            "a transition model imputes none. Fit the visits without previous()."
            if is_transition
            else f"{sample.response!r} is blank in no row to analyse. Leave it out."
        )
    )


def _check_absorbing(rows: TableRows, visits: Visits, missed: MissedVisits | None) -> None:
    """Refuse a change after an absorbing level, and to impute past a level that ends follow-up."""
    codes, levels = rows.codes, rows.levels
    earlier = Links.of(visits, codes, levels).earlier
    if missed is None or rows.is_measured:
        return
    is_early = (codes >= 0) & visits.is_known & (visits.times < missed.planned[-1])
    is_common = np.bincount(codes[is_early], minlength=len(levels)) >= _MANY_LAST_VISITS
    is_common[codes[earlier[(earlier >= 0) & (codes >= 0)]]] = False
    ending = [levels[k] for k in np.flatnonzero(is_common)]
    if undeclared := [level for level in ending if level not in visits.columns.absorbing]:
        raise ValueError(
            f"No subject was seen again after the level {listing(undeclared)}, so later visits "
            "can't be imputed. If it is final, as death is, give "
            + argument("absorbing", [*visits.columns.absorbing, *undeclared])
            + "."
        )


def _imputable(rows: TableRows, terms: ModelTerms) -> set[str]:
    """Return the columns whose blanks are imputed: not those of groups, or of times."""
    groups = {name for term in terms.random for name in term.group}
    return rows.columns.keys() - groups - {rows.visits and rows.visits.columns.time}
