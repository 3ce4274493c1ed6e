"""Excel workbooks."""

import io
import logging
import math
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.cell import WriteOnlyCell

from fsqs.data.spelling import fold
from fsqs.data.tables.cells import Cell, as_text, count_filled, is_missing, quoted, trimmed
from fsqs.data.tables.columns import Wanted, find_columns, sheet_of_grid
from fsqs.data.tables.limits import check_shape, check_size
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError, first_line, unknown_name

log = logging.getLogger(__name__)

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15

# A character that XML can't carry is stored as _x001B_, and so is an underscore that looks like such a code.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPED = re.compile(r"_x((?i:00[01][0-9A-F]|005F|FFF[EF]))_")
_INSTEAD = "Write a .csv, .json or .parquet file instead."

Grid = list[list[Cell]]


def read_workbook(path: Path, wanted: Wanted, title: str | None) -> Sheet:
    """Read the sheet called `title`, or else the only one that has the wanted columns."""
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about parts that aren't read
        try:
            check_size(path.name, sum(member.file_size for member in ZipFile(stream).infolist()), unpacked=True)
            book = openpyxl.load_workbook(stream, read_only=True)
            return _chosen(
                path.name, book, openpyxl.load_workbook(stream, read_only=True, data_only=True), wanted, title
            )
        except FsqsError:
            raise
        except Exception as error:  # openpyxl passes on whatever a damaged part causes
            remedy = "Open it, remove any password, and save it again as .xlsx or CSV."
            raise FsqsError(f"{path.name} is not a readable Excel workbook ({first_line(error)}). {remedy}") from error


def storable_grid(columns: list[Cell], rows: Grid) -> Grid:
    """Return the header and the rows as Excel can hold them, or say why it can't."""
    if len(rows) >= EXCEL_ROWS or len(columns) > EXCEL_COLUMNS:
        raise FsqsError(f"An Excel sheet holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns. {_INSTEAD}")
    return [[_storable(cell, number) for cell in row] for number, row in enumerate((columns, *rows), 1)]


def write_workbook(path: Path, columns: list[Cell], rows: Grid, title: str) -> None:
    """Write one sheet, in which no string becomes a formula."""
    grid = storable_grid(columns, rows)
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet(title)
    try:
        for row in grid:
            cells = [WriteOnlyCell(sheet, value) for value in row]
            for cell in cells:
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
            sheet.append(cells)
        book.save(content)  # in memory first: openpyxl can't clean up after a full disk
    except OSError:
        with suppress(Exception):  # its temporary file failed; left open, that prints a traceback at exit
            sheet.close()
        raise
    path.write_bytes(content.getvalue())


def _chosen(name: str, book: Any, saved: Any, wanted: Wanted, choice: str | None) -> Sheet:
    titles = [sheet.title for sheet in book.worksheets]
    if not (matches := [title for title in titles if choice is None or fold(title) == fold(choice)]):
        raise unknown_name("sheet", str(choice), titles)
    sheets, formulas = {}, {}
    for title in [choice] if choice in matches else matches:
        grid, formulas[title] = _values(name, book[title], saved[title])
        if any(map(count_filled, grid)):
            sheets[title] = replace(sheet_of_grid(f"{name} (sheet {title!r})", grid, wanted), title=title)
    if not sheets:
        return Sheet(name, [], [], [])
    fitting = [title for title, sheet in sheets.items() if len(sheets) == 1 or _fits(sheet, wanted)]
    if len(fitting) != 1:
        listing = "; ".join(f"{title!r} has {quoted(sheet.columns, 8)}" for title, sheet in sheets.items())
        raise FsqsError(f"{name} has several sheets: {listing}. Name the one to read with --split.")
    sheet = sheets.pop(fitting[0])
    if sheets:
        log.warning("%s: read sheet %r, and left out %s.", name, sheet.title, quoted(sheets))
    if count := formulas[fitting[0]]:
        log.warning("%s: read %d formula(s) as their saved values, or as text if none was saved.", sheet.name, count)
    return sheet


def _values(name: str, sheet: Any, saved: Any) -> tuple[Grid, int]:
    """Return a sheet's cells, and count its formulas. `saved` is the same sheet with their results in their place."""
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    saved.reset_dimensions()
    grid: Grid = []
    formulas, width, results = 0, 1, enumerate(saved.iter_rows())
    for index, row in enumerate(sheet.iter_rows()):
        if count := sum(cell.data_type == "f" for cell in row):
            formulas += count
            pairs = zip(row, next(result for at, result in results if at == index), strict=True)
            # A formula that gave "" has a type but no value; one that was never calculated has neither.
            row = [cell if result.value is None and result.data_type != "str" else result for cell, result in pairs]
        grid.append(list(trimmed(list(map(_value, row)))))
        width = max(width, len(grid[-1]))
        if grid[-1] or index >= EXCEL_ROWS:
            check_shape(name, index + 1, width)
    return grid, formulas


def _value(cell: Any) -> Cell:
    value = getattr(cell.value, "text", cell.value)  # an array formula is an object
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if isinstance(value, str) else value


def _fits(sheet: Sheet, wanted: Wanted) -> bool:
    """Whether a sheet has the required columns, or rivals for them. A one-column page of notes has not."""
    named = wanted.named_in(sheet.columns)
    try:
        find_columns(sheet, wanted)
    except FsqsError:
        return named > 1
    return named > 0


def _storable(cell: Cell, row_number: int) -> Cell:
    """Keep what Excel can hold as it is, and turn the rest into text."""
    if is_missing(cell):
        return None
    if (
        (isinstance(cell, int) and abs(cell) < 10**EXCEL_DIGITS)
        or (isinstance(cell, float) and math.isfinite(cell))
        or (isinstance(cell, date | time | timedelta) and getattr(cell, "tzinfo", None) is None)
    ):
        return cell
    text = _UNSAFE.sub(lambda unsafe: f"_x{ord(unsafe[0]):04X}_", as_text(cell))
    if len(text.encode("utf-16-le")) > 2 * EXCEL_CHARACTERS:
        limit = f"the {EXCEL_CHARACTERS:,} characters that Excel can hold"
        raise FsqsError(f"Row {row_number} of the output has a cell longer than {limit}. {_INSTEAD}")
    return text or None
