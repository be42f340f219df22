"""The file's inputs, one for each column, and the nodes that read them as the model would."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.data.reading.cells import MISSING, spelt
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.target_encoding import digest_of
from ordinalkit.features.tracing.plain_cells import coded_cells, coded_numbers
from ordinalkit.features.tracing.reader import read_cells
from ordinalkit.features.tracing.rows import OPTIONS_KIND, TIME_KINDS, TracedRows
from ordinalkit.features.tracing.vocabulary import UNSEEN
from ordinalkit.persistence.onnx.builder import Builder

_BLANKS = sorted({form for mark in MISSING for form in (mark, mark.upper(), mark.capitalize())})
_WIDEST_PADDING = 40
_NOT_TICKED = ["0", "False", "No"]
_HOLDS = {"date": "days since 1970-01-01", "duration": "days", OPTIONS_KIND: "options"}


class Input(NamedTuple):
    """An input of the file, with a value for each row.

    Attributes
    ----------
    name : str
        The column's name, followed by ``_digest`` if the model knows some of its labels only so.
    column : str
    holds : {"number", "label", "digest", "options", "days since 1970-01-01", "days"}
        Labels, digests and options are strings, with "" for a blank. The others are doubles, with
        NaN for a blank.
    """

    name: str
    column: str
    holds: str

    @property
    def is_text(self) -> bool:
        """Whether it takes strings."""
        return self.holds in ("label", "digest", "options")


def inputs_of(rows: TracedRows) -> list[Input]:
    """Return the inputs, in the order of the columns."""
    inputs = []
    for column, schema in rows.schema.items():
        if column not in rows.vocabularies:
            inputs.append(Input(column, column, _HOLDS.get(schema.kind, "number")))
        elif rows.vocabularies[column].digests:
            inputs.append(Input(unused_name(f"{column}_digest", rows.schema), column, "digest"))
        else:
            inputs.append(Input(column, column, "label"))
    return inputs


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Return a name, with as many underscores after it as make it differ from those taken."""
    taken = set(taken)
    while name in taken:
        name += "_"
    return name


def hex_digest(digest: int) -> str:
    """Return a digest's eight bytes in hexadecimal, as a BLAKE2b library prints them."""
    return digest.to_bytes(8, "little").hex()


def add_inputs(graph: Builder, rows: TracedRows, inputs: list[Input]) -> None:
    """Add the nodes from the inputs to the rows' `numbers` and `codes`."""
    numbers, codes = [], []
    for each in inputs:
        if each.column in rows.vocabularies:
            codes.append(_encoded(graph, each.name, _codes_by_cell(rows, each), UNSEEN))
        elif each.holds == "options":
            numbers += _ticks(graph, rows, each)
        elif rows.schema[each.column].kind in TIME_KINDS:
            numbers += [each.name, each.name]  # a time has no zone, so its local clock is UTC
        else:
            numbers.append(_number(graph, rows, each))
    for value, columns in (rows.numbers, numbers), (rows.codes, codes):
        if columns:
            by_column = graph.add(
                "Reshape", graph.add("Concat", *columns, axis=0), [len(columns), -1]
            )
            graph.names[id(value)] = graph.add("Transpose", by_column)
        else:
            graph.names[id(value)] = graph.repeated(value.example, inputs[0].name)


def _read_alone(rows: TracedRows, column: str, cell: Any) -> Any:
    return read_cells(rows, {column: [cell]})[0][column][0]


def _codes_by_cell(rows: TracedRows, each: Input) -> dict[str, int]:
    """Return the code of every string that the file tells from an unseen label.

    Those are the labels that the model holds, in the usual letter cases, and its codes and blanks.
    """
    schema, vocabulary = rows.schema[each.column], rows.vocabularies[each.column]
    labels = [*schema.levels, *coded_cells(schema), *_codes_in_ranges(schema)]
    labels += _NOT_TICKED if schema.kind == "check box" else []
    labels += ["0", "1"] if schema.levels == ["False", "True"] else []
    forms = (form for label in labels for form in _letter_cases(label))
    codes: dict[str, int] = {}
    # A column's cells are read together, so those that could sway the others' reading go apart.
    for cells in _apart(schema, list(dict.fromkeys(forms))):
        codes |= dict(
            zip(cells, read_cells(rows, {each.column: cells})[0][each.column], strict=True)
        )
    blank = _read_alone(rows, each.column, None)
    codes = dict.fromkeys(_BLANKS, blank) | {
        cell: code for cell, code in codes.items() if code != UNSEEN
    }
    if each.holds == "digest":
        codes = {hex_digest(digest_of(cell)): code for cell, code in codes.items()}
        codes = {hex_digest(digest): code for digest, code in vocabulary.digests.items()} | codes
    else:
        codes = _padded(codes, ["", *schema.levels]) | codes
    return codes | {"": blank}


def _letter_cases(label: str) -> list[str]:
    return [label, label.lower(), label.upper(), label.capitalize(), label.title()]


def _padded(codes: dict[str, int], labels: list[str]) -> dict[str, int]:
    """Return the codes of labels with spaces round them, as after a comma or in a fixed width."""
    width = min(max(map(len, labels)), _WIDEST_PADDING)
    return {
        " " * before + label + " " * after: codes[label]
        for label in labels
        if label in codes
        for before in range(2)
        for after in range(max(width - len(label), 2) + 1)
    }


def _codes_in_ranges(schema: ColumnSchema) -> list[str]:
    """Return the whole numbers in a column's short ranges of missing values."""
    short = (ends for ends in schema.no_answer_ranges if ends[1] - ends[0] <= 1000)
    return [spelt(float(n)) for low, high in short for n in np.arange(np.ceil(low), high + 1e-9)]


def _apart(schema: ColumnSchema, cells: list[str]) -> list[list[str]]:
    numerals = {*schema.value_labels, *(["0", "1"] if schema.levels == ["False", "True"] else [])}
    groups = ([cell for cell in cells if (cell in numerals) == side] for side in (True, False))
    return [group for group in groups if group]


def _encoded(graph: Builder, tensor: str, codes: dict[str, int], default: int) -> str:
    values = [int(code) for code in codes.values()]
    return graph.add(
        "LabelEncoder",
        tensor,
        keys_strings=list(codes),
        values_int64s=values,
        default_int64=default,
    )


def _number(graph: Builder, rows: TracedRows, each: Input) -> str:
    """Replace the codes of a column of numbers by what they are read as."""
    schema, tensor = rows.schema[each.column], each.name
    for low, high in np.array(schema.no_answer_ranges, dtype=np.float64):
        above, below = (
            graph.add("LessOrEqual", low, each.name),
            graph.add("LessOrEqual", each.name, high),
        )
        tensor = graph.add("Where", graph.add("And", above, below), np.nan, tensor)
    for code in sorted(coded_numbers(schema)):
        if (read := _read_alone(rows, each.column, code)[0]) != code:
            tensor = graph.add("Where", graph.add("Equal", each.name, code), read, tensor)
    return tensor


def _ticks(graph: Builder, rows: TracedRows, each: Input) -> list[str]:
    """Return each option's 1, 0 or NaN, by a pattern that skips separators within brackets."""
    schema = rows.schema[each.column]
    blanks = dict.fromkeys([*_BLANKS, *schema.no_answer], 1)
    is_blank = graph.cast(_encoded(graph, each.name, blanks, 0), bool)
    separator, ticks = _literal(str(schema.separator)), []
    for option in schema.levels:
        words = r"\s+".join(map(_literal, option.split()))
        pattern = rf"(?is)((\([^()]*\)|[^(])*{separator})?\s*{words}\.?\s*({separator}.*)?"
        is_ticked = graph.add("RegexFullMatch", each.name, pattern=pattern)
        ticks.append(graph.add("Where", is_blank, np.nan, graph.cast(is_ticked, np.float64)))
    return ticks


def _literal(text: str) -> str:
    """Escape text for RE2, which allows a backslash only before ASCII punctuation."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
