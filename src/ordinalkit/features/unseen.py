"""Predict a row with an unseen category as the average over the training categories."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import Encoder
from ordinalkit.features.kinds.category import UNSEEN_CODE, OneHot, codes_among
from ordinalkit.solvers.graph.copies import Copies

_MOST_COPIES = 32  # of one row


def unseen_notices(
    rows: pd.DataFrame | Mapping[str, pd.Series], encoders: Iterable[Encoder]
) -> list[str]:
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
    found = [
        each for each in stand_in_encoders(encoders) if each.unseen(rows[each.column].array).any()
    ]
    if not found:
        return predict(rows)
    codes = np.column_stack([codes_among(rows[each.column].array, each.levels) for each in found])
    level_codes = [np.arange(len(each.levels)) for each in found]
    shares = [each.shares for each in found]
    copies = copies_for_unseen(codes, codes == UNSEEN_CODE, level_codes, shares)
    copied = rows.iloc[copies.origin].copy()
    for encoder, own in zip(found, copies.codes.T, strict=True):
        copied[encoder.column] = pd.Categorical.from_codes(own, encoder.levels)
    return copies.mean(predict(copied))


def stand_in_encoders(encoders: Iterable[Encoder]) -> list[OneHot]:
    """Return the encoders whose unseen categories are replaced by their levels."""
    return [each for each in encoders if isinstance(each, OneHot) and each.shares]


def copies_for_unseen(
    codes: Ints, marks: Array, level_codes: list[Ints], shares: list[list[float] | None]
) -> Copies:
    """Replace the marked codes by those of each column's commonest levels."""
    candidates = np.zeros((len(shares), _MOST_COPIES), np.intp)
    weights = np.zeros(candidates.shape)
    for place, (own_codes, own_shares) in enumerate(zip(level_codes, shares, strict=True)):
        if own_shares:
            commonest = np.argsort(np.negative(own_shares), kind="stable")[:_MOST_COPIES]
            candidates[place, : len(commonest)] = own_codes[commonest]
            weights[place, : len(commonest)] = np.take(own_shares, commonest)
    return Copies.of(codes, marks, candidates, weights, _MOST_COPIES)
