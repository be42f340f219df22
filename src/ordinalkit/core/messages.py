"""Phrases that error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listing(values: Iterable[object], limit: int = 12) -> str:
    """Quote the first few values, and count the rest."""
    items = [repr(v.item() if hasattr(v, "item") else v) for v in values]
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def did_you_mean(word: object, valid: Iterable[str]) -> str | None:
    """Return a sentence that offers the valid name nearest to `word`, if any is near."""
    names = {name.casefold(): name for name in valid}
    nearest = get_close_matches(str(word).casefold(), names, n=1)
    return f"Did you mean {names[nearest[0]]!r}?" if nearest else None


def suggestion(word: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to `word`, or else all of them."""
    names = list(dict.fromkeys(valid))
    return did_you_mean(word, names) or f"Choose from {listing(names, limit=30)}."


def in_backticks(name: str) -> str:
    """Spell a column's name as a formula or a condition takes it."""
    return name if name.isidentifier() else f"`{name}`"
