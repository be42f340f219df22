"""Delimited text in chunks."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ordinalkit.data.reading.chunks.batching import rebatched
from ordinalkit.data.reading.chunks.vocabulary import ChunkColumn, Vocabulary
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.formats import first_line, with_line_feeds
from ordinalkit.data.reading.formats.encodings import codec_named, find_codec, transcoded
from ordinalkit.data.reading.formats.text import TOP_BYTES, delimited_blocks, find_dialect
from ordinalkit.data.reading.grid import Grid, Piece
from ordinalkit.data.reading.layout import FoundTable, Layout
from ordinalkit.data.reading.options import ReadOptions

_READ_BYTES = 2**20
_LONGEST_LINE = 100_000_000  # bytes


class DelimitedChunks:
    """A file that has been surveyed, and has `n_rows` of data."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, name = path, path.name
        encoding = options.encoding and codec_named(options.encoding)
        self._codec, notices = find_codec(self._bytes, name, encoding)
        top = b"".join(self._text().readlines(TOP_BYTES))
        self._separator, self._start = find_dialect(top, options.delimiter)
        about = Grid(self._separator)
        about.notices = notices
        self._layout = layout = Layout(
            self._pieces, name, options.header, about, keeps_bad_rows=options.keeps_bad_rows
        )
        self.n_rows = layout.n_rows
        self._vocabularies = {own: Vocabulary() for own in layout.names.values()}
        for piece in layout.data():
            if bad_rows := layout.bad_rows(piece):
                piece = piece.only(~np.isin(piece.numbers, list(bad_rows)))
            numbers = piece.numbers
            for i, own in layout.names.items():
                self._vocabularies[own].add(piece.cells(i), numbers)

    def chunks(self, n_rows: int) -> Iterator[FoundTable]:
        """Yield the table, so many rows at a time."""
        for chunk in rebatched(map(self._as_arrow, self._layout.data()), n_rows):
            numbers, problems, *cells = chunk.columns
            rows = numbers.to_numpy()
            columns: dict[str, Column] = {
                name: ChunkColumn(name, text, rows, vocabulary)
                for (name, vocabulary), text in zip(self._vocabularies.items(), cells, strict=True)
            }
            bad = numbers.filter(problems.is_valid()).to_pylist()
            bad_rows = dict(zip(bad, problems.drop_null().to_pylist(), strict=True))
            yield self._layout.table(columns, bad_rows)

    def _as_arrow(self, piece: Piece) -> Any:
        """Return the rows' numbers, what is wrong with each, and their cells."""
        problems = pa.nulls(len(piece.places), pa.string())
        if bad_rows := self._layout.bad_rows(piece):
            problems = pa.array(map(bad_rows.get, piece.numbers.tolist()), pa.string())
        columns = [piece.numbers, problems, *map(piece.cells, self._layout.names)]
        return pa.table(columns, names=[*map(str, range(len(columns)))])

    def _pieces(self) -> Iterator[Piece]:
        file, offset = self._text(), 0
        file.read(self._start)
        for grid in delimited_blocks(file, self._path.name, self._separator):
            yield Piece.of(grid, offset)
            offset += grid.n_rows

    def _bytes(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            yield from iter(partial(file.read, _READ_BYTES), b"")

    def _text(self) -> io.BufferedReader:
        """Open the file as UTF-8 text whose lines end in a line feed."""
        blocks = _whole_lines(transcoded(self._bytes(), self._codec), self._path.name)
        return io.BufferedReader(_Joined(blocks))


def _whole_lines(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Apply `with_line_feeds`, which must see each line whole."""
    waiting = b""
    while len(waiting) < TOP_BYTES and (block := next(blocks, None)) is not None:
        waiting += block
    header = first_line(waiting)
    ends_in_returns = not header or b"\r" in header
    for block in chain([b""], blocks):
        waiting += block
        end = waiting.rfind(b"\n") + 1
        if ends_in_returns:  # the very last one may have its line feed in the next block
            end = max(end, waiting.rfind(b"\r", 0, -1) + 1)
        lines, waiting = waiting[:end], waiting[end:]
        if len(waiting) > _LONGEST_LINE:
            raise ValueError(
                f"{name} has a line that is longer than the limit of {_LONGEST_LINE // 10**6} MB. "
                "Export the table again."
            )
        yield with_line_feeds(lines, header) if b"\r" in lines else lines
    yield with_line_feeds(waiting, header)


class _Joined(io.RawIOBase):
    """Some blocks of bytes, as a file to read."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
