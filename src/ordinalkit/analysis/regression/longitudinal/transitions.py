"""The rows of a first-order Markov transition model: each visit, given the one before it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.functions import place_of, spelt
from ordinalkit.analysis.regression.longitudinal.visits import Visits
from ordinalkit.core.arguments import argument, split_list
from ordinalkit.core.types import Array, Floats, Ints


class Links(NamedTuple):
    """How the rows of a long table follow one another.

    Attributes
    ----------
    earlier : int array
        The subject's latest earlier row that has a response, or −1.
    is_absorbed : bool array
        Whether that row has an absorbing level.
    """

    earlier: Ints
    is_absorbed: Array

    @classmethod
    def of(cls, visits: Visits, codes: Ints, levels: list[Any]) -> "Links":
        """Link the rows, whose responses are `codes` among `levels`, and refuse what can't be."""
        rows = visits.in_order()
        _refuse_repeats(visits, rows)
        places = np.arange(len(rows))
        latest = np.maximum.accumulate(np.where(codes[rows] >= 0, places, -1))
        before = np.append(-1, latest)[:-1]
        is_own = (before >= 0) & (visits.subjects[rows[before]] == visits.subjects[rows])
        earlier = np.full(len(codes), -1)
        earlier[rows[is_own]] = rows[before[is_own]]

        absorbing = [levels.index(level) for level in visits.columns.absorbing]
        is_absorbed = (earlier >= 0) & np.isin(codes[earlier], absorbing)
        leaves = np.flatnonzero(is_absorbed & (codes >= 0) & (codes != codes[earlier]))
        if len(leaves):
            row, count = leaves[0], len(np.unique(visits.subjects[leaves]))
            raise ValueError(
                f"No subject leaves the absorbing level {levels[codes[earlier[row]]]!r}, but "
                f"{visits.who(row)} has it at {visits.when(earlier[row])} and "
                f"{levels[codes[row]]!r} at {visits.when(row)}"
                + (f" ({count:,} subjects have such a change)" if count > 1 else "")
                + ". Correct the table, or take the level out of "
                + argument("absorbing")
                + "."
            )
        return cls(earlier, is_absorbed)

    def previous(self, codes: Ints, levels: list[Any], *, as_numbers: bool) -> Any:
        """Return each row's previous level: as a category or, for a measurement, a number."""
        found = np.where(self.earlier >= 0, codes[self.earlier], -1)
        if as_numbers:
            return np.array([*levels, np.nan], dtype=float)[found]
        return pd.Categorical.from_codes(found, list(map(spelt, levels)), ordered=True)

    def gaps(self, times: Floats) -> Floats:
        """Return the time since each row's previous level was seen."""
        return np.where(self.earlier >= 0, times - times[self.earlier], np.nan)


def places_of_levels(given: Any, levels: list[Any], response: str) -> list[int]:
    """Return the places of a level, of a list of them, or of text with commas between them."""
    labels = [spelt(level) for level in levels]
    if isinstance(given, str) and given not in labels:
        given = split_list(given)
    listed = list(given) if pd.api.types.is_list_like(given) else [given]
    return sorted({place_of(level, labels, f"The response {response!r}") for level in listed})


def _refuse_repeats(visits: Visits, rows: Ints) -> None:
    repeats = visits.repeats(rows)
    if len(repeats):
        more = f", and {len(repeats):,} rows repeat a visit in all" if len(repeats) > 1 else ""
        raise ValueError(
            f"A visit is repeated: {visits.who(repeats[0])} has more than one row at "
            f"{visits.when(repeats[0])}{more}. The visits of a subject must follow one another, so "
            "keep one row for each, or check "
            + argument("subject")
            + " and "
            + argument("time")
            + "."
        )
