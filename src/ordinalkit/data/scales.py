"""The orders that labels have by their meaning: usual scales, bands of numbers, and known pairs."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ordinalkit.data.spelling import key, number

# Steps are parted by commas. Labels parted by a bar are so close that either may come first.
_SCALES = (
    "none,very low,low,medium|mid|middle|moderate,high,very high",
    "none|absent|normal,minimal,mild,moderate,severe,very severe,extreme|critical",
    "terrible|very bad|very poor,bad|poor,below average|fair|ok|average,above average|good,"
    "very good|great,excellent",
    "strongly disagree,disagree|somewhat disagree,neutral|neither agree nor disagree,"
    "somewhat agree|agree,strongly agree",
    "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
    "never,rarely|seldom,sometimes,often,usually,always",
    "small,medium,large",
    "---,--,-,0|+/-,+,++,+++,++++",
)
# Two labels of these are too little to tell the scale by.
_LONGER_SCALES = (
    "never|none of the time,almost never|hardly ever|very rarely,"
    "rarely|seldom|once in a while|a little of the time,occasionally|sometimes|some of the time,"
    "about half the time,fairly often|often|frequently,"
    "very often|very frequently|usually|most of the time,almost always,"
    "always|all the time|all of the time",
    "never,rarely|yearly|once a year,a few times a year|less than once a month,"
    "monthly|once a month,a few times a month,weekly|once a week,"
    "a few times a week|several times a week,daily|every day|once a day,several times a day",
    "not at all|none at all|none,very little,a little|a little bit|slightly,"
    "some|somewhat|moderately|a moderate amount,quite a bit|a lot|very,very much|a great deal,"
    "extremely",
    "xxs,xs,s,m,l,xl,xxl",
    "0,i,ii,iii,iv,v,vi,vii",
)
_PAIRS = (
    "no,yes n,y false,true control,case absent,present negative,positive fail,pass failed,passed "
    "failure,success alive,dead alive,died survived,died healthy,diseased healthy,sick healthy,ill "
    "benign,malignant normal,abnormal off,on worse,better rejected,accepted declined,approved "
    "without,with lower,higher nein,ja non,oui no,si no,sí"
)
#: The adverbs of a scale such as "Somewhat unlikely", from the weakest. None at all is the fifth.
_DEGREES = (
    "slightly|a little|a bit",
    "somewhat|tend to|rather",
    "moderately",
    "fairly|probably",
    "^$",
    "quite|mostly",
    "very|much|highly",
    "strongly|extremely|definitely",
    "completely|totally|at all",
)
_OTHER_WORDS_OF_DEGREE = (
    "not|no|less|more|most|least|few|many|too|pretty|better|worse|same|higher|lower|upper"
    "|primary|secondary|tertiary|school|college|degree|graduate|bachelor|master"
)
_NEUTRAL = re.compile(r"neither|neutral|undecided|the same|no change|^(average|medium|fair|ok)$")
_NEGATIVE = re.compile(r"\b(dis|un|in(?:eff|adeq|appr)|not\b|poor|bad|low|wors|diffic|oppos|negat)")
_BELOW = r"<=?|≤|under|below|less than|fewer than|up to"
_ABOVE = r">=?|≥|over|above|more than"
_BAND = re.compile(rf"(?:{_BELOW}|{_ABOVE}|[(\[])? ?[$€£]?-?\d.*")
_MARK_OF_A_BAND = re.compile(
    rf"{_BELOW}|{_ABOVE}|\d\w? ?(\+|to |or |=|:)|\d\w? ?- ?[$€£]?\d|^[(\[]"
)
_GRADED = re.compile(r"^(stage|grade|level|tier) (?=[ivx\d]+$)")


def usual_order(labels: Sequence[str]) -> list[str] | None:
    """Return the labels from lowest to highest, if their meaning gives them an order.

    >>> usual_order(["High", "Low", "Medium"]), usual_order(["65+", "under 18", "18-64"])
    (['Low', 'Medium', 'High'], ['under 18', '18-64', '65+'])
    >>> usual_order(["North", "South", "United"])
    """
    steps = _steps(labels)
    if steps is None:
        return None
    return [label for _, label in sorted(zip(steps, labels, strict=True))]


def contradicts_meaning(levels: Sequence[str]) -> bool:
    """Tell whether a declared order is neither the usual one of its labels, nor the reverse."""
    steps = _steps(levels)
    if steps is None:
        return False
    rises = any(later[0] > earlier[0] for earlier, later in pairwise(steps))
    falls = any(later[0] < earlier[0] for earlier, later in pairwise(steps))
    return rises and falls


def sounds_like_a_scale(labels: Sequence[str]) -> bool:
    """Tell whether labels speak of degrees or amounts, as those of regions or parties don't.

    >>> sounds_like_a_scale(["Not too happy", "Pretty happy", "Very happy"])
    True
    >>> sounds_like_a_scale(["North", "South", "Far East"])
    False
    """
    phrases = "|".join((*_SCALES[:-1], *_LONGER_SCALES[:-2], *_DEGREES)).replace(",", "|")
    of_degree = re.compile(rf"\d|\b(?:{phrases}|{_OTHER_WORDS_OF_DEGREE})\b")
    return 2 * sum(bool(of_degree.search(key(label))) for label in labels) >= len(labels)


def pair_order(labels: Sequence[str]) -> list[str] | None:
    """Return two labels with the lower first, if they are a known pair such as no and yes."""
    for lower, higher in labels, labels[::-1]:
        is_negation = re.fullmatch(rf"(no|not|non|un)[ -]?{re.escape(key(higher))}", key(lower))
        if is_negation or f"{key(lower)},{key(higher)}" in _PAIRS.split():
            return [lower, higher]
    return usual_order(labels)


def natural_order(labels: Sequence[str]) -> list[str]:
    """Arrange labels by their meaning, or else alphabetically with their numbers by value.

    >>> natural_order(["site 10", "Site 2", "annex"]), natural_order(["10", "-1", "2.5"])
    (['annex', 'Site 2', 'site 10'], ['-1', '2.5', '10'])
    """
    by_meaning = pair_order(labels) if len(labels) == 2 else usual_order(labels)
    return by_meaning or sorted(labels, key=by_value)


def by_value(label: str) -> tuple[list[Any], str]:
    """Return a key that sorts text in any letter case, and the numbers in it by their value."""
    parts = re.split(r"(^-?\d+(?:\.\d+)?$|\d+)", label.strip().casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], label


def _steps(labels: Sequence[str]) -> list[tuple[Any, int]] | None:
    """Return each label's step on its scale, and its usual place among those of that step."""
    if not 2 <= len(labels) <= 50:
        return None
    keys = [key(label) for label in labels]
    are_graded = all(map(_GRADED.match, keys))
    keys = [_GRADED.sub("", each) for each in keys]
    for scale in _SCALES + (_LONGER_SCALES if len(keys) > 2 else ()):
        place = {
            label: (step, within)
            for step, alike in enumerate(scale.split(","))
            for within, label in enumerate(alike.split("|"))
        }
        if all(each in place for each in keys):
            return [place[each] for each in keys]
    if all(map(_BAND.fullmatch, keys)) and (are_graded or any(map(_MARK_OF_A_BAND.search, keys))):
        steps: list[Any] = [_start_of_band(each) for each in keys]
    elif len(keys) > 2 and _differ_in_degree(keys):
        steps = [_strength(each) for each in keys]
    else:
        return None
    return [(step, 0) for step in steps] if len(set(steps)) == len(steps) else None


def _start_of_band(label: str) -> tuple[float, int]:
    """Return a band's first number, and whether the band lies below it, from it or above it."""
    digits, thousands = re.findall(r"(-?\d+(?:[.,]\d{3})*(?:\.\d+)?)(k\b)?", label)[0]
    read = number(digits)
    value = (read and (read.comma if read.point is None else read.point)) or 0.0
    side = -1 if re.match(_BELOW, label) else 1 if re.match(_ABOVE, label) else 0
    return value * (1000 if thousands else 1), side


def _differ_in_degree(keys: list[str]) -> bool:
    """Tell whether labels are one word, or two opposites, with adverbs and negations."""
    adverbs = re.compile(rf"\b(?:{'|'.join(_DEGREES)}|not)\b")
    sided = [each for each in keys if not _NEUTRAL.search(each)]
    words = {" ".join(adverbs.sub("", each).split()) for each in sided}
    n_positive = sum(not _NEGATIVE.search(word) for word in words)
    return len(words) <= 2 and n_positive <= 1 and not re.search(r"\d", "".join(keys))


def _strength(label: str) -> int:
    """Place a label such as "Somewhat unlikely" by its adverb and its sign."""
    if _NEUTRAL.search(label):
        return 0
    found = [re.search(rf"\b(?:{words})\b", label) for words in _DEGREES]
    degree = max((place for place, match in enumerate(found, start=1) if match), default=5)
    if label.startswith("not very"):
        degree = 4  # a weaker denial than a plain "not"
    return -degree if _NEGATIVE.search(label) else degree
