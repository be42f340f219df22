"""Choose the columns that a model can learn from."""

import re

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.bookkeeping import bookkeeping
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import number

USUAL_CATEGORIES = 100
MAX_CATEGORIES = 2_000

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "identifier"}
_NUMBERING_WORDS = {"#", "no", "nr", "num", "number", "index", "key", "code", "row", "unnamed"}
_PERSON_WORDS = {"respondent", "participant", "subject", "patient", "case", "record", "customer"}
_GROUP_WORDS = {"resp", "subj", "person", "student", "lecturer", "teacher", "judge", "rater"}
_GROUP_WORDS |= {"user", "household", "school", "clinic", "hospital", "site", "cluster", "centre"}
_DATE_WORDS = {"date", "dob", "timestamp", "datetime", "datum", "fecha"}


def read_features(
    table: Table, names: list[str], categorical: list[str], wanted: list[str], *, grouped: bool
) -> tuple[dict[str, Floats | pd.Categorical], dict[str, str]]:
    """Return the usable columns among `names`, and the reason for leaving out each other one.

    Those that are `wanted` or `categorical` are kept, whatever they look like.
    """
    kept, left_out = {}, {}
    insisted = {*wanted, *categorical}
    platforms = bookkeeping(table.columns)
    for name in names:
        column, words = table.columns[name], _words(name)
        named_id = name not in insisted and bool(_IDENTIFIER_WORDS & {*words[:1], *words[-1:]})
        if column.is_empty():
            left_out[name] = "empty"
        elif name in platforms and name not in insisted:
            left_out[name] = f"{platforms[name]}'s bookkeeping"
        elif named_id and len(column.counts) > min(10, len(table.rows) / 5):
            left_out[name] = "an identifier"
            if not grouped and 2 * len(column.counts) <= len(table.rows) - column.counts.max():
                table.notices.append(f"{name!r} repeats over rows. " + _keep_together(name))
        elif name not in insisted and column.is_dates():
            left_out[name] = "dates or times"
        else:
            said = len(table.notices)
            values = table.values(name, categorical=named_id or name in categorical)
            is_text = isinstance(values, pd.Categorical)
            judge = _fault_of_text if is_text else _fault_of_numbers
            if name not in insisted and (fault := judge(values, words)):
                left_out[name] = fault
                del table.notices[said:]
                continue
            if isinstance(values, pd.Categorical) and len(values.categories) > MAX_CATEGORIES:
                raise ValueError(
                    f"The column {name!r} has {len(values.categories):,} categories, and the limit "
                    f"is {MAX_CATEGORIES:,}. Group them, or leave the column out."
                )
            if name in wanted and name not in categorical and column.is_dates():
                table.notices.append(
                    f"Read the dates or times in {name!r} as categories, with no order. For a "
                    "trend, turn them into numbers, such as days."
                )
            if not is_text and (doubt := _doubt(values, column, name in insisted, grouped)):
                table.notices.append(f"Read {name!r} as numbers. " + doubt)
            kept[name] = _as_in_text(values) if table.is_typed_file else values
        column.forget()
    return kept, left_out


def _as_in_text(values: Floats | pd.Categorical) -> Floats | pd.Categorical:
    """Arrange unordered labels as they appear, so that a tree's draws don't depend on a format."""
    if not isinstance(values, pd.Categorical) or values.ordered:
        return values
    numbered = all(map(number, values.categories))
    return (
        values
        if numbered
        else values.set_categories(values.categories[pd.unique(values.dropna().codes)])
    )


def _words(name: str) -> list[str]:
    """Split "PatientID" and "patient_id" alike."""
    return re.findall(r"#|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _doubt(values: Floats, column: Column, insisted: bool, grouped: bool) -> str | None:
    """Say what else numbers could be: dates, codes for no answer, or the numbers of groups."""
    values, words = values[~np.isnan(values)], set(_words(name := column.name))
    low, high = values.min(), values.max()
    if not insisted and low >= 36_526 and high <= 51_500:  # 2000 to 2040, as a count of days
        return advice("If they are a spreadsheet's dates, use `drop`.")
    codes = [code for code in column.non_answer_codes() if code in values]
    for code in (int(end) for end in (low, high) if re.fullmatch(r"-?9+[789]?\.0", str(end))):
        rest = values[np.abs(values - code) > 2]  # 98 often comes with 99
        if len(rest) and (rest.min() >= 0 > code or 0 < 3 * np.abs(rest).max() < abs(code) > 9):
            codes += [code] * (code not in codes)
    if codes:
        return f"If {listing(codes)} means no answer, add " + argument("missing", {name: codes})
    if insisted or grouped or np.any(values != np.round(values)):
        return None
    units = _PERSON_WORDS | _GROUP_WORDS
    named_so = words & units and words <= units | _NUMBERING_WORDS
    counts_blocks = low in (0, 1) and high >= 20 and np.isin(np.diff(values), (0, 1)).all()
    if (named_so or counts_blocks) and 5 <= len(pd.unique(values)) <= len(values) / 2:
        return "They repeat over rows, like a respondent's number. " + _keep_together(name)
    return None


def _keep_together(name: str) -> str:
    return "If rows that share one belong together, add " + argument("group", name)


def _fault_of_one_value(blanks: bool) -> str:
    check_box = advice("one value or blank; if it is a check box, use `categorical`")
    return check_box if blanks else "the same in every row"


def _fault_of_numbers(values: Floats, words: list[str]) -> str | None:
    blanks, values = bool(np.isnan(values).any()), values[~np.isnan(values)]
    if values.min() == values.max():
        return _fault_of_one_value(blanks)
    if _DATE_WORDS & set(words) and values.min() > 10_000:  # a spreadsheet's count of days
        return "dates or times"
    if len(values) < 10 or np.any(values != np.round(values)):
        return None
    counts_rows = values[0] in (0, 1) and np.all(np.diff(values) == 1)
    named_so = words and set(words) <= _NUMBERING_WORDS | _PERSON_WORDS
    if counts_rows or (named_so and len(np.unique(values)) == len(values)):
        return "an identifier"
    return None


def _fault_of_text(values: pd.Categorical, words: list[str]) -> str | None:
    distinct, filled = len(values.categories), int(np.sum(values.codes >= 0))
    if values.ordered:
        return (
            _fault_of_one_value(filled < len(values)) if values.dropna().unique().size < 2 else None
        )
    if distinct == 1:
        return _fault_of_one_value(filled < len(values))
    wordy = np.mean([len(text.split()) for text in values.categories[:1000]]) >= 3
    if distinct == filled >= 5 or (2 * distinct > filled and distinct > (8 if wordy else 15)):
        return "free text" if wordy else "an identifier"
    if distinct > USUAL_CATEGORIES:
        return "free text" if wordy else f"{distinct:,} categories"
    return None
