"""What a survey's answers mean: the usual scales, and the ways of giving no answer."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ordinalkit.data.spelling import key

# These only arrange the line that an error offers, and the two labels of a binary target.
_SCALES = (
    "none,very low,low,medium,mid,moderate,high,very high",
    "none,absent,normal,minimal,mild,moderate,severe,very severe,extreme,critical",
    "very bad,very poor,bad,poor,fair,ok,average,good,very good,great,excellent",
    "strongly disagree,disagree,somewhat disagree,neutral,neither agree nor disagree,"
    "somewhat agree,agree,strongly agree",
    "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
    "never,rarely,seldom,sometimes,often,usually,always",
    "small,medium,large",
    "---,--,-,0,+/-,+,++,+++,++++",
)
_MORE_SCALES = (
    "never,none of the time,almost never,hardly ever,very rarely,rarely,seldom,once in a while,"
    "a little of the time,occasionally,sometimes,some of the time,about half the time,fairly often,"
    "often,frequently,very often,very frequently,usually,most of the time,almost always,always,"
    "all the time,all of the time",
    "never,rarely,yearly,once a year,a few times a year,less than once a month,monthly,"
    "once a month,a few times a month,weekly,once a week,a few times a week,several times a week,"
    "daily,every day,once a day,several times a day",
    "not at all,none at all,none,very little,a little,a little bit,slightly,some,somewhat,"
    "moderately,a moderate amount,quite a bit,a lot,very,very much,a great deal,extremely",
    "terrible,very poor,poor,below average,fair,average,above average,good,very good,excellent",
)
_DEGREES = "slightly|a little|a bit,somewhat|tend to|rather,moderately,fairly|probably,^$,quite|"
_DEGREES += "mostly,very|much|highly,strongly|extremely|definitely,completely|totally|at all"
_NEUTRAL = re.compile(r"neither|neutral|undecided|the same|no change|^(average|medium|fair|ok)$")
_NEGATIVE = re.compile(r"\b(dis|un|in(?:eff|adeq|appr)|not\b|poor|bad|low|wors|diffic|oppos|negat)")
_NO_ANSWER = re.compile(
    r"\b(?:(?:don'?t|do not|can'?t|cannot|prefer not to|rather not) (?:know|say|answer|choose)"
    r"|no (?:answer|opinion|response)|not (?:applicable|answered|asked|stated|sure)|does not apply"
    r"|refus(?:ed|al)|declined|unsure|unknown|inapplicable|^(?:dk|n/a|missing)$"
    r"|weiss nicht|keine angabe|ne sai[st] pas|no sabe|no contesta)\b"
)


def non_answers(labels: Iterable[Any]) -> list[Any]:
    """Return the labels such as "Don't know", which have no place on a scale."""
    return [label for label in labels if _NO_ANSWER.search(key(label))]


def stray_codes(levels: list[int]) -> list[int]:
    """Return the numbers such as 99 and -1 that stand apart from a scale's run of levels.

    >>> stray_codes([-9, 1, 2, 3, 98, 99]), stray_codes([1, 2, 5, 10])
    ([-9, 98, 99], [])
    """
    runs = np.split(np.array(levels), np.flatnonzero(np.diff(levels) > 1) + 1)
    scale = max(runs, key=lambda run: (run[0] <= 1 <= run[-1], len(run)))
    strays = [level for level in levels if level not in scale]
    usual = all(re.fullmatch(r"-\d+|[6-9]+", str(code)) for code in strays)
    return strays if usual and len(scale) > 1 and len(strays) < 5 else []


def usual_order(labels: list[str]) -> list[str] | None:
    """Return the labels from lowest to highest, if they belong to a well-known scale."""
    for scale in (line.split(",") for line in _SCALES + _MORE_SCALES * (len(labels) > 2)):
        if all(key(label) in scale for label in labels):
            return sorted(labels, key=lambda label: scale.index(key(label)))
    distinct = 2 < len(labels) == len(set(map(_strength, labels)))
    return sorted(labels, key=_strength) if distinct and not re.search(r"\d", str(labels)) else None


def likely_order(labels: list[str]) -> list[str]:
    """Arrange labels by a well-known scale, else by the numbers in them, else by the alphabet."""

    def first_number(label: str) -> tuple[float, str]:
        found = re.search(r"\d+(\.\d+)?", label)
        return float(found[0]) if found else float("inf"), key(label)

    return usual_order(labels) or sorted(labels, key=first_number)


def _strength(label: str) -> int:
    """Place a label such as "Somewhat unlikely" by its adverb and its sign."""
    found = [re.search(rf"\b(?:{words})\b", key(label)) for words in _DEGREES.split(",")]
    degree = max((i for i, match in enumerate(found, start=1) if match), default=5)
    return 0 if _NEUTRAL.search(key(label)) else -degree if _NEGATIVE.search(key(label)) else degree
