"""From a file or a hub dataset to a `Table`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsqs.data.hub import HUB_PREFIX, Part, hub_parts, parquet_part
from fsqs.data.spelling import merge_spellings
from fsqs.data.tables.cells import as_name, quoted
from fsqs.data.tables.columns import Wanted, find_columns
from fsqs.data.tables.decoding import read_text
from fsqs.data.tables.delimited import read_delimited
from fsqs.data.tables.formats import JSON_SUFFIXES, readable_suffix
from fsqs.data.tables.formulas import unguard
from fsqs.data.tables.json_rows import read_json
from fsqs.data.tables.limits import check_shape, check_size
from fsqs.data.tables.table import Sheet, Table
from fsqs.data.tables.tidying import tidy
from fsqs.errors import FsqsError, unknown_name

log = logging.getLogger(__name__)

BLANK_DOMAIN = "(blank)"


def read_table(
    source: str | Path,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    need_labels: bool = True,
    need_domains: bool = True,
) -> Table:
    """Read a file, or `hf:ORG/NAME[:CONFIG]`, and find its texts, labels and domains.

    A column is given by its name or its number, or else is found by name; `domain_column="none"` seeks no
    domain. `split` names a hub dataset's split or a workbook's sheet, and `encoding` a text file's codec. Without
    `need_labels` the label column may be missing, and without `need_domains` no domain column is sought.
    """
    choices = {"text": text_column, "label": label_column} | ({"domain": domain_column} if need_domains else {})
    wanted = Wanted(choices, required=("text", "label") if need_labels else ("text",))
    sheet = tidy(_read_sheet(str(source), wanted, split, encoding))
    found = find_columns(sheet, wanted)
    if len(sheet.columns) == 1 and not wanted.named_in(sheet.columns):
        log.warning("%s: took %r as the header. If it is a text, put 'text' above it.", sheet.name, *sheet.columns)

    values = {role: _column(sheet, role, index) for role, index in found.items()}
    texts = [text.strip().replace("\r\n", "\n").replace("\r", "\n") for text in values["text"]]
    labels = merge_spellings(values.get("label", [""] * len(texts)), f"{sheet.name}: labels")
    domains = None
    if "domain" in values:
        domains = [name or BLANK_DOMAIN for name in merge_spellings(values["domain"], f"{sheet.name}: domains")]
    _warn_of_swallowed_rows(sheet, texts, labels)
    used = {role: as_name(sheet.columns[index]) for role, index in found.items()}
    given: dict[str, Any] = vars(sheet) | {
        "name": str(source) if str(source).startswith(HUB_PREFIX) else Path(source).name
    }
    return Table(**given, source=str(source), texts=texts, labels=labels, domains=domains, used=used)


def read_listing(
    path: Path, label_column: str | None, domain_column: str | None, encoding: str | None = None
) -> Iterator[tuple[str, str, str]]:
    """Read a table that labels files, and yield each row's file, label and domain, which is "" if there is none."""
    wanted = Wanted({"file": None, "label": label_column, "domain": domain_column}, required=("file", "label"))
    sheet = tidy(_read_sheet(str(path), wanted, None, encoding))
    values = {role: _column(sheet, role, index) for role, index in find_columns(sheet, wanted).items()}
    for row, number in enumerate(sheet.row_numbers):
        for role, column in values.items():
            if not column[row].strip():
                raise FsqsError(f"{path}, row {number} has no {role}. Fill it in, or remove the row.")
        yield values["file"][row].strip(), values["label"][row], values["domain"][row] if "domain" in values else ""


def _read_sheet(source: str, wanted: Wanted, split: str | None, encoding: str | None) -> Sheet:
    if source.startswith(HUB_PREFIX):
        parts = {part.split: part for part in hub_parts(source)}
        if split is not None and split not in parts:
            raise unknown_name("split", split, parts)
        return _sheet_of_parts(source, [part for part in parts.values() if split in (None, part.split)])
    path = Path(source)
    try:
        suffix, size = readable_suffix(path), path.stat().st_size
        if not path.is_file():
            raise FsqsError(f"{path} is a folder or a device. Give the path of a file.")
        check_size(path.name, size, unpacked=False)
        if suffix == ".xlsx":
            from fsqs.data.tables.workbook import read_workbook

            return read_workbook(path, wanted, split)
        if split is not None:
            raise FsqsError(f"{path.name} has no splits or sheets to choose {split!r} from. Leave out --split.")
        if suffix == ".parquet":
            return _sheet_of_parts(path.name, [parquet_part(path)])
        text = read_text(path, encoding)
    except OSError as error:
        raise FsqsError(f"Cannot read {source}: {error.strerror or error}. Check the path and permissions.") from error
    if suffix in JSON_SUFFIXES:
        return read_json(path.name, text, lines=suffix != ".json")
    return read_delimited(path.name, text, suffix, wanted)


def _sheet_of_parts(name: str, parts: list[Part]) -> Sheet:
    columns = list(parts[0].features)
    check_shape(name, sum(part.length for part in parts), len(columns))
    check_size(name, sum(part.size for part in parts), unpacked=True)
    rows = [list(row) for part in parts for row in part.rows(columns)]
    return Sheet(name, columns, rows, range(1, len(rows) + 1))


def _column(sheet: Sheet, role: str, index: int) -> list[str]:
    """Spell a column's cells, without the apostrophes that guard formulas in delimited text."""
    cells = [row[index] for row in sheet.rows]
    if sheet.delimiter is not None:
        plain = list(map(unguard, cells))
        if count := sum(before != after for before, after in zip(cells, plain, strict=True)):
            log.warning("%s: read %d %s(s) without the apostrophe that marks them as text.", sheet.name, count, role)
        return plain
    for number, cell in zip(sheet.row_numbers, cells, strict=True):
        if isinstance(cell, list | tuple | dict):
            raise FsqsError(
                f"{sheet.name}, row {number} has a list or an object in {quoted([sheet.columns[index]])}. "
                f"Keep one {role} per row, or choose another column with --{role}-column."
            )
    return list(map(as_name, cells))


def _warn_of_swallowed_rows(sheet: Sheet, texts: list[str], labels: list[str | None]) -> None:
    """Two stray quotes make valid CSV of the rows between them. A label after a delimiter gives that away."""
    known = set(labels)
    for number, text in zip(sheet.row_numbers, texts, strict=True):
        if sheet.delimiter and any(known & set(line.split(sheet.delimiter)[1:]) for line in text.split("\n")[:-1]):
            place = f"{sheet.name}, row {number}"
            log.warning("%s has a text that seems to contain other rows. Look for a stray quote in it.", place)
            return
