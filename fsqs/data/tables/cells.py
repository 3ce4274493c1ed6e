"""What a cell says, whatever its type or spelling."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeAlias

Cell: TypeAlias = Any

SURROGATE = re.compile("[\ud800-\udfff]")  # half of a character, which JSON can hold and UTF-8 can't


def is_missing(cell: Cell) -> bool:
    """Whether a cell has no value at all. Data frames export a missing value as NaN."""
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_blank(cell: Cell) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def count_filled(row: Iterable[Cell]) -> int:
    return sum(not is_blank(cell) for cell in row)


def trimmed(row: Sequence[Cell]) -> Sequence[Cell]:
    """Drop a row's trailing blank cells."""
    end = len(row)
    while end and is_blank(row[end - 1]):
        end -= 1
    return row[:end]


def as_text(cell: Cell) -> str:
    """Spell a cell for a format that has only text."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, datetime):
        return cell.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if isinstance(cell, bool | list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=as_text)
    return str(cell)


def as_name(cell: Cell) -> str:
    """Spell a label or a heading. 3.0 is "3": a column of integers with gaps is often stored as floats."""
    if isinstance(cell, float | Decimal) and math.isfinite(cell) and cell == int(cell):
        return str(int(cell))
    return as_text(cell)


def quoted(names: Iterable[Cell], most: int = 30) -> str:
    """List names for a message."""
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in map(as_name, names)]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
