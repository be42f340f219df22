"""Weka's format, dense or sparse."""

import re
from collections.abc import Iterable, Iterator

from ordinalkit.data.reading.grid import Grid

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ARFF_VALUE = re.compile(rf"(?:^|[,\t])\ *({_QUOTED}|[^,\t]*)")


def read_arff(lines: Iterable[str], name: str) -> Grid:
    """Return the rows, with the attributes' names and levels."""
    grid = Grid()
    grid.add(_lines(lines, name, grid))
    return grid


def _lines(lines: Iterable[str], name: str, grid: Grid) -> Iterator[list[str]]:
    names: list[str] = []
    grid.names = names
    in_data = False
    for row, line in enumerate(map(str.strip, lines), start=1):
        values: list[str] = []
        if in_data and line and not line.startswith("%"):
            values = _sparse_values(line, grid) if line.startswith("{") else _values(line)
            if len(values) != len(names):
                raise ValueError(
                    f"Row {row} of {name} does not fit its {len(names)} attributes. Correct that "
                    "row; instance weights and relational attributes are not supported."
                )
        elif attribute := _ATTRIBUTE.match(line):
            if attribute[2].startswith("{"):
                grid.levels[len(names)] = _values(attribute[2][1:].rpartition("}")[0])
            names.append(_unquoted(attribute[1]))
        in_data = in_data or line.lower().startswith("@data")
        yield values


def _values(line: str) -> list[str]:
    return [_unquoted(value.strip()) for value in _ARFF_VALUE.findall(line.replace(",\t", ","))]


def _sparse_values(line: str, grid: Grid) -> list[str]:
    """Spell out a row of ``{index value, ...}``; the rest are 0, or a column's first level."""
    values = [grid.levels.get(column, ["0"])[0] for column in range(len(grid.names or ()))]
    for column, value in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]*)", line):
        if int(column) >= len(values) or line.count("{") > 1:
            return []
        values[int(column)] = _unquoted(value.strip())
    return values


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value
