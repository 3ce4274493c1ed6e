"""JSON and JSON Lines."""

import json
import logging
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from fsqs.data.tables.cells import Cell, as_text, quoted
from fsqs.data.tables.decoding import read_text
from fsqs.data.tables.limits import too_deep
from fsqs.data.tables.table import Sheet, sheet_of_records
from fsqs.errors import FsqsError, first_line

log = logging.getLogger(__name__)

_SHAPE = 'Save one object per row, such as {"text": "My card is lost", "label": "cards"}.'


def read_json(path: Path, encoding: str | None) -> Sheet:
    """Read one JSON document or one per line, whichever the file holds: extensions often get it wrong."""
    name, text = path.name, read_text(path, encoding)
    # str.splitlines would also split at U+2028 and others, which JSON allows inside a string.
    lines = {number: line for number, line in enumerate(re.split("\r\n|\r|\n", text), 1) if line.strip()}
    if not lines:
        return Sheet(name, [], [], [])
    first = next(iter(lines.values())).strip()
    one_per_line = first.startswith("{") and first.endswith("}") and len(lines) > 1
    if one_per_line or (path.suffix.lower() != ".json" and first != "{" and not first.startswith("[")):
        values = [_parse(name, line, number) for number, line in lines.items()]
        return _sheet_of_values(name, values, list(lines))
    values = _rows_of(name, _parse(name, text, 1))
    return _sheet_of_values(name, values, list(range(1, len(values) + 1)))


def write_json_rows(path: Path, names: list[str], rows: list[list[Cell]], *, lines: bool) -> None:
    """Write one object per line, inside a list unless `lines`."""
    encode = json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    objects = [encode(dict(zip(names, map(_finite, row), strict=True))) for row in rows]
    text = "\n".join(objects) if lines else "[\n" + ",\n".join(objects) + "\n]"
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def _finite(cell: Cell) -> Cell:
    """JSON has no NaN or infinity."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return as_text(cell) or None
    if isinstance(cell, list | tuple):
        return list(map(_finite, cell))
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return cell


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"an object has the key {repeated!r} twice")
    return content


def _parse(name: str, text: str, line: int) -> Any:
    place = name if "\n" in text else f"{name}, line {line}"
    try:
        return json.loads(text, object_pairs_hook=_object, strict=False)
    except json.JSONDecodeError as error:
        raise FsqsError(
            f"{name}, line {line + error.lineno - 1}, character {error.colno} is not valid JSON "
            f"({error.msg}). Correct it, or export the file again."
        ) from error
    except RecursionError:
        raise too_deep(place) from None
    except ValueError as error:
        raise FsqsError(f"Cannot read {place}: {first_line(error)}. {_SHAPE}") from error


def _rows_of(name: str, document: Any) -> list[Any]:
    """Find the rows in a list, an object of columns or of rows, or an object that wraps one list."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    wrapped = [key for key, value in lists.items() if value and all(isinstance(row, dict) for row in value)]
    all_lists = bool(lists) and len(lists) == len(document)
    lengths = set(map(len, lists.values()))
    if len(wrapped) == len(lists) > 1:
        raise FsqsError(f"{name} holds several lists of rows: {quoted(wrapped)}. Save each in its own file.")
    if len(wrapped) == 1 and not (all_lists and len(lists) > 1 and len(lengths) == 1):
        if others := [key for key in document if key != wrapped[0]]:
            log.warning("%s: read the rows under %r, and left out %s.", name, wrapped[0], quoted(others))
        return lists[wrapped[0]]
    if all_lists:
        if len(lengths) > 1:
            sizes = ", ".join(f"{key!r} has {len(value)}" for key, value in list(lists.items())[:10])
            raise FsqsError(f"The columns of {name} differ in length: {sizes}. Put null in the gaps.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if document and all(isinstance(column, dict) for column in document.values()):
        # pandas' default: {"text": {"0": ..., "1": ...}, "label": {...}}
        index, *other_indexes = (column.keys() for column in document.values())
        if all(other == index for other in other_indexes) and all(key.isdigit() for key in index):
            return [{heading: column[key] for heading, column in document.items()} for key in index]
        raise FsqsError(f"{name} is an object of objects, which is not a table. {_SHAPE}")
    return [document]


def _sheet_of_values(name: str, values: list[Any], numbers: list[int]) -> Sheet:
    if all(isinstance(value, str) for value in values):
        values = [{"text": value} for value in values]
    for value, number in zip(values, numbers, strict=True):
        if value is not None and not isinstance(value, dict):
            raise FsqsError(f"{name}, row {number} is not an object. {_SHAPE}")
    return sheet_of_records(name, [value or {} for value in values], numbers)
