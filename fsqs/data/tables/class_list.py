"""Reading the classes' names and descriptions."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsqs.data.spelling import fold
from fsqs.data.tables.cells import as_name, count_filled, quoted, trimmed
from fsqs.data.tables.decoding import read_text
from fsqs.data.tables.limits import check_size
from fsqs.data.tables.roles import SYNONYMS, Wanted, heading_key
from fsqs.data.tables.sources import read_sheet
from fsqs.errors import FsqsError
from fsqs.system.locations import user_path

Classes = str | Path | Sequence[Any] | Mapping[Any, str | None]

_NAMES = ("name", *SYNONYMS["name"], "names", "classes", "labels", "categories", "intents")
_DESCRIPTIONS = ("description", *SYNONYMS["description"], "descriptions")


def read_classes(given: Classes, encoding: str | None = None) -> dict[str, str]:
    """Map each class to its description, which may be empty. `given` is a file, a list or a dict."""
    if isinstance(given, str | Path):
        where, pairs = str(given), _pairs_in(user_path(given), encoding)
    else:
        where, pairs = "classes", given.items() if isinstance(given, Mapping) else [(name, "") for name in given]
    classes: dict[str, str] = {}
    spelling: dict[str, str] = {}
    for pair in pairs:
        name, description = (as_name(cell).strip() for cell in pair)
        if description and not fold(name):
            raise FsqsError(f"In {where}, the description {quoted([description])} has no name. Give it one.")
        if fold(name) and classes.setdefault(spelling.setdefault(fold(name), name), description) != description:
            raise FsqsError(f"{where} describes the class {name!r} twice. Keep one description.")
    if not classes:
        raise FsqsError(f"{where} names no class. Write one class a line.")
    return classes


def _pairs_in(path: Path, encoding: str | None) -> Iterable[tuple[Any, Any]]:
    if not path.is_file():
        raise FsqsError(f"There is no file {path}. --classes takes a file that has one class a line.")
    check_size(path.name, path.stat().st_size, unpacked=False)
    if path.suffix.lower() == ".json":
        with suppress(ValueError, RecursionError):  # the table reader says what is wrong with it
            content = json.loads(read_text(path, encoding))
            if isinstance(content, dict) and all(isinstance(value, str | None) for value in content.values()):
                return content.items()
            if isinstance(content, list) and all(isinstance(value, str | int) for value in content):
                return [(name, "") for name in content]
    elif path.suffix.lower() in ("", ".txt"):
        lines = [line.split("\t", 1) for line in read_text(path, encoding).splitlines() if line.strip()]
        if not lines or not _is_header(re.split("[,;\t]", "\t".join(lines[0])), 2):
            return [(line[0], "".join(line[1:])) for line in lines]
    sheet = read_sheet(str(path), Wanted({"name": None, "description": None}, required=()), None, encoding)
    # The reader looks for a header. Where there is none, what it took for one is a class, as are the rows above.
    above = [] if _is_header(sheet.columns, 1) else sheet.above
    grid = [list(row) for row in [*above, sheet.columns, *sheet.rows] if count_filled(row)]
    return _named_columns(path, grid) if grid else []


def _is_header(row: Sequence[Any], least: int) -> bool:
    return sum(heading_key(cell) in (*_NAMES, *_DESCRIPTIONS) for cell in row) >= least


def _named_columns(path: Path, grid: list[list[Any]]) -> list[tuple[Any, Any]]:
    keys = list(map(heading_key, trimmed(grid[0])))
    name = next((keys.index(key) for key in _NAMES if key in keys), None)
    description = next((keys.index(key) for key in _DESCRIPTIONS if key in keys), None)
    if name is not None or description is not None:
        grid = grid[1:]
    if len(keys) > 2 and name is None:
        raise FsqsError(
            f"{path} has {len(keys)} columns, and none is clearly the classes. Write one class a line, or put the "
            "headings name and description above them."
        )
    if name is None:
        name = int(description == 0)
    if description is None and len(keys) <= 2:
        description = 1 - name
    padded = [[*row, *[""] * (len(keys) + 1)] for row in grid]
    return [(row[name], "" if description is None else row[description]) for row in padded]
