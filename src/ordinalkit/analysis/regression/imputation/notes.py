"""What a summary says of the blanks: which were left out, which were imputed, and what to do."""

from ordinalkit.analysis.regression.formulas.syntax import LAGGED
from ordinalkit.analysis.regression.imputation.imputer import Imputer
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.messages import listing
from ordinalkit.inference.notes import describe_blanks

_MUCH_LOST = 0.1
_BY_TRANSITIONS = (
    "a transition model already allows for dropout that depends on the previous level and on the "
    "other terms"
)


def blanks_notes(sample: Sample, imputer: Imputer | None) -> list[str]:
    """Return the notes. Imputations that the table held have no `imputer`."""
    notes = [_left_out(sample, imputer)] if sample.n_dropped else []
    if sample.filled_responses is not None:
        notes.append(_imputed_responses(sample, imputer))
    elif imputer is not None and (reason := _why_not_imputed(sample)):
        notes.append(reason)
    return notes


def _left_out(sample: Sample, imputer: Imputer | None) -> str:
    rows = f"{sample.n_dropped:,} row{'' if sample.n_dropped == 1 else 's'}"
    counted = f"Left out {rows} with blanks: {describe_blanks(sample.blanks)}."
    if imputer is not None or sample.filled or sample.filled_responses is not None:
        return counted
    share = sample.n_dropped / (sample.n_dropped + len(sample.origin))
    if share <= _MUCH_LOST:
        return f"{counted} Nothing is filled in."
    sentences = [counted, f"That is {share:.0%} of the table, and the rest may differ from them."]
    if sample.blanks.keys() & set(sample.X).difference(LAGGED):
        sentences.append(
            "`impute` keeps the rows whose predictors are blank, by multiple imputation: try 20."
        )
    if sample.response in sample.blanks and _is_transition(sample):
        sentences.append(f"For the blank responses, {_BY_TRANSITIONS}.")
    elif sample.response in sample.blanks and _has_times(sample):
        sentences.append("`impute` fills the blank responses from the subjects' other visits.")
    elif sample.response in sample.blanks:
        sentences.append(
            "`impute` fills blank responses if `auxiliary` names other columns that predict them, "
            "such as earlier visits."
        )
    return " ".join(sentences)


def _imputed_responses(sample: Sample, imputer: Imputer | None) -> str:
    assert sample.filled_responses is not None
    count, cells = int(sample.filled_responses.sum()), sum(map(sum, sample.filled.values()))
    responses = f"{count:,} of the {len(sample.ranks):,} responses"
    predictors = f", and {cells:,} values of predictors" if cells else ""
    if imputer is None:
        return f"The table's imputations differ in {responses}{predictors}."
    sources = ["the formula's terms"]
    if imputer.history is not None:
        sources.append("the subject's other visits")
        responses += ", one for each planned visit that was missed"
    if imputer.auxiliary:
        sources.append(f"the auxiliary {listing(imputer.auxiliary)}")
    drawn_from = " and ".join(filter(None, [", ".join(sources[:-1]), sources[-1]]))
    if imputer.shift is None or not any(imputer.shift.sizes.values()):
        assumed = "That takes them to be missing at random, which a tipping point can probe."
    else:
        assumed = f"As a sensitivity analysis, their latent values are shifted by {imputer.shift}."
    return f"Imputed {responses}{predictors}. The responses are drawn from {drawn_from}. " + assumed


def _why_not_imputed(sample: Sample) -> str:
    if _is_transition(sample):
        return f"Missed visits are not imputed: {_BY_TRANSITIONS}."
    if sample.response not in sample.blanks:
        return ""
    note = (
        "The blank responses are not imputed. With no `auxiliary` columns they would be drawn from "
        "this same model, which adds noise and no information. Name columns that predict them, "
        "such as earlier visits."
    )
    if _has_times(sample):
        note += " The other rows of a subject serve only if `time` gives each a planned visit."
    return note


def _is_transition(sample: Sample) -> bool:
    return sample.visits is not None and sample.visits.first is not None


def _has_times(sample: Sample) -> bool:
    return sample.visits is not None and sample.visits.columns.time is not None
