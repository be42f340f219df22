"""Delimited text. Arrow parses each regular block of lines, and the csv module the others.

Every cell stays text, so that its column can be searched for leading zeros, decimal commas and
stray words. Arrow turns text into numbers afterwards as quickly as it does while parsing.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, tee
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv

from ordinalkit.data.reading.formats.limits import MAX_COLUMNS
from ordinalkit.data.reading.grid import Grid
from ordinalkit.data.reading.strings import matches
from ordinalkit.data.spelling import number

TOP_BYTES = 2**19  # by which the separator is found
_FIRST_BYTES = 2**14  # where titles and headers are; the csv module always reads these
_BLOCK_BYTES = 2**20
_EXCELS_SEPARATOR = re.compile(rb'(?i)"?sep=(.)"?(?=\n)')
_NUMBERS = re.compile(r"\s*(?:[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?(?:\s+|$))+")
_IN_QUOTES = re.compile(r'(?m)"(?<![^,;\t|\n]")[^"]*+(?:""[^"]*+)*+"(?=[,;\t|]|$)')


def read_delimited(content: bytes, name: str, separator: str | None) -> Grid:
    """Read UTF-8 text whose lines end in a line feed."""
    separator, start = find_dialect(content, separator)
    grid, file = Grid(separator), io.BytesIO(content)
    file.seek(start)
    for part in delimited_blocks(file, name, separator):
        grid.blocks += part.blocks
    return grid


def find_dialect(top: bytes, separator: str | None) -> tuple[str, int]:
    """Return the separator and where the rows start, from a file's first `TOP_BYTES` or more."""
    declared = _EXCELS_SEPARATOR.match(top)
    separator = separator or (declared[1].decode() if declared else _find_separator(top))
    return separator, declared.end() if declared else 0


def delimited_blocks(file: BinaryIO, name: str, separator: str) -> Iterator[Grid]:
    """Yield the rows from the file's position on, about a megabyte at a time."""
    n_rows, width = 0, 0
    while block := file.read(_BLOCK_BYTES if n_rows else _FIRST_BYTES) + file.readline():
        grid = Grid(separator)
        if width and (batches := _regular(block, separator, width)):
            for batch in batches:
                grid.add_batch(batch)
        else:
            grid.add(_records(block, file, separator, name, first_row=n_rows + 1))
        n_rows, width = n_rows + grid.n_rows, int(grid.blocks[-1].widths[-1])
        yield grid


def _regular(block: bytes, separator: str, width: int) -> list[Any] | None:
    """Parse a block if it is whole rows of this width, which both parsers would read alike."""
    if not separator.isascii():
        return None
    has_quotes = b'"' in block
    has_spaces = separator == " " or f"{separator} ".encode() in block[:4096]
    if (has_quotes or has_spaces) and not _is_plainly_quoted(block, separator):
        return None
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block), column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=has_quotes and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.to_batches())


def _is_plainly_quoted(block: bytes, separator: str) -> bool:
    """Tell whether each cell is wholly in quotes, or starts with neither a quote nor a space."""
    mark = rf"\x{ord(separator):02x}"
    if separator == " ":
        cell = r'[^\s"]\S*|"[^"\t\n]*"'
    else:
        cell = rf'(?:"[^"]*")+|[^ "\n{mark}][^\n{mark}]*|'
    return bool(matches(pa.array([block]), rf"^(?:(?:{cell})(?:{mark}(?:{cell}))*\n)*$")[0])


def _records(
    block: bytes, rest: BinaryIO, separator: str, name: str, first_row: int
) -> Iterator[list[str]]:
    """Yield a block's rows. The last may go on, within quotes, in the `rest` of the file."""
    file = io.BytesIO(block)
    lines: Iterator[str] = map(bytes.decode, chain(file, iter(rest.readline, b"")))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    lines, lines_again = tee(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    row_number, n_lines = first_row, 0
    try:
        for row in reader:
            own_lines = list(islice(lines_again, reader.line_num - n_lines))
            n_lines = reader.line_num
            if len(own_lines) > 1:  # a line break in quotes, or a quote left open, which raises
                list(csv.reader(own_lines, reader.dialect, strict=True))
            if len(row) > MAX_COLUMNS:
                raise ValueError(
                    f"Row {row_number} of {name} has more than the limit of {MAX_COLUMNS:,} "
                    "columns. Keep fewer columns."
                )
            yield row
            row_number += 1
            if file.tell() == len(block):
                return
    except csv.Error:
        raise ValueError(
            f"Row {row_number} of {name} has a quotation mark that is never closed, or a cell of "
            f"more than {csv.field_size_limit():,} characters. Correct that row."
        ) from None


def _find_separator(content: bytes) -> str:
    """Return the separator that cuts the most rows, the most evenly."""
    lines = _first_lines(content)
    equally_long = len({len(line.split()) for line in lines}) == 1
    below_header = lines[1:] or lines
    if equally_long and all(" " in s.strip() and _NUMBERS.fullmatch(s) for s in below_header):
        return " "
    # In a tie the first wins, since commas are then likelier to be decimal marks.
    scores = {separator: _evenness(_cut(lines, separator)) for separator in "\t;|,"}
    # Spaces also part the words of a label, so they count only in a poorly cut table of numbers.
    words = _cut([line.strip() for line in lines], " ")
    if words and max(scores.values()) <= len(words) and any(map(number, words[-1][:50])):
        scores[" "] = _evenness(words)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _first_lines(content: bytes) -> list[str]:
    """Return up to 200 lines that are not blank, with any cell of several lines emptied."""
    top = b"".join(io.BytesIO(content).readlines(TOP_BYTES)).decode()
    top = _IN_QUOTES.sub(lambda cell: '""' if "\n" in cell[0] else cell[0], top)
    return [line[:100_000] for line in islice(filter(str.strip, io.StringIO(top)), 200)]


def _cut(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _evenness(rows: list[list[str]]) -> int:
    """Count the rows of several cells, and again those of the commonest width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total() + max(widths.values(), default=0)
