"""Read the column that says when each visit was: numbers, dates, or the names of visits."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.orders import feature_order, has_order
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.table import Table
from ordinalkit.data.reading.times import as_days
from ordinalkit.data.scales import natural_order
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.schema_inference import infer_schema

TimeKind = Literal["number", "date", "duration", "visit"]

_NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>(?:(?<=\s)-)?\d+(?:\.\d+)?)(?P<after>\D*)")
_BASELINE = re.compile(r"base ?line|bl|randomi[sz]ation|pre(-? ?(treatment|test))?", re.IGNORECASE)
_DAYS_IN = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.4375, "year": 365.25}


class Times(NamedTuple):
    """Each row's time as a number, or NaN. Named visits also have each name's time, in order."""

    values: Floats
    kind: TimeKind
    names: dict[str, float]


def read_times(table: Table, name: str, subjects: Ints) -> Times:
    """Read the times, and leave the column as a formula should see it.

    Dates become days since the subject's first. The names of visits become an ordered category.
    """
    declared = table.declared_kind(name)
    for kind in "duration", "date":
        if declared == kind or (declared is None and KINDS[kind].claims(table, name)):
            return _in_days(table, name, kind, subjects)
    column = table.columns[name]
    if declared == "number" or (declared is None and column.is_numeric() and not column.declared):
        return Times(table.provisional_numbers(name), "number", {})
    return _named_visits(table, name)


def days_since_first(days: Floats, subjects: Ints) -> Floats:
    """Return the days since each subject's earliest."""
    return np.asarray(days - pd.Series(days).groupby(subjects).transform("min").to_numpy())


def _in_days(table: Table, name: str, kind: TimeKind, subjects: Ints) -> Times:
    schema, frame = infer_schema(table, [name], kinds={name: kind}, ask=False)
    if reason := schema[name].left_out:
        raise ValueError(f"The times in {name!r} can't be read: {reason}.")
    days = as_days(frame[name].array)
    if kind == "date":
        days = days_since_first(days, subjects)
    since = " since each subject's first visit" if kind == "date" else ""
    table.notices.append(f"Read {name!r} as days{since}.")
    table.derive(name, pd.Series(days), [])
    return Times(days, kind, {})


def _named_visits(table: Table, name: str) -> Times:
    column = table.columns[name]
    if table.declaration(name).levels:
        values = table.by_declared_levels(name)
    else:
        values = table.categories(name)
        labels = _in_order(table, name, values.categories.tolist())
        values = values.set_categories(labels, ordered=True)
        if not column.is_coded:
            table.derive(name, pd.Series(values), [])
    labels = values.categories.tolist()
    numbers = _numbers_in(labels)
    if numbers is None or np.any(np.diff(numbers) <= 0):
        numbers = [float(place) for place in range(len(labels))]
    times = np.array([*numbers, np.nan])[values.codes]
    return Times(times, "visit", dict(zip(labels, numbers, strict=True)))


def _in_order(table: Table, name: str, labels: list[str]) -> list[str]:
    """Return the visits from first to last, or add a question if the labels don't say."""
    column = table.columns[name]
    if (column.own_order() or column.is_coded) and (declared := column.scale(labels)):
        return list(declared)
    if (numbers := _numbers_in(labels)) is not None:
        return [labels[place] for place in np.argsort(numbers)]
    if len(labels) == 2 and sum(map(_is_baseline, labels)) == 1:
        return sorted(labels, key=_is_baseline, reverse=True)
    if has_order(table, name):
        return feature_order(table, name, labels)
    labels = sorted(natural_order(labels), key=_is_baseline, reverse=True)
    text = (
        f"{name!r} is given as " + argument("time") + f", and the order of {listing(labels)} "
        "is unknown."
    )
    answer = Answer("Arrange them from first to last", {"levels": labels})
    table.add_question(Question(name, text, (answer,)))
    return labels


def _is_baseline(label: str) -> bool:
    return _BASELINE.fullmatch(label.strip()) is not None


def _numbers_in(labels: list[str]) -> list[float] | None:
    """Return the times that labels spell, if all do. Those in different units come in days.

    >>> _numbers_in(["Baseline", "Week 12", "Week 2"]), _numbers_in(["Day 3", "2 weeks"])
    ([0.0, 12.0, 2.0], [3.0, 14.0])
    """
    numbers, units = {}, {}
    for label in labels:
        if found := _NUMBERED.fullmatch(label):
            numbers[label] = float(found["number"])
            words = re.findall(r"[^\W_]+", f"{found['before']} {found['after']}".lower())
            units[label] = " ".join(word.removesuffix("s") for word in words)
        elif not _is_baseline(label):
            return None
    if len(set(units.values())) > 1:
        if not set(units.values()) <= _DAYS_IN.keys():
            return None
        numbers = {label: number * _DAYS_IN[units[label]] for label, number in numbers.items()}
    times = [numbers.get(label, 0.0) for label in labels]
    return times if len(set(times)) == len(times) else None
