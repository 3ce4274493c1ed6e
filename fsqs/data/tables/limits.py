"""Limits far above real use, so that a wrong or damaged file is refused before it fills the memory."""

from fsqs.errors import FsqsError

MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 1_000_000_000  # a gzip, xlsx or Parquet file, once decompressed
MAX_CELLS = 50_000_000  # rows × columns
MAX_CELL_CHARACTERS = 1_000_000
MAX_JSON_DEPTH = 50  # lists and objects inside one cell

_SMALLER = "Split the table, or remove the columns that aren't needed."


def check_size(name: str, size: int, *, unpacked: bool) -> None:
    verb, limit = ("unpacks to at least", MAX_UNPACKED_BYTES) if unpacked else ("is", MAX_FILE_BYTES)
    if size > limit:
        raise FsqsError(f"{name} {verb} {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB. {_SMALLER}")


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise FsqsError(f"{name} reaches {rows:,} × {columns:,} cells; the limit is {MAX_CELLS:,} cells. {_SMALLER}")


def too_deep(place: str) -> FsqsError:
    return FsqsError(f"{place} nests lists or objects beyond the limit of {MAX_JSON_DEPTH} levels. Flatten it.")


def too_long(place: str) -> FsqsError:
    remedy = "Shorten it, or look for a quote that is never closed."
    return FsqsError(f"{place} has a cell longer than the limit of {MAX_CELL_CHARACTERS:,} characters. {remedy}")
