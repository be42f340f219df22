"""Item non-response: labels such as "Don't know", and missing-value codes such as 99."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.spelling import key

_UNDECIDED = r"unsure|not sure|no opinion"
_DENIED = r"refused|declined"
_NO_ANSWER = re.compile(
    r"(?:i |i'd |i would )?(?:don'?t|do not|did not|didn'?t|can'?t|cannot|prefer not|rather not"
    r"|refused?|declined?)(?: (?:want|wish))?(?: to)? (?:know|say|answer|choose|remember|recall"
    r"|disclose|respond|state|tell)"
    r"|no (?:answer|response|reply)|non ?response|not (?:applicable|answered|asked|stated|known"
    r"|reported|recorded|ascertained|in universe)|does not apply|inapplicable|unanswered"
    r"|refusal|unknown|(?:valid|legitimate) skip|skipped(?: on web)?|(?:system |user )?missing"
    r"|weiss nicht|keine angabe|ne sai[st] pas|no sabe|no contesta"
    rf"|dk|na|iap|dkna|{_UNDECIDED}|{_DENIED}"
)
#: What a codebook puts around a label: its code, as in ".d: " or "(98) ", and a remark.
_AROUND = re.compile(r"^(?:\.[a-z]|[(\[]?-?\d+[)\]]?)[ .:=-]+|\s*[(\[][^)\]]*[)\]]$")
_OUTCOMES = re.compile(r"approved|accepted|granted|agreed|improved|increased|stable|unchanged")
_ABBREVIATION = re.compile(r"(?!YES|LOW|HIGH|TRUE|GOOD)[A-Z]{2,4}")

_CODE = re.compile(r"9+[6-9]|66+|77+|88+|99+\.9+")
_FEWEST_ROWS = 20  # in which a single digit can be told from the tail of a count
_MOST_STEPS = 11  # of a rating scale


def non_answers(labels: Iterable[Any], *, in_order: bool = False) -> list[Any]:
    """Return the labels, among those of one column, that mean no answer.

    If the labels are `in_order`, a "Not sure" between answers is their midpoint.

    >>> non_answers(["Yes", "No", "dont_know", "DK/NA", ".r: Refused", "Unknown primary"])
    ['dont_know', 'DK/NA', '.r: Refused']
    >>> non_answers(["Approved", "Declined"]), non_answers(["DE", "DK", "FR"])
    ([], [])
    """
    labels = list(labels)
    found = [label for label in labels if _means_no_answer(label)]
    if not found:
        return []
    answers = [label for label in labels if label not in found]
    if len(answers) > 1 and all(_ABBREVIATION.fullmatch(str(label)) for label in answers):
        found = [label for label in found if not _ABBREVIATION.fullmatch(str(label))]
    if any(_OUTCOMES.fullmatch(key(label)) for label in answers):
        found = [label for label in found if not re.fullmatch(_DENIED, key(label))]
    if in_order and answers:
        between = labels[labels.index(answers[0]) : labels.index(answers[-1])]
        midpoints = [label for label in between if re.fullmatch(_UNDECIDED, key(label))]
        found = [label for label in found if label not in midpoints]
    return found


def _means_no_answer(label: Any) -> bool:
    if len(str(label)) > 80:
        return False
    text = _AROUND.sub("", key(label).replace("_", " ").replace("n/a", "na"))
    parts = re.split(r" ?[/,;] ?| or | - ", text)
    return all(_NO_ANSWER.fullmatch(part.strip()) for part in parts)


def missing_value_codes(values: Floats) -> list[Any]:
    """Return the numbers, such as 99 and -9, that stand apart from a column's others as codes do.

    >>> answers = np.repeat([1, 2, 3, 4, 5], 10)
    >>> missing_value_codes(np.append(answers, [-9, 98, 99]))
    [-9, 98, 99]
    >>> missing_value_codes(np.append(answers, [6, 7, 8, 9]))
    []
    """
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    if not any(_looks_like_a_code(end) for end in ends):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    n_low = _count_codes(distinct[distinct < 0])
    n_high = _count_codes(distinct[distinct > 0][::-1])
    # Codes at one end would hide those at the other, so each is judged without them.
    below = _apart(-distinct[::-1][n_high:], counts[::-1][n_high:], n_low, negative=True)
    above = _apart(distinct[len(below) :], counts[len(below) :], n_high, negative=False)
    codes = [*sorted(-below), *above]
    return [int(code) if code.is_integer() else float(code) for code in codes]


def _looks_like_a_code(value: float) -> bool:
    return value in (7, 8, 9, *range(-9, 0)) or bool(_CODE.fullmatch(f"{abs(value):.15g}"))


def _count_codes(outermost_first: Floats) -> int:
    """Count the values at one end that look like codes."""
    alike = [_looks_like_a_code(value) for value in outermost_first[:9]]
    return [*alike, False].index(False)


def _apart(distinct: Floats, counts: Ints, most: int, *, negative: bool) -> Floats:
    """Return the longest run, of at `most` so many of the highest values, that stands apart.

    For the `negative` codes, the values come with their signs changed.
    """
    for size in range(min(most, len(distinct) - 2), 0, -1):
        rest, codes = distinct[:-size], distinct[-size:]
        judge = _apart_from_a_scale if codes[-1] < 10 else _apart_from_a_measurement
        if judge(rest, counts[:-size], codes, int(counts[-size:].sum()), negative):
            return codes
    return distinct[:0]


def _apart_from_a_scale(
    rest: Floats, counts: Ints, codes: Floats, n_coded: int, negative: bool
) -> bool:
    """Judge single digits, which are codes only beyond a gap that the other values don't leave."""
    answers = -rest[::-1] if negative else rest
    is_scale = answers[0] in (0, 1) and len(answers) <= _MOST_STEPS and all(np.diff(answers) == 1)
    gap = codes[0] - rest[-1]
    if gap < 2 or counts.sum() < _FEWEST_ROWS:
        return False
    if negative:
        if codes[-1] >= 7:
            return bool(answers[0] >= 0 and (is_scale or n_coded > 2))
        return bool(is_scale and len(answers) > max(len(codes), 2))  # unlike -2, -1, 1, 2
    if not is_scale or (9 not in codes and gap < 3) or codes[-1] == 7:
        return False
    # A count thins out towards its top, and a row or two may well lie beyond. A rating ends.
    ends_sharply = counts[-1] >= max(10, counts.sum() / 20) and gap > 2
    chance = (len(codes) / (codes[-1] - rest[-1])) ** n_coded  # that a tail would skip the gap
    return bool(ends_sharply or chance < 0.02)


def _apart_from_a_measurement(
    rest: Floats, counts: Ints, codes: Floats, n_coded: int, negative: bool
) -> bool:
    """Judge codes such as 99, by the gap before them and by the rows that share them."""
    gap, spread = codes[0] - rest[-1], rest[-1] - rest[0]
    if gap <= 2 * np.diff(rest[-10:]).max():
        return False
    if negative and rest[-1] <= 0:  # nothing else is below 0
        return True
    if n_coded > 2:
        return bool(gap > spread / 4)
    # Chance alone may put a row or two of a long tail on 77, but hardly on 99 and far out.
    return bool(gap > max(2 * spread, codes[0] / 2) and f"{codes[-1]:.15g}".startswith("9"))
