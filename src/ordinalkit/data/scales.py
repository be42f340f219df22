"""The order that labels have by their meaning, where all of them bear it out."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ordinalkit.data.vocabulary.bands import anchors, band_steps
from ordinalkit.data.vocabulary.language import (
    Language,
    Step,
    has_phrase,
    languages,
    pairs,
    plain,
    words,
)
from ordinalkit.data.vocabulary.templates import graded_words, says_neither, template_steps

MAX_LABELS = 50

_LONGEST_LABEL = 120
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_GRADE = re.compile(rf"(\D+) (\d+|{'|'.join(_ROMAN)})([a-c]?)")
_INITIAL = re.compile("[a-z]{1,2}")


class Reading(NamedTuple):
    """Each label's step, and the `evidence` for them. `is_numbered` if numbers give the steps."""

    steps: list[Step]
    evidence: str
    is_numbered: bool = False


def reading_of(labels: Sequence[str]) -> Reading | None:
    """Return the first scale, template or series of bands that every label fits."""
    return next(iter(_readings(tuple(labels))), None)


def usual_order(labels: Sequence[str]) -> list[str] | None:
    """Return the labels from lowest to highest, if their meaning gives them an order.

    >>> usual_order(["High", "Low", "Medium"]), usual_order(["65+", "under 18", "18-64"])
    (['Low', 'Medium', 'High'], ['under 18', '18-64', '65+'])
    >>> usual_order(["North", "South", "United"])
    """
    if (reading := reading_of(labels)) is None:
        return None
    return [label for _, label in sorted(zip(reading.steps, labels, strict=True))]


def likely_order(levels: Sequence[str]) -> list[str] | None:
    """Return the order of the labels' meaning, if it contradicts the declared one.

    A scale that runs from highest to lowest is no contradiction.

    >>> likely_order(["Quieter", "Louder", "Neither quieter nor louder"])
    ['Quieter', 'Neither quieter nor louder', 'Louder']
    >>> likely_order(["High", "Medium", "Low"])
    """
    if readings := _readings(tuple(levels)):
        agrees = any(_is_monotonic(reading.steps) for reading in readings)
        return None if agrees else usual_order(levels)
    midpoint = _midpoint(levels)
    if midpoint is None or midpoint not in (levels[0], levels[-1]):
        return None
    poles = [level for level in levels if level != midpoint]
    return [*poles[: len(poles) // 2], midpoint, *poles[len(poles) // 2 :]]


def contradicts_meaning(levels: Sequence[str]) -> bool:
    """Tell whether a declared order is neither the usual one of its labels, nor the reverse."""
    return likely_order(levels) is not None


def confirms_order(levels: Sequence[str]) -> bool:
    """Tell whether labels bear out the order of their codes, as those of regions don't.

    They do if over half of them have a place on one scale, and those places follow the codes.

    >>> confirms_order(["Poor, I would not return", "Fair", "Passable", "Good on the whole"])
    True
    >>> confirms_order(["North", "South", "Far East"])
    False
    """
    if len(levels) < 2 or contradicts_meaning(levels):
        return False
    if reading_of(levels) or _midpoint(levels):
        return True
    if len(levels) > MAX_LABELS:
        return False
    for partial in _partial_steps([plain(str(level)) for level in levels]):
        steps = [step for step in partial if step is not None]
        n_distinct = len({step for step, _ in steps})
        if 2 * len(steps) > len(levels) and 2 * n_distinct > len(steps) and _is_monotonic(steps):
            return True
    return False


def pair_order(labels: Sequence[str]) -> list[str] | None:
    """Return two labels with the lower first, if they are a known pair such as no and yes."""
    for lower, higher in labels, labels[::-1]:
        low, high = plain(lower), plain(higher)
        is_opposite = any((low, high) in language.opposites for language in languages())
        if is_negation(low, high) or is_opposite or (low, high) in pairs("ordered"):
            return [lower, higher]
    return usual_order(labels)


def is_negation(label: str, other: str) -> bool:
    """Tell whether one plain label denies another, as "non smoker" does "smoker"."""
    negations = words("templates", "negations")
    return other in label and any(each.replace("*", other) == label for each in negations)


def known_order(labels: Sequence[str]) -> list[str] | None:
    """Return the order of a known pair or scale."""
    return pair_order(labels) if len(labels) == 2 else usual_order(labels)


def natural_order(labels: Sequence[str]) -> list[str]:
    """Arrange labels by their meaning, or else alphabetically with their numbers by value.

    >>> natural_order(["site 10", "Site 2", "annex"]), natural_order(["10", "-1", "2.5"])
    (['annex', 'Site 2', 'site 10'], ['-1', '2.5', '10'])
    """
    return known_order(labels) or sorted(labels, key=by_value)


def by_value(label: str) -> tuple[list[Any], str]:
    """Return a key that sorts text in any letter case, and the numbers in it by their value."""
    parts = re.split(r"(^-?\d+(?:\.\d+)?$|\d+)", label.strip().casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], label


@lru_cache(maxsize=512)
def _readings(labels: tuple[str, ...]) -> list[Reading]:
    texts = [str(label) for label in labels]
    if not 2 <= len(texts) <= MAX_LABELS or max(map(len, texts)) > _LONGEST_LABEL:
        return []
    if all(text.lstrip("-").isdecimal() for text in texts):
        return []
    found = _all_readings([plain(text) for text in texts])
    return [reading for reading in found if len(set(reading.steps)) == len(texts)]


def _all_readings(labels: list[str]) -> Iterator[Reading]:
    if 2 * sum(any(map(str.isdigit, label)) for label in labels) >= len(labels):
        for language in languages():
            if steps := band_steps(labels, language):
                yield Reading(steps, "its labels are bands that follow on without overlap", True)
                return
        if steps := _anchor_steps(labels):
            yield Reading(steps, "its labels are the numbered points of a scale", True)
            return
    if steps := _grade_steps(labels):
        yield Reading(steps, "its labels are numbered grades")
    if len(labels) == 2 and all(map(_INITIAL.fullmatch, labels)):
        return  # "M" and "S" may be sizes, or married and single
    for language in languages():
        for name, scale in language.scales.items():
            if all(label in scale for label in labels):
                steps = [scale[label] for label in labels]
                if len({step for step, _ in steps}) > 1:
                    yield Reading(steps, f"its labels are all on a known scale of {name}")
    for language in languages():
        if steps := template_steps(labels, language):
            yield Reading(steps, "its labels are degrees of one word, or of two opposites")


def _anchor_steps(labels: list[str]) -> list[Step] | None:
    """Read numbered labels. If every one has words, they may be a numbered list of regions."""
    if (found := anchors(labels)) is None:
        return None
    texts = [text for _, text in sorted(found)]
    if not any(char.isalpha() for text in texts for char in text):
        return None
    if all(texts) and not confirms_order(texts):
        return None
    values = sorted(value for value, _ in found)
    if values[-1] - values[0] >= 2 * len(values):
        return None
    return [(value, 0) for value, _ in found]


def _grade_steps(labels: list[str]) -> list[Step] | None:
    found = [match for label in labels if (match := _GRADE.fullmatch(label))]
    nouns = {match[1] for match in found}
    if len(found) < len(labels) or len(nouns) > 1 or not nouns <= words("templates", "grades"):
        return None
    return [
        (int(grade) if grade.isdecimal() else _ROMAN.index(grade), ord(letter or " "))
        for _, grade, letter in (match.groups() for match in found)
    ]


def _is_monotonic(steps: Sequence[Step]) -> bool:
    """Tell whether steps only rise or only fall. Near synonyms may come in either order."""
    rises = any(later[0] > earlier[0] for earlier, later in pairwise(steps))
    falls = any(later[0] < earlier[0] for earlier, later in pairwise(steps))
    return not (rises and falls)


def _midpoint(levels: Sequence[str]) -> str | None:
    """Return the label "neither A nor B", if half of the others say A and half say B."""
    if len(levels) not in (3, 5, 7):
        return None
    texts = [plain(str(level)) for level in levels]
    for level, text in zip(levels, texts, strict=True):
        if any(says_neither(text, language) for language in languages()):
            others = [set(re.findall(r"\w+", other)) for other in texts if other != text]
            half = len(others) // 2
            sides = [[word in other for other in others] for word in re.findall(r"\w+", text)]
            first_half = [True] * half + [False] * half
            if first_half in sides and first_half[::-1] in sides:
                return level
    return None


def _partial_steps(labels: list[str]) -> Iterator[list[Step | None]]:
    """Yield, for each scale, the step of the longest of its phrases within each label."""
    numbers = [re.search(r"\d+", label.replace(",", "")) for label in labels]
    if len({re.sub(r"\d+", "", label) for label in labels}) > 1:  # unlike "Site 1", "Site 2"
        yield [(int(found[0]), 0) if found else None for found in numbers]
    for language in languages():
        for scale in language.scales.values():
            yield [_step_within(label, scale) for label in labels]
        degrees = [_degree(label, language) for label in labels]
        yield degrees
        middle = len(labels) // 2  # a bipolar scale's degrees fall, and then rise again
        if len(labels) > 3:
            yield [
                degree and (-1 - degree[0] if place < middle else degree[0], 0)
                for place, degree in enumerate(degrees)
            ]


def _step_within(label: str, scale: dict[str, Step]) -> Step | None:
    found = [phrase for phrase in scale if phrase in label]
    found = [phrase for phrase in found if phrase == label or not _INITIAL.fullmatch(phrase)]
    found = [phrase for phrase in found if has_phrase(label, phrase)]
    return scale[max(found, key=len)] if found else None


def _degree(label: str, language: Language) -> Step | None:
    graded = graded_words(label, language)
    graded.pop(label, None)
    return graded[min(graded, key=len)] if graded else None
