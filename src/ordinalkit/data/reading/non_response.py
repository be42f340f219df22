"""Take a column's non-answers for missing values, and ask about numbers that may be codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.missing_codes import missing_value_codes
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.spelling import key, places


def omit_non_answers(column: Column, keeps: str, but: Sequence[Any]) -> list[str]:
    """Do `Table.omit_non_answers`, and return the notices."""
    found = column.non_answers()
    labels = [label for label, at in zip(found, places(found, but), strict=True) if at < 0]
    if not labels or column.count_answers(but=labels) < 2:
        return []
    n_before = column.omitted[column.codes].sum()
    used = {key(spelling) for spelling in column.spellings}
    column.omit(labels)
    if not (n_rows := column.omitted[column.codes].sum() - n_before):
        return []
    shown = listing(label for label in labels if key(label) in used)
    remedy = advice(f" To keep that as a level, use `{keeps}`." if keeps else "")
    return [f"Took {shown} in {column.name!r} for no answer, in {n_rows:,} of the rows." + remedy]


def evidence(omitted: list[str]) -> list[str]:
    """Say why some labels were taken for no answer."""
    by_words = non_answers(omitted)
    by_gap = [label for label in omitted if label not in by_words]
    reasons = (by_words, "by the wording"), (by_gap, "for a code off the scale")
    return [f"no answer, {reason}: {listing(labels)}" for labels, reason in reasons if labels]


def question_about_codes(column: Column, values: Floats) -> Question | None:
    """Return a question about numbers such as 99 that may mean no answer, if there are any."""
    labelled = column.value_labels  # a label says what its code means
    if not (codes := [c for c in missing_value_codes(values) if spelt(c) not in labelled]):
        return None
    others = values[~np.isin(values, codes) & ~np.isnan(values)]
    return Question(
        column.name,
        f"The column {column.name!r} has {listing(codes)} in {np.isin(values, codes).sum():,} of "
        f"the rows, apart from its other values, {others.min():g} to {others.max():g}.",
        (
            Answer("If that means no answer", {"missing": codes}),
            Answer("To keep the numbers as they are", {"missing": []}),
        ),
    )
