"""Excel workbooks."""

import io
import logging
import math
import re
import warnings
import zipfile
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from fsqs.data.spelling import fold
from fsqs.data.tables.cells import Cell, as_text, count_filled, is_missing, quoted
from fsqs.data.tables.columns import Wanted, find_columns, find_header
from fsqs.data.tables.limits import check_shape, check_unpacked_size
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError, first_line, unknown_name

log = logging.getLogger(__name__)

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15

# A character that XML can't carry is stored as _x001B_, and so is an underscore that looks like such a code.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPED = re.compile(r"_x((?i:00[01][0-9A-F]|005F|FFF[EF]))_")

Grid = list[list[Cell]]


def read_workbook(path: Path, wanted: Wanted, title: str | None) -> Sheet:
    """Read the sheet called `title`, or else the only one that has the wanted columns."""
    grids, formulas = _load(path, title)
    sheets = {
        title: _sheet(f"{path.name} (sheet {title!r})", grid, wanted)
        for title, grid in grids.items()
        if any(map(count_filled, grid))
    }
    if not sheets:
        return Sheet(path.name, [], [], [])
    fitting = [title for title, sheet in sheets.items() if len(sheets) == 1 or _fits(sheet, wanted)]
    if len(fitting) != 1:
        listing = "; ".join(f"{title!r} has {quoted(sheet.columns, 8)}" for title, sheet in sheets.items())
        raise FsqsError(f"{path.name} has several sheets: {listing}. Name the one to read with --split.")
    [title] = fitting
    if others := [other for other in sheets if other != title]:
        log.warning("%s: read sheet %r, and left out %s.", path.name, title, quoted(others))
    if formulas[title]:
        log.warning(
            "%s: read %d formula(s) as their saved values, or as text where no value was saved.",
            sheets[title].name,
            formulas[title],
        )
    return replace(sheets[title], title=title)


def storable_grid(columns: list[Cell], rows: Grid) -> Grid:
    """Return the header and the rows as Excel can hold them, or say why it can't."""
    if len(rows) >= EXCEL_ROWS or len(columns) > EXCEL_COLUMNS:
        raise FsqsError(
            f"An Excel sheet holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns. "
            "Write a .csv or .parquet file instead."
        )
    return [[_storable(cell, number) for cell in row] for number, row in enumerate((columns, *rows), 1)]


def write_workbook(path: Path, columns: list[Cell], rows: Grid, title: str) -> None:
    """Write one sheet, in which no string becomes a formula."""
    grid = storable_grid(columns, rows)
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet(title)
    try:
        for row in grid:
            sheet.append([_string_cell(sheet, cell) if isinstance(cell, str) else cell for cell in row])
        book.save(content)  # in memory first: openpyxl can't clean up after a full disk
    except OSError:
        with suppress(Exception):  # its temporary file failed; left open, that prints a traceback at exit
            sheet.close()
        raise
    path.write_bytes(content.getvalue())


def _load(path: Path, title: str | None) -> tuple[dict[str, Grid], dict[str, int]]:
    """Return each sheet's values, and how many of them came from formulas."""
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other parts that aren't read
        try:
            with zipfile.ZipFile(stream) as archive:
                check_unpacked_size(path.name, sum(member.file_size for member in archive.infolist()))
            with closing(openpyxl.load_workbook(stream, read_only=True)) as book:
                titles = _titles([sheet.title for sheet in book.worksheets], title)
                read = {title: _values(path.name, book[title]) for title in titles}
            for title, (grid, formulas) in read.items():
                if formulas:
                    with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                        _fill_results(book[title], grid, formulas)
        except FsqsError:
            raise
        except Exception as error:  # openpyxl passes on whatever a damaged part causes
            raise FsqsError(
                f"{path.name} is not a readable Excel workbook ({first_line(error)}). Open it, remove any "
                "password, and save it again as .xlsx or CSV."
            ) from error
    return {title: read[title][0] for title in titles}, {title: len(read[title][1]) for title in titles}


def _titles(titles: list[str], choice: str | None) -> list[str]:
    if choice is None:
        return titles
    matches = [title for title in titles if fold(title) == fold(choice)]
    if not matches:
        raise unknown_name("sheet", choice, titles)
    return [choice] if choice in matches else matches


def _values(name: str, sheet: Any) -> tuple[Grid, set[tuple[int, int]]]:
    """Return a sheet's cells, and where its formulas are."""
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    grid: Grid = []
    formulas: set[tuple[int, int]] = set()
    width = 1
    for index, row in enumerate(sheet.iter_rows()):
        values = [_value(cell) for cell in row]
        while values and values[-1] is None:
            values.pop()
        formulas.update((index, column) for column, cell in enumerate(row) if cell.data_type == "f")
        grid.append(values)
        width = max(width, len(values))
        if values or index >= EXCEL_ROWS:
            check_shape(name, index + 1, width)
    return grid, formulas


def _fill_results(sheet: Any, grid: Grid, formulas: set[tuple[int, int]]) -> None:
    sheet.reset_dimensions()
    for index, row in enumerate(sheet.iter_rows()):
        for column, cell in enumerate(row):
            # A formula that gave "" has a type but no value; one that was never calculated has neither.
            if (index, column) in formulas and (cell.value is not None or cell.data_type == "str"):
                grid[index][column] = _value(cell)


def _value(cell: Any) -> Cell:
    value = getattr(cell.value, "text", cell.value)  # an array formula is an object
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if isinstance(value, str) else value


def _sheet(name: str, grid: Grid, wanted: Wanted) -> Sheet:
    start = find_header(grid, wanted) + 1
    return Sheet(name, grid[start - 1], grid[start:], range(start + 1, len(grid) + 1), above=grid[: start - 1])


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
        raise FsqsError(
            f"Row {row_number} of the output has a cell longer than the {EXCEL_CHARACTERS:,} characters that "
            "Excel can hold. Write a .csv, .json or .parquet file instead."
        )
    return text or None


def _string_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell
