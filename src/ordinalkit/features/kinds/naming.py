"""What a column's name suggests. That only ever breaks a tie that its values leave."""

from ordinalkit.features.base import words_in

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
NUMBERING_WORDS = {"#", "no", "nr", "num", "number", "index", "key", "code", "ref", "reference"}
NUMBERING_WORDS |= {"row", "rownames", "unnamed", "serial", "seq"}
_THINGS = {"respondent", "participant", "subject", "patient", "case", "record", "customer"}
_THINGS |= {"ticket", "order", "invoice", "account", "person", "user", "client", "student"}
_THINGS |= {"employee", "member", "household", "rater", "judge", "reviewer", "school", "product"}
_THINGS |= {"store", "phone", "telephone", "mobile", "zip"}
_MEASURES = {"year", "month", "week", "day", "hour", "minute", "time", "age", "dose", "rank"}
_MEASURES |= {"score", "size", "count", "wait", "position", "step", "date", "x"}


def is_named_as_an_id(name: str) -> bool:
    """Tell whether a column's name starts or ends with a word such as "id"."""
    words = words_in(name)
    return bool(_ID_WORDS & {*words[:1], *words[-1:]})


def is_named_as_a_thing(name: str) -> bool:
    """Tell whether the whole name is that of something numbered.

    >>> [is_named_as_a_thing(name) for name in ("Patient No", "row", "price index", "age_patient")]
    [True, True, False, False]
    """
    words = [word for word in words_in(name) if word != "name"]
    return bool(words) and all(word in _THINGS or word in NUMBERING_WORDS for word in words)


def is_named_as_a_numbering(name: str) -> bool:
    """Tell whether a name is that of a thing, or is such as "Sample No". An index may measure."""
    words = words_in(name)
    ends_so = bool(words) and words[-1] in NUMBERING_WORDS - {"index", "code"}
    return ends_so or is_named_as_a_thing(name)


def is_named_as_a_measure(name: str) -> bool:
    """Tell whether a name has a word such as "day" or "rank", whose values may well count up."""
    return bool(_MEASURES & {word.removesuffix("s") for word in words_in(name)})
