"""Delimited text. Arrow parses each regular block, and the csv module the others."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import islice, tee
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ordinalkit.data.reading.rows import Rows
from ordinalkit.data.reading.strings import matches
from ordinalkit.data.spelling import number

MAX_COLUMNS = 50_000
_FIRST_BYTES, _BLOCK_BYTES, _MOST_AHEAD = 2**14, 2**20, 16
_NUMBERS = re.compile(r"\s*(?:[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?(?:\s+|$))+")
_IN_QUOTES = re.compile(r'(?m)"(?<![^,;\t|\n]")[^"]*+(?:""[^"]*+)*+"(?=[,;\t|]|$)')


def read_delimited(content: bytes, name: str, separator: str | None) -> Rows:
    """Read UTF-8 text whose lines end in a line feed."""
    declared = re.match(rb'(?i)"?sep=(.)"?(?=\n)', content)
    file, start = io.BytesIO(content), declared.end() if declared else 0
    rows = Rows(separator or (declared[1].decode() if declared else _separator(file)))
    ahead = 1  # how many blocks are parsed side by side; those after an odd one are wasted
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while start < len(content):
            size = _BLOCK_BYTES if rows.blocks else _FIRST_BYTES
            blocks = list(islice(_blocks(content, start, size), ahead))
            ahead = min(2 * ahead, _MOST_AHEAD)
            for block, batches in zip(blocks, _parsed(blocks, rows, pool), strict=True):
                if batches is None:
                    file.seek(start)
                    rows.add(_records(file, start + len(block), rows, name))
                    start, ahead = max(start + len(block), file.tell()), 1
                    break
                for batch in batches:
                    widths: Any = np.broadcast_to(np.int32(batch.num_columns), len(batch))
                    rows.blocks.append((batch.columns, widths))
                start += len(block)
    return rows


def _blocks(content: bytes, start: int, size: int) -> Iterator[bytes]:
    """Yield runs of whole lines."""
    while start < len(content):
        end = content.find(b"\n", start + size) + 1 or len(content)
        yield content[start:end]
        start = end


def _parsed(blocks: list[bytes], rows: Rows, pool: Executor) -> Iterable[list[Any] | None]:
    if not rows.blocks:
        return [None]
    width = int(rows.blocks[-1][1][-1])
    return pool.map(partial(_regular, mark=rows.separator or ",", width=width), blocks)


def _regular(block: bytes, mark: str, width: int) -> list[Any] | None:
    """Parse a block if it is whole rows of this width, which both parsers would read alike."""
    if not mark.isascii():
        return None
    if (quote := b'"' in block and '"') or mark == " " or f"{mark} ".encode() in block[:4096]:
        code = rf"\x{ord(mark):02x}"
        cell = rf'(?:"[^"]*")+|[^ "\n{code}][^\n{code}]*|'
        cell = r'[^\s"]\S*|"[^"\t\n]*"' if mark == " " else cell
        if not matches(pa.array([block]), rf"^(?:(?:{cell})(?:{code}(?:{cell}))*\n)*$")[0]:
            return None
    names = [str(i) for i in range(width or 1)]
    text = {"column_types": dict.fromkeys(names, pa.string()), "check_utf8": False}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=mark, quote_char=quote, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(null_values=[""], strings_can_be_null=True, **text),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.to_batches())


def _records(file: io.BytesIO, end: int, rows: Rows, name: str) -> Iterator[list[str]]:
    """Yield rows from the file's position, up to the first that reaches `end`."""
    count = sum(len(widths) for _, widths in rows.blocks) + 1
    lines: Any = map(bytes.decode, file)
    if rows.separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    lines, seen = tee(lines)
    reader, done = csv.reader(lines, delimiter=rows.separator or ",", skipinitialspace=True), 0
    try:
        for row in reader:
            own, done = list(islice(seen, reader.line_num - done)), reader.line_num
            if len(own) > 1:  # a line break in quotes, or a quote left open
                list(csv.reader(own, reader.dialect, strict=True))
            if len(row) > MAX_COLUMNS:
                raise ValueError(
                    f"Row {count} of {name} has more than the limit of {MAX_COLUMNS:,} columns. "
                    "Keep fewer columns."
                )
            yield row
            count += 1
            if file.tell() >= end:
                return
    except csv.Error:
        raise ValueError(
            f"Row {count} of {name} has a quotation mark that is never closed, or a cell of more "
            f"than {csv.field_size_limit():,} characters. Correct that row."
        ) from None


def _separator(file: io.BytesIO) -> str:
    """Return the separator that cuts the most rows, the most evenly."""
    top = b"".join(file.readlines(2**19)).decode()
    top = _IN_QUOTES.sub(lambda cell: '""' if "\n" in cell[0] else cell[0], top)
    sample = [line[:100_000] for line in islice(filter(str.strip, io.StringIO(top)), 200)]
    if len({len(line.split()) for line in sample}) == 1 and all(
        " " in line.strip() and _NUMBERS.fullmatch(line) for line in sample[1:] or sample
    ):
        return " "
    scores: dict[str, int] = {}
    for separator in "\t;|, ":  # in a tie, commas are likelier to be decimal marks
        try:
            stripped = sample if separator != " " else [line.strip() for line in sample]
            rows = list(csv.reader(stripped, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if separator == " ":  # spaces also part the words of a label
            if any(scores.values()) and max(scores.values()) > len(rows):
                break
            if not any(number(cell) for cell in (rows[-1][:50] if rows else ())):
                break
        scores[separator] = widths.total() + max(widths.values(), default=0)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","
