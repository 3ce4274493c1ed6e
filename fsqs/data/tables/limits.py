"""Limits far above real use, so that a wrong or damaged file is refused before it fills the memory."""

from fsqs.errors import FsqsError

MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 1_000_000_000  # an xlsx or Parquet file, once decompressed
MAX_CELLS = 50_000_000  # rows × columns
MAX_CELL_CHARACTERS = 1_000_000
MAX_JSON_DEPTH = 50  # lists and objects inside one cell

_SMALLER = "Split the table, or remove the columns that aren't needed."


def check_file_size(name: str, size: int) -> None:
    _check_bytes(f"{name} is", size, MAX_FILE_BYTES)


def check_unpacked_size(name: str, size: int) -> None:
    _check_bytes(f"{name} unpacks to", size, MAX_UNPACKED_BYTES)


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise FsqsError(
            f"{name} reaches {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells. {_SMALLER}"
        )


def too_deep(place: str) -> FsqsError:
    return FsqsError(
        f"{place} nests lists or objects beyond the limit of {MAX_JSON_DEPTH} levels. Save one flat object per row."
    )


def _check_bytes(subject: str, size: int, limit: int) -> None:
    if size > limit:
        raise FsqsError(f"{subject} {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB. {_SMALLER}")
