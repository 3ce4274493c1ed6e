"""Making a sheet rectangular, and saying what that left out."""

import logging
from dataclasses import replace

from fsqs.data.tables import limits
from fsqs.data.tables.cells import Cell, count_filled, is_blank, quoted, trimmed
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError

log = logging.getLogger(__name__)


def tidy(sheet: Sheet) -> Sheet:
    """Drop the empty rows and the trailing empty columns, pad short rows, and enforce the limits on cells."""
    kept = [index for index, row in enumerate(sheet.rows) if not all(map(is_blank, row))]
    if not kept:
        found = f"only the header {quoted(sheet.columns)}" if sheet.columns else "nothing"
        raise FsqsError(f"{sheet.name} has no rows: it holds {found}. It needs a header, then rows.")
    rows, numbers = [sheet.rows[index] for index in kept], [sheet.row_numbers[index] for index in kept]
    width = max(len(trimmed(row)) for row in (sheet.columns, *rows))
    limits.check_shape(sheet.name, len(rows), width)
    if sheet.delimiter is None:  # delimited text was checked as it was parsed
        _check_cells(f"The header of {sheet.name}", sheet.columns)
        for number, row in zip(numbers, rows, strict=True):
            _check_cells(f"{sheet.name}, row {number}", row)

    if titles := [next(cell for cell in row if not is_blank(cell)) for row in sheet.above if count_filled(row)]:
        log.warning("%s: left out %d row(s) above the header: %s.", sheet.name, len(titles), quoted(titles, 3))
    if empty := kept[-1] + 1 - len(kept):
        log.warning("%s: left out %d empty row(s).", sheet.name, empty)
    padding = [None if sheet.delimiter is None else ""] * width
    columns, *rows = (row if len(row) == width else (row + padding)[:width] for row in (sheet.columns, *rows))
    return replace(sheet, columns=columns, rows=rows, row_numbers=numbers)


def _check_cells(place: str, cells: list[Cell], depth: int = 0) -> None:
    if depth > limits.MAX_JSON_DEPTH:
        raise limits.too_deep(place)
    for cell in cells:
        if isinstance(cell, list | tuple | dict):
            _check_cells(place, [*cell, *cell.values()] if isinstance(cell, dict) else list(cell), depth + 1)
        elif isinstance(cell, str) and len(cell) > limits.MAX_CELL_CHARACTERS:
            raise limits.too_long(place)
