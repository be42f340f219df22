"""Item non-response among labels: those that say so, and those whose codes lie off the scale."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ordinalkit.data.missing_codes import runs
from ordinalkit.data.scales import confirms_order, is_negation, known_order, usual_order
from ordinalkit.data.vocabulary.bands import anchors
from ordinalkit.data.vocabulary.language import pairs, plain, words

#: The vocabulary's lists of non-answers. Where two languages share a phrase, the first counts.
_CLASSES = ("certain", "usual", "undecided", "abbreviations", "doubtful")
_LONGEST_LABEL = 120
#: What a codebook puts around a label: its code, as in ".d: " or "98 - ", and remarks in brackets.
_CODE = re.compile(r"^(?:\.[a-z]|-?\d+\)?)[ .:=-]+")
_REMARK = re.compile(r"[(\[][^)\]]*[)\]]")
_SYMBOL = re.compile(r"[A-Z][a-z]?|[A-Z]{2,4}")

_MOST_CODES = 4  # off a run that is not known for a scale
_FEWEST_ROWS = 20  # that show where a measurement's values end


def non_answers(labels: Iterable[Any], *, in_order: bool = False) -> list[Any]:
    """Return the labels, among those of one column, that mean no answer.

    If the labels are `in_order`, a "Not sure" between answers is their midpoint.

    >>> non_answers(["Yes", "No", "dont_know", "DK/NA", ".r: Refused", "Unknown primary"])
    ['dont_know', 'DK/NA', '.r: Refused']
    >>> non_answers(["Paid", "Declined"]), non_answers(["DE", "DK", "FR"])
    ([], [])
    """
    labels = list(labels)
    classes = [_class_of(str(label)) for label in labels]
    places = [place for place, own in enumerate(classes) if own is None]
    answers = [str(labels[place]) for place in places]
    off_scale = _off_numbered_scale(answers)

    def is_non_answer(place: int, label: str, own: str | None) -> bool:
        if own is None:
            return label in off_scale
        if own == "undecided" and in_order and places and places[0] < place < places[-1]:
            return False
        return not _is_a_level(label, own, answers)

    return [
        label
        for place, (label, own) in enumerate(zip(labels, classes, strict=True))
        if is_non_answer(place, str(label), own)
    ]


def _is_a_level(label: str, own_class: str, answers: list[str]) -> bool:
    """Tell whether the other labels give a possible non-answer another meaning."""
    text, others = plain(label), [plain(answer) for answer in answers]
    if any(is_negation(text, other) for other in others):
        return True
    if own_class == "certain":
        return False
    if own_class == "abbreviations":
        are_symbols = all(map(_SYMBOL.fullmatch, answers)) and any(len(each) > 1 for each in others)
        return len(answers) > 1 and are_symbols and known_order(answers) is None
    if len(answers) > 1 and usual_order([*answers, label]):
        return True
    if own_class == "undecided":
        return False
    noun = text.partition(" ")[2]  # "No response" beside "Partial response"
    if noun and any(other.rpartition(" ")[2] == noun for other in others):
        return True
    if not words("non_answers", "outcomes").isdisjoint(others):
        return True
    if own_class == "usual":
        return False
    is_pair = not pairs("ordered").isdisjoint([tuple(others), tuple(others[::-1])])
    return bool(answers) and not (is_pair or usual_order(answers))


@lru_cache(maxsize=8192)
def _class_of(label: str) -> str | None:
    """Return the vocabulary's list that has a label. One of several non-answers is certain."""
    if len(label) > _LONGEST_LABEL:
        return None
    text = plain(label).replace("n/a", "na")
    text = _CODE.sub("", _REMARK.sub("", text).strip() or text.strip("()[] ")).strip(" .:-")
    if own := _class_of_phrase(text):
        return own
    parts = [part.strip(" .") for part in _separator().split(text)]
    parts = [part for part in parts if part not in words("non_answers", "openings")]
    classes = [_class_of_phrase(part) for part in parts]
    if not any(classes):
        return None
    if all(classes):
        return "certain" if len(classes) > 1 else classes[0]
    # What follows may give the reason, as in "Not applicable: I have no car", or be an answer.
    answers = words("non_answers", "other") | words("templates", "midpoints")
    return "certain" if classes[0] == "certain" and answers.isdisjoint(parts) else None


def _class_of_phrase(text: str) -> str | None:
    return _phrases().get(text) or _phrases().get(_opening().sub("", text))


@cache
def _phrases() -> dict[str, str]:
    return {phrase: name for name in _CLASSES[::-1] for phrase in words("non_answers", name)}


@cache
def _opening() -> re.Pattern[str]:
    longest_first = sorted(words("non_answers", "openings"), key=len, reverse=True)
    return re.compile(rf"^(?:{'|'.join(map(re.escape, longest_first))})(?![a-z]) ?")


@cache
def _separator() -> re.Pattern[str]:
    conjunctions = map(re.escape, words("non_answers", "conjunctions"))
    return re.compile(rf"[/,;:、]| (?:-|{'|'.join(conjunctions)}) ")


def _off_numbered_scale(labels: list[str]) -> list[str]:
    """Find "9 - Never tried it" among labels that carry their own codes."""
    if len(labels) < 3 or not any(label[:1].isdigit() for label in labels):
        return []
    if (found := anchors([plain(label) for label in labels])) is None:
        return []
    texts = {float(code): text for code, text in found}
    points = [code for code in texts if 0 <= code <= 10]
    if len(points) == 2:  # only the ends of a scale have words
        texts = dict.fromkeys(np.arange(min(points), max(points)).tolist(), "") | texts
    off = labelled_off_scale(
        dict.fromkeys(texts, 1), {c: text for c, text in texts.items() if text}
    )
    on_scale = [f"{code:g} {text}".strip() for code, text in texts.items() if code not in off]
    if not (off and usual_order(on_scale)):
        return []
    return [label for label, (code, _) in zip(labels, found, strict=True) if code in off]


def labelled_off_scale(counts: Mapping[float, int], labels: Mapping[float, str]) -> list[float]:
    """Return the labelled codes that a gap parts from the run of the others.

    `counts` has the rows of every code, labelled or not, but for those known to be missing.

    >>> labelled_off_scale({1: 9, 2: 9, 3: 9, 9: 2}, {1: "Rojo", 2: "Azul", 3: "Gris", 9: "¿?"})
    [9.0]
    """
    codes = sorted(counts)
    labelled = [code for code in codes if code in labels]
    if len(codes) < 3 or not labelled:
        return []
    if 2 * len(labelled) > len(codes):
        return _off_categories(counts, labels)
    return _off_numbers(counts, labels)


def _off_categories(counts: Mapping[float, int], labels: Mapping[float, str]) -> list[float]:
    """Judge a column whose codes mostly have labels. A list of regions may skip codes, too."""
    codes = np.array(sorted(counts), dtype=float)
    steps, uses = np.unique(np.diff(codes), return_counts=True)
    step = steps[uses.argmax()]
    stretches = runs(codes, step)
    run = max(stretches, key=lambda stretch: (len(stretch), sum(map(counts.__getitem__, stretch))))
    off = [code for code in codes.tolist() if code not in run]
    if not off or len(run) < 2 or len(off) > len(run):
        return []

    def named(some: Iterable[float]) -> list[str]:
        return [labels.get(code, f"{code:g}") for code in some]

    if usual_order(named(codes.tolist())):
        return []
    gaps = {code: max(run[0] - code, code - run[-1]) / step for code in off}
    # One skipped code may be a short scale's missing midpoint.
    is_clear = min(gaps.values()) > 2 or max(off) < 0 or len(run) >= 2 * len(off) + 3
    if confirms_order(named(run.tolist())):
        far = [code for code in off if is_clear or gaps[code] > len(run)]
        return [code for code in far if code in labels]
    rows_near = sum(counts[code] for code in off if gaps[code] <= 3 * len(run))
    if not is_clear or len(off) > _MOST_CODES or 3 * rows_near > sum(counts.values()):
        return []
    return [code for code in off if code in labels and not _is_other(labels[code])]


def _is_other(label: str) -> bool:
    """Tell whether a label is the last category of a list, which is an answer whatever its code."""
    text = re.sub(r"\W+", " ", _REMARK.sub("", plain(label))).strip()
    return any(f"{text} ".startswith(f"{word} ") for word in words("non_answers", "other"))


def _off_numbers(counts: Mapping[float, int], labels: Mapping[float, str]) -> list[float]:
    """Judge the labelled codes beyond either end of a column of numbers."""
    codes = sorted(counts)
    values = np.array([code for code in codes if code not in labels], dtype=float)
    if len(values) < 2 or (len(values) > 11 and sum(counts.values()) < _FEWEST_ROWS):
        return []
    below = [code for code in codes if code < values[0]][::-1]
    above = [code for code in codes if code > values[-1]]
    is_anchored = bool(below and above) and not np.any(np.mod(codes, 1)) and np.ptp(values) < 10
    found = []
    for outside, inside in (below, values[::-1]), (above, values):
        edge, widest = inside[-1], 2 * np.abs(np.diff(inside[-10:])).max()
        if is_anchored:  # nobody may have chosen the points next to an end's label
            widest = max(widest, 10 - np.ptp(values) if 0 <= outside[0] <= 10 else 0)
        for place, code in enumerate(outside):
            if abs(code - edge) > widest and not _states_its_value(code, labels[code]):
                found += [c for c in outside[place:] if not _states_its_value(c, labels[c])]
                break
            edge, widest = code, 1 if is_anchored else widest
    return sorted(found)


def _states_its_value(code: float, label: str) -> bool:
    """Tell whether a label is an amount, as "89 or older" and a 0 for "None" are."""
    text = _CODE.sub(lambda start: start[0] if start[0].strip().isdigit() else "", plain(label))
    if code == 0:
        return text in words("bands", "zero") or text.startswith(tuple(words("bands", "below")))
    numbers = re.findall(r"\d+", re.sub(r"(?<=\d)[,.](?=\d{3})", "", text))
    return any(abs(int(each) - code) <= 1 for each in numbers)
