"""Excel and OpenDocument workbooks."""

import io
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from ordinalkit.core.messages import listing, suggestion
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.formats.limits import MAX_UNPACKED_BYTES
from ordinalkit.data.reading.formats.sheet_xml import (
    Place,
    is_ods,
    merged_in_ods,
    uncomputed_formulas,
)
from ordinalkit.data.reading.grid import FORMATS, UNCOMPUTED, Grid
from ordinalkit.data.spelling import key


def read_workbook(content: bytes, name: str, wanted: str | int | None) -> Grid:
    """Read the sheet that is wanted, or else the first large one."""
    import python_calamine as calamine

    try:
        parts = _zipped_parts(content, name)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = visible if wanted is None else [_sheet_name(book.sheet_names, wanted, name)]
        sheets = [book.get_sheet_by_name(n, load_merged_cells=not is_ods(parts)) for n in names]
        return _read_sheet(sheets, parts)
    except (calamine.CalamineError, BadZipFile, ParseError, ZlibError) as error:
        if "limit" in str(error):
            remedy = advice("Delete any cell far from the rest, or name another with `sheet`.")
            raise ValueError(f"A sheet of {name} is too large ({error}). " + remedy) from None
        raise ValueError(
            f"{name} is damaged, has a password, or is not a workbook ({error}). {FORMATS}"
        ) from None


def _zipped_parts(content: bytes, name: str) -> ZipFile | None:
    """Open a workbook as the archive that it is, in every format but .xls."""
    if not content.startswith(b"PK"):
        return None
    parts = ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in parts.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB. "
            "Save the sheet as CSV."
        )
    return parts


def _read_sheet(sheets: list[Any], parts: ZipFile | None) -> Grid:
    """Read the first of some sheets that is large. Notes and code books are much smaller."""
    uncomputed = {s.name: uncomputed_formulas(parts, s.name) if parts else [] for s in sheets}
    sheets = [sheet for sheet in sheets if sheet.height or uncomputed[sheet.name]]
    if not sheets:
        return Grid()
    grid, sheet = Grid(), sheets[0]
    if len(sheets) > 1:
        sizes = [max(_size(each), len(uncomputed[each.name])) for each in sheets]
        sheet = sheets[next((i for i, size in enumerate(sizes) if 3 * size > max(sizes)), 0)]
        others = listing(other.name for other in sheets if other is not sheet)
        another = advice("Use `sheet` for another: ")
        grid.notices.append(f"Read the sheet {sheet.name!r}. " + another + others + ".")
    values = sheet.to_python(skip_empty_area=False)
    merged = merged_in_ods(parts, sheet.name) if is_ods(parts) else sheet.merged_cell_ranges
    _mark(values, uncomputed[sheet.name])
    for (top, left), (bottom, _) in merged:
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]
    grid.add(list(map(_text, row)) for row in values)
    grid.stored = set(map(_text, {v for row in values for v in row if type(v) in (int, float)}))
    for row_place, column in uncomputed[sheet.name]:
        grid.uncomputed.setdefault(column, []).append(row_place)
    return grid


def _mark(values: list[list[Any]], uncomputed: list[Place]) -> None:
    """Put a missing value in these cells, so that no row or column of them is taken for blank."""
    if not uncomputed:
        return
    height = max(row for row, _ in uncomputed) + 1
    width = max(column for _, column in uncomputed) + 1
    values += [[] for _ in range(height - len(values))]
    width = max(width, len(values[0]))
    for cells in values:
        cells += [""] * (width - len(cells))
    for row, column in uncomputed:
        values[row][column] = UNCOMPUTED


def _size(sheet: Any) -> int:
    """Multiply the rows and the columns that hold anything."""
    if not sheet.height:
        return 0
    filled = [{i for i, cell in enumerate(row) if cell != ""} for row in sheet.iter_rows()]
    return sum(map(bool, filled)) * len(set().union(*filled))


def _sheet_name(names: list[str], wanted: str | int, file: str) -> str:
    for name in names:
        if isinstance(wanted, str) and key(name) == key(wanted):
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(
        f"{file} has no sheet {wanted!r}. {suggestion(wanted, names)}" + advice(" Check `sheet`.")
    )


def _text(value: Any) -> str:
    text = str(value).upper() if isinstance(value, bool) else spelt(value)
    if isinstance(value, float) and 1e16 <= value < 1e21 and len(text) > 17:
        return f"{Decimal(text):f}"  # a long code, not a round measurement such as 2.5e+17
    return text
