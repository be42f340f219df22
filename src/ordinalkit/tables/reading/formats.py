"""From a file to rows of text: delimited text, ARFF and workbooks."""

import codecs
import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from ordinalkit._messages import listing, suggestion
from ordinalkit.preprocessing.spelling import key, number
from ordinalkit.tables.reading.cells import spelt

MAX_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_COLUMNS = 50_000

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_FORMATS = "Give a CSV, TSV or ARFF file, or an Excel or OpenDocument workbook."
_NUMBERS = re.compile(r"\s*(?:[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?(?:\s+|$))+")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ARFF_VALUE = re.compile(rf"(?:^|[,\t])\ *({_QUOTED}|[^,\t]*)")


@dataclass
class Rows:
    """A file's cells, as text. Row i of the list is the row that a spreadsheet numbers i + 1.

    An ARFF file declares `names`, and the `levels` of its nominal columns.
    """

    cells: list[list[str]]
    separator: str | None = None
    names: list[str] | None = None
    levels: dict[int, list[str]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    stored: frozenset[str] = frozenset()


def read_rows(
    path: Path, sheet: str | int | None, encoding: str | None, separator: str | None
) -> Rows:
    """Read a file by its content, whatever its name ends in."""
    too_large = path.stat().st_size > MAX_BYTES
    with path.open("rb") as file:
        content = b"" if too_large else file.read(MAX_BYTES + 1)  # a pipe has no size
    if too_large or len(content) > MAX_BYTES:
        raise ValueError(
            f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB. "
            "Split it, or keep fewer rows or columns."
        )
    if not content:
        raise ValueError(f"{path.name} is empty. Export the table again.")
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _workbook(content, path.name, sheet)
    if sheet is not None:
        raise ValueError(f"{path.name} is not a workbook, so it has no sheets. Leave out --sheet.")
    return _text(content, path.name, encoding, separator)


def _text(content: bytes, name: str, encoding: str | None, separator: str | None) -> Rows:
    from charset_normalizer import from_bytes

    # With no sample to judge as prose, the first encoding that is valid wins. Judged as prose, a
    # UTF-8 table with labels such as "≥65" loses to cp1252.
    decoded = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=1e9,
        cp_isolation=[_codec(encoding)] if encoding else _ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if decoded is None or str(decoded).count("\0", 0, 1000) > 5:  # binary
        raise ValueError(
            f"{name} is not a table in {encoding or 'Unicode or Western European'} text. "
            f"{_FORMATS} For other text, name its encoding, such as --encoding cp1251 or "
            "--encoding utf-16-le."
        )
    lines = io.StringIO(str(decoded), newline=None).readlines()
    opening = next((line.strip() for line in lines if line.strip()[:1] not in ("", "%")), "")
    if re.match(r'(?i)<(\?xml|!doctype|html|table)|\{\s*("|$)|\[\s*(\{|\[|$)', opening):
        raise ValueError(f"{name} holds HTML, XML or JSON. {_FORMATS}")
    is_arff = opening.lower().startswith(("@relation", "@attribute"))
    rows = _arff(lines, name) if is_arff else _delimited(lines, name, separator)
    if decoded.encoding == "cp1252" and not encoding:
        rows.notices.append(
            f"Read {name} as Western European text (cp1252). If letters look wrong, name its "
            "encoding with --encoding, or save it as CSV UTF-8."
        )
    return rows


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r}. Common ones are utf-8, cp1250, cp1251, cp1252, "
            "cp932 and gbk."
        ) from None


def _delimited(lines: list[str], name: str, separator: str | None) -> Rows:
    declared = re.fullmatch(r'(?i)"?sep=(.)"?\n', lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    separator = separator or (declared[1] if declared else _separator(lines))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    cells: list[list[str]] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:  # a line break in quotes, or a quote left open
                list(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            if len(row) > MAX_COLUMNS:
                raise ValueError(
                    f"Row {len(cells) + 1} of {name} has more than the limit of {MAX_COLUMNS:,} "
                    "columns. Keep fewer columns."
                )
            cells.append(row)
            start = reader.line_num
    except csv.Error:
        raise ValueError(
            f"Row {len(cells) + 1} of {name} has a quotation mark that is never closed, or a cell "
            f"of more than {csv.field_size_limit():,} characters. Correct that row."
        ) from None
    return Rows(cells, separator)


def _separator(lines: list[str]) -> str:
    """Return the separator that cuts the most rows, the most evenly."""
    sample = [line[:100_000] for line in islice(filter(str.strip, lines), 200)]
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


def _arff(lines: list[str], name: str) -> Rows:
    names: list[str] = []
    rows = Rows([], names=names)
    in_data = False
    for row, line in enumerate(map(str.strip, lines), start=1):
        values: list[str] = []
        if in_data and line and not line.startswith("%"):
            values = _sparse_values(line, rows) if line.startswith("{") else _arff_values(line)
            if len(values) != len(names):
                raise ValueError(
                    f"Row {row} of {name} does not fit its {len(names)} attributes. Correct that "
                    "row; instance weights and relational attributes are not supported."
                )
        elif attribute := _ATTRIBUTE.match(line):
            if attribute[2].startswith("{"):
                rows.levels[len(names)] = _arff_values(attribute[2][1:].rpartition("}")[0])
            names.append(_unquoted(attribute[1]))
        in_data = in_data or line.lower().startswith("@data")
        rows.cells.append(values)
    return rows


def _arff_values(line: str) -> list[str]:
    return [_unquoted(value.strip()) for value in _ARFF_VALUE.findall(line.replace(",\t", ","))]


def _sparse_values(line: str, rows: Rows) -> list[str]:
    """Spell out a row of ``{index value, ...}``; the rest are 0, or a column's first level."""
    values = [rows.levels.get(column, ["0"])[0] for column in range(len(rows.names or ()))]
    for column, value in re.findall(rf"(\d+)\s+({_QUOTED}|[^,}}]*)", line):
        if int(column) >= len(values) or line.count("{") > 1:
            return []
        values[int(column)] = _unquoted(value.strip())
    return values


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _workbook(content: bytes, name: str, wanted: str | int | None) -> Rows:
    import python_calamine as calamine

    try:
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
                raise ValueError(
                    f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB. "
                    "Save the sheet as CSV."
                )
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = visible if wanted is None else [_sheet_name(book.sheet_names, wanted, name)]
        sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{name} is damaged, has a password, or is not a workbook ({error}). {_FORMATS}"
        ) from None
    if not sheets:
        return Rows([])
    # Notes and code books are much smaller than the data.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet = next(sheet for sheet in sheets if 3 * sheet.height * sheet.width > largest)
    values = sheet.to_python(skip_empty_area=False)
    rows = Rows([list(map(_cell_text, row)) for row in values])
    rows.stored = frozenset(spelt(v) for row in values for v in row if type(v) in (int, float))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows.cells[top + 1 : bottom + 1]:
            row[left : left + 1] = rows.cells[top][left : left + 1]
    if others := [other.name for other in sheets if other is not sheet]:
        rows.notices.append(
            f"Read the sheet {sheet.name!r}. Use --sheet for another: {listing(others)}."
        )
    return rows


def _sheet_name(names: list[str], wanted: str | int, file: str) -> str:
    for name in names:
        if isinstance(wanted, str) and key(name) == key(wanted):
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"{file} has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _cell_text(value: Any) -> str:
    return str(value).upper() if isinstance(value, bool) else spelt(value)
