"""Predict a row with an unseen category as the average over the training categories."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.features.base import Encoder
from ordinalkit.features.kinds.category import OneHot

_MOST_COPIES = 32  # of one row


def unseen_notices(rows: pd.DataFrame, encoders: Iterable[Encoder]) -> list[str]:
    """Return one note on the rare and unseen categories of all columns, if there are any."""
    first_encoders: dict[str, Encoder] = {}
    for encoder in encoders:
        first_encoders.setdefault(encoder.column, encoder)
    unseen = {
        name: marks
        for name, encoder in first_encoders.items()
        if name in rows and (marks := encoder.unseen(rows[name].array)).any()
    }
    if not unseen:
        return []
    name = max(unseen, key=lambda name: unseen[name].sum())
    examples = listing(rows[name][unseen[name]].unique())
    subject = f"The column {name!r} has"
    if len(unseen) > 1:
        subject, examples = (
            f"The columns {listing(unseen)} have",
            f"{examples} in {name!r}, and others",
        )
    n_rows = np.any(list(unseen.values()), axis=0).sum()
    return [
        f"{subject} categories that are rare or unseen in training: {examples}. "
        f"They count as an average of the others, in {n_rows:,} of the rows."
    ]


def averaged_over_unseen(
    predict: Callable[[pd.DataFrame], Floats], rows: pd.DataFrame, encoders: Iterable[Encoder]
) -> Floats:
    """Return `predict`'s output, with each unseen category replaced in turn by the commonest ones.

    A tree would else take it for whichever category no split has named.
    """
    unseen = [
        (encoder, marks)
        for encoder in encoders
        if isinstance(encoder, OneHot)
        and encoder.shares
        and (marks := encoder.unseen(rows[encoder.column].array)).any()
    ]
    if not unseen:
        return predict(rows)
    n_unseen = np.maximum(np.sum([marks for _, marks in unseen], axis=0), 1)
    n_tried = np.floor(_MOST_COPIES ** (1 / n_unseen) + 1e-9).astype(np.intp)
    origin, weights, copies = np.arange(len(rows)), np.ones(len(rows)), rows
    for encoder, marks in unseen:
        shares = np.array(encoder.shares)
        commonest = np.argsort(-shares, kind="stable")
        n_copies = np.where(marks, np.minimum(n_tried, len(shares)), 1)[origin]
        repeated = np.repeat(np.arange(len(origin)), n_copies)
        tried = commonest[np.arange(len(repeated)) - (np.cumsum(n_copies) - n_copies)[repeated]]
        origin, copies = origin[repeated], copies.iloc[repeated].copy()
        own = copies[encoder.column].cat.set_categories(encoder.levels).cat.codes
        codes = np.where(marks[origin], tried, own)
        copies[encoder.column] = pd.Categorical.from_codes(codes, encoder.levels)
        weights = weights[repeated] * np.where(marks[origin], shares[tried], 1)
    starts = np.searchsorted(origin, np.arange(len(rows)))
    totals = np.add.reduceat(predict(copies) * weights[:, None], starts)
    return np.asarray(totals / np.add.reduceat(weights, starts)[:, None])
