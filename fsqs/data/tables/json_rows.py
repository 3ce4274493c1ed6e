"""JSON and JSON Lines."""

import json
import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any

from fsqs.data.tables.cells import Cell, as_text, quoted
from fsqs.data.tables.limits import check_shape, too_deep
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError

log = logging.getLogger(__name__)

_SHAPE = 'Save one object per row, such as {"text": "My card is lost", "label": "cards"}.'
_NOT_SPACE = re.compile(r"\S")
_NOT_FINITE = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}  # JSON has none of these


def read_json(name: str, text: str, lines: bool) -> Sheet:
    """Read one JSON document or one per line, whichever the text holds: extensions often get it wrong."""
    values, numbers = _documents(name, re.sub("\r\n?", "\n", text))
    if len(values) == 1 and not (lines and isinstance(values[0], dict) and "\n" not in text.strip()):
        values = _rows_of(name, values[0])
        numbers = list(range(1, len(values) + 1))
    if all(isinstance(value, str) for value in values):
        values = [{"text": value} for value in values]
    for value, number in zip(values, numbers, strict=True):
        if not isinstance(value, dict | None):
            raise FsqsError(f"{name}, row {number} is not an object. {_SHAPE}")
    columns = list(dict.fromkeys(key for value in values for key in value or ()))
    check_shape(name, len(values), len(columns))
    return Sheet(name, columns, [list(map((value or {}).get, columns)) for value in values], numbers)


def write_json_rows(path: Path, names: list[str], rows: list[list[Cell]], *, lines: bool) -> None:
    """Write one object per line, inside a list unless `lines`."""
    rows = json.loads(json.dumps(rows, default=as_text), parse_constant=_NOT_FINITE.get)
    objects = [json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) for row in rows]
    text = "\n".join(objects) if lines else "[\n" + ",\n".join(objects) + "\n]"
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def _documents(name: str, text: str) -> tuple[list[Any], list[int]]:
    """Return the documents that follow one another in `text`, and the line on which each begins."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    values, lines, line, start, end = [], [], 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"{name}, line {error.lineno}, character {error.colno}"
            raise FsqsError(f"{place} is not valid JSON ({error.msg}). Correct it, or export it again.") from error
        except RecursionError:
            raise too_deep(name) from None
        except ValueError as error:
            raise FsqsError(f"Cannot read {name} from line {line} on: {error}. {_SHAPE}") from error
        values.append(value)
        lines.append(line)
    return values, lines


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(content := dict(pairs)) < len(pairs):
        raise ValueError(f"an object has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return content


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
    if all_lists and len(lengths) > 1:
        sizes = ", ".join(f"{key!r} has {len(value)}" for key, value in list(lists.items())[:10])
        raise FsqsError(f"The columns of {name} differ in length: {sizes}. Put null in the gaps.")
    if all_lists:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in document.values()):
        index = dict.fromkeys(key for column in document.values() for key in column)  # pandas' {"text": {"0": ...}}
        return [{heading: column.get(key) for heading, column in document.items()} for key in index]
    return [document]
