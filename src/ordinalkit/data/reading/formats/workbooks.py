"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

from ordinalkit.core.messages import listing, suggestion
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.rows import FORMATS, Rows
from ordinalkit.data.spelling import key

MAX_UNPACKED_BYTES = 2_000_000_000
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(content: bytes, name: str, wanted: str | int | None) -> Rows:
    """Read the sheet that is wanted, or else the first large one."""
    import python_calamine as calamine

    try:
        parts = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if parts and sum(part.file_size for part in parts.infolist()) > MAX_UNPACKED_BYTES:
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
        if "limit" in str(error):
            remedy = advice("Delete any cell far from the rest, or name another with `sheet`.")
            raise ValueError(f"A sheet of {name} is too large ({error}). " + remedy) from None
        raise ValueError(
            f"{name} is damaged, has a password, or is not a workbook ({error}). {FORMATS}"
        ) from None
    if not sheets:
        return Rows()
    # Notes and code books are much smaller than the data.
    sizes = [_size(sheet) if len(sheets) > 1 else 1 for sheet in sheets]
    sheet = next(
        sheet
        for sheet, size in zip(sheets, sizes, strict=True)
        if 3 * size >= max(sizes) + (size > 0)
    )
    values, merged = sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges
    if parts and "content.xml" in parts.namelist():
        merged = list(_merged_in_ods(parts.read("content.xml"), sheet.name))
    for (top, left), (bottom, _) in merged or ():
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]
    rows = Rows()
    rows.add(list(map(_text, row)) for row in values)
    rows.stored = set(map(_text, {v for row in values for v in row if type(v) in (int, float)}))
    if others := [other.name for other in sheets if other is not sheet]:
        another = advice("Use `sheet` for another: ") + listing(others)
        rows.notices.append(f"Read the sheet {sheet.name!r}. " + another + ".")
    return rows


def _size(sheet: Any) -> int:
    """Multiply the rows and the columns that hold anything."""
    filled = [{i for i, cell in enumerate(row) if cell != ""} for row in sheet.iter_rows()]
    return sum(map(bool, filled)) * len(set().union(*filled))


def _merged_in_ods(content: bytes, sheet: str) -> Iterator[Any]:
    """Yield the corners of cells merged down a column, which calamine gives only for Excel."""
    tables = ElementTree.fromstring(content if b"rows-spanned" in content else b"<none/>")
    top = 0
    for row in (
        r
        for t in tables.iter(f"{_ODS}table")
        if t.get(f"{_ODS}name") == sheet
        for r in t.iter(f"{_ODS}table-row")
    ):
        left = 0
        for cell in row:
            bottom = top + int(cell.get(f"{_ODS}number-rows-spanned", 1)) - 1
            width = int(cell.get(f"{_ODS}number-columns-repeated", 1))
            yield from (((top, i), (bottom, i)) for i in range(left, left + width * (bottom > top)))
            left += width
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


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
