"""What calamine does not tell of a sheet, read from the workbook's own XML.

Rows and columns are counted from 0.
"""

import re
from collections.abc import Iterator
from typing import TypeGuard
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

Place = tuple[int, int]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_FORMULA_WITH_NO_VALUE = re.compile(rb"(?:f>|/>)\s*(?:</(?:\w+:)?c>|<(?:\w+:)?v(?:\s*/>|></))")


def is_ods(parts: ZipFile | None) -> TypeGuard[ZipFile]:
    """Tell whether a workbook is an OpenDocument one, whose merged cells calamine does not read."""
    return parts is not None and "content.xml" in parts.namelist()


def uncomputed_formulas(parts: ZipFile, sheet: str) -> list[Place]:
    """Return the cells whose formulas no spreadsheet has worked out yet."""
    if "xl/workbook.xml" in parts.namelist():
        return _uncomputed_in_excel(parts, sheet)
    return [
        place
        for place, cell in _ods_cells(parts, sheet, having="formula")
        if cell.get(f"{_OFFICE}value-type") is None and len(cell) == 0
    ]


def merged_in_ods(parts: ZipFile, sheet: str) -> Iterator[tuple[Place, Place]]:
    """Yield the top and the bottom of each cell that is merged down a column."""
    for (top, left), cell in _ods_cells(parts, sheet, having="number-rows-spanned"):
        yield (top, left), (top + int(cell.attrib[f"{_TABLE}number-rows-spanned"]) - 1, left)


def _uncomputed_in_excel(parts: ZipFile, sheet: str) -> list[Place]:
    """Libraries that write formulas store no value, or else 0 and ask for a full calculation."""
    book = ElementTree.fromstring(parts.read("xl/workbook.xml"))
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    content = parts.read(_sheet_path(parts, book, sheet))
    if not (_FORMULA.search(content) and (is_stale or _FORMULA_WITH_NO_VALUE.search(content))):
        return []
    values = dict(_formula_values(ElementTree.fromstring(content)))
    if is_stale and set(values.values()) <= {None, "0"}:
        return list(values)
    return [place for place, value in values.items() if value is None]


def _sheet_path(parts: ZipFile, book: Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(parts.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return "xl/" + target.lstrip("/").removeprefix("xl/")


def _formula_values(sheet: Element) -> Iterator[tuple[Place, str | None]]:
    """Yield each formula's place and stored value. Only one that gives text may be empty."""
    row_number = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        row_number, column_number = int(row.get("r", row_number + 1)), 0
        for cell in row:
            column_number = _column_number(cell.get("r", "")) or column_number + 1
            if cell.find("{*}f") is not None and cell.get("t") != "inlineStr":
                value = cell.findtext("{*}v")
                value = value if cell.get("t") == "str" else value or None
                yield (row_number - 1, column_number - 1), value


def _column_number(reference: str) -> int:
    """Return 28 for "AB7"."""
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("@")) * 26**i for i, letter in enumerate(reversed(letters)))


def _ods_cells(parts: ZipFile, sheet: str, having: str) -> Iterator[tuple[Place, Element]]:
    """Yield the cells of an OpenDocument sheet that have some attribute."""
    content = parts.read("content.xml") if is_ods(parts) else b""
    if f":{having}=".encode() not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if _TABLE + having in cell.attrib:
                yield from (((top, column), cell) for column in range(left, left + width))
            left += width
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
