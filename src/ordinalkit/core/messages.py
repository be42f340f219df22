"""Phrases that error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listing(values: Iterable[object], limit: int = 12) -> str:
    """Quote the first few values, and count the rest."""
    items = [repr(v.item() if hasattr(v, "item") else v) for v in values]
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def suggestion(word: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to `word`, or else all of them."""
    names = {name.casefold(): name for name in valid}
    nearest = get_close_matches(str(word).casefold(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from {listing(names.values(), limit=30)}."
