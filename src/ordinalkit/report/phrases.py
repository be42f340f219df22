"""Names and coefficients as a sentence or a paper's table has them."""

from collections.abc import Iterable

import pandas as pd


def in_words(names: Iterable[object], limit: int = 12) -> str:
    """Join the first few names with commas and "and", and count the rest.

    >>> in_words("abc"), in_words("abcd", 2)
    ('a, b and c', 'a, b and 2 more')
    """
    words = list(map(str, names))
    if len(words) > limit:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def decimals(value: float, digits: int = 2) -> str:
    """Spell a number, or a dash if it is unknown."""
    return "-" if pd.isna(value) else f"{value:z.{digits}f}"


def with_interval(row: pd.Series, digits: int = 2) -> str:
    """Spell a row of a table of estimates, as in "0.81 (0.80 to 0.82)"."""
    estimate, lower, upper = (decimals(row[key], digits) for key in ("estimate", "lower", "upper"))
    return estimate if pd.isna(row["lower"]) else f"{estimate} ({lower} to {upper})"
