"""Tell whole numbers that label things, such as users or raters, from those that measure them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.table import Table
from ordinalkit.features.base import words_in
from ordinalkit.features.kinds.naming import NUMBERING_WORDS, is_named_as_a_thing, is_named_as_an_id

AS_A_NUMBER = Answer("If it is a quantity", {"kind": "number"})

#: The share of a column's values that differ, above which they are said not to repeat.
MOSTLY_DISTINCT = 0.9

_FEWEST_THINGS, _FEWEST_IN_A_RUN = 11, 31
_FEWEST_TESTED, _FEWEST_ROWS_EACH = 8, 3
_P_VALUE, _LEAST_ROUGHNESS = 1e-4, 0.6


def whole_numbers(values: Floats | None) -> Floats | None:
    """Return the values that are not blank, if there are any and all are whole."""
    if values is None or np.any(values[:100] % 1 > 0):
        return None
    filled = values[~np.isnan(values)]
    return filled if len(filled) and np.array_equal(filled, np.round(filled)) else None


def numbers_are_labels(table: Table, name: str) -> bool:
    """Tell whether a column's whole numbers repeat as codes do, and its name agrees."""
    is_an_id = is_named_as_an_id(name)
    if not (is_an_id or is_named_as_a_thing(name)):
        return False
    if (values := whole_numbers(table.columns[name].plain_values())) is None:
        return False
    codes, counts = np.unique(values, return_counts=True)
    if len(codes) > MOSTLY_DISTINCT * len(values):
        return False
    names_a_thing = not NUMBERING_WORDS.issuperset(words_in(name))  # "number" may be a count
    if is_an_id or (names_a_thing and _look_like_codes(codes, counts)):
        table.add_evidence(name, "its whole numbers repeat, and its name is that of a code")
        return True
    return False


def _look_like_codes(codes: Floats, counts: Ints) -> bool:
    """Tell whether numbers are a long run, or of equal frequency, or all far from zero."""
    if len(codes) < _FEWEST_THINGS:
        return False
    is_a_run = len(codes) >= max(_FEWEST_IN_A_RUN, 0.7 * (np.ptp(codes) + 1))
    have_one_width = codes[0] >= 100 and len(f"{codes[0]:.0f}") == len(f"{codes[-1]:.0f}")
    return bool(is_a_run or have_one_width or np.ptp(counts) <= 0.2 * counts.mean())


def ask_if_labels(table: Table, name: str, values: Floats, ranks: Ints, groups: Any = None) -> None:
    """Add a question if a numeric predictor behaves as labels, unless its kind is declared.

    `ranks` are the response's, with -1 for a blank. Rows that share one of the `groups`, such as
    a patient's visits, count once.
    """
    if table.declared_kind(name) is None and behaves_as_labels(values, ranks, groups):
        table.add_question(
            Question(
                name,
                f"The numbers in {name!r} behave as labels: the response differs as much between "
                "neighbouring values as between any two, so one slope would miss their effect.",
                (Answer("If they are codes", {"kind": "category"}), AS_A_NUMBER),
            )
        )


def behaves_as_labels(values: Floats, ranks: Ints, groups: Any = None) -> bool:
    """Tell whether whole numbers have an effect that no smooth curve describes.

    The values' mean ranks must fail the F test for lack of fit to a cubic. Their mean square
    successive difference (von Neumann, 1941), less its noise, must be near that of a random order.
    """
    known = ~np.isnan(values) & (ranks >= 0)
    if whole_numbers(values[known]) is None:
        return False
    rows = pd.DataFrame({"value": values, "rank": ranks})[known]
    if groups is not None:
        units = rows.assign(group=np.asarray(groups)[known])
        rows = units.groupby(["value", "group"], as_index=False, observed=True)["rank"].mean()
    by_value = rows.groupby("value")["rank"]
    counts, means = by_value.size().to_numpy(), by_value.mean().to_numpy()
    n_values, n_rows = len(counts), len(rows)
    if n_values < _FEWEST_TESTED or n_rows < _FEWEST_ROWS_EACH * n_values:
        return False
    within = np.sum((rows["rank"] - by_value.transform("mean")) ** 2) / (n_rows - n_values)
    places = np.linspace(-1, 1, n_values)
    curve = np.polyval(np.polyfit(places, means, 3, w=np.sqrt(counts)), places)
    lack_of_fit = counts @ (means - curve) ** 2 / (n_values - 4)
    if fdtrc(n_values - 4, n_rows - n_values, lack_of_fit / max(within, 1e-12)) > _P_VALUE:
        return False
    spread = counts @ (means - np.average(means, weights=counts)) ** 2 - (n_values - 1) * within
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    between_neighbours = np.sum(weights * np.diff(means) ** 2 - within) / (2 * weights.sum())
    return bool(between_neighbours > _LEAST_ROUGHNESS * spread / n_rows)
