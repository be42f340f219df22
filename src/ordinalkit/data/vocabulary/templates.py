"""Labels that grade one word ("Not at all X", "Very X"), or two opposite words."""

from collections.abc import Sequence

from ordinalkit.data.vocabulary.language import Language, Step, has_phrase


def graded_words(label: str, language: Language) -> dict[str, Step]:
    """Return each word that a plain label may grade, and the step that it then has."""
    return {
        label[len(before) : len(label) - len(after)]: step
        for before, after, step in language.degrees
        if label.startswith(before) and label.endswith(after) and len(label) > len(before + after)
    }


def template_steps(labels: Sequence[str], language: Language) -> list[Step] | None:
    """Return the steps of three or more plain labels, if all fit the language's template."""
    if len(labels) < 3 or not language.degrees:
        return None
    readings = [graded_words(label, language) for label in labels]
    if shared := set(readings[0]).intersection(*readings[1:]):
        word = min(sorted(shared), key=len)
        return [reading[word] for reading in readings]
    are_neutral = [is_midpoint(label, language) for label in labels]
    sided = [own for own, is_neutral in zip(readings, are_neutral, strict=True) if not is_neutral]
    if sum(are_neutral) > 1 or (poles := _poles(sided, language)) is None:
        return None
    return [
        (0, 0) if is_neutral else _signed(reading, *poles)
        for reading, is_neutral in zip(readings, are_neutral, strict=True)
    ]


def is_midpoint(label: str, language: Language) -> bool:
    """Tell whether a plain label is the middle of a bipolar scale, as "neither X nor Y" is."""
    return label in language.words("templates", "midpoints") or says_neither(label, language)


def says_neither(label: str, language: Language) -> bool:
    """Tell whether a plain label denies both poles."""
    return any(has_phrase(label, word) for word in language.words("templates", "neither"))


def _poles(readings: list[dict[str, Step]], language: Language) -> tuple[str, str] | None:
    """Return the two opposites, if every label grades one of them."""
    candidates = sorted({word for reading in readings for word in reading}, key=len)
    negations = language.words("templates", "negations")
    negated = [(each.replace("*", word), word) for word in candidates for each in negations]
    for lower, higher in [*sorted(language.opposites), *negated]:
        if all(lower in reading or higher in reading for reading in readings):
            return lower, higher
    return None


def _signed(reading: dict[str, Step], lower: str, higher: str) -> Step:
    if lower in reading:
        step, within = reading[lower]
        return -1 - step, -within
    step, within = reading[higher]
    return 1 + step, within
