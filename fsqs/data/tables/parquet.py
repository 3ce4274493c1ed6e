"""Parquet."""

import logging
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fsqs.data.tables.cells import Cell, as_text, is_missing
from fsqs.data.tables.limits import check_shape, check_unpacked_size
from fsqs.data.tables.table import Sheet
from fsqs.errors import FsqsError, first_line

log = logging.getLogger(__name__)


def read_parquet(path: Path) -> Sheet:
    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(path.name, sum(group.total_byte_size for group in groups))
            check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns)
            content = file.read()
            columns = [column.to_pylist() for column in content.columns]
        except FsqsError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise FsqsError(
                f"{path.name} is not a readable Parquet file ({first_line(error)}). Export it again."
            ) from error
    rows = list(map(list, zip(*columns, strict=True)))
    return Sheet(path.name, content.column_names, rows, range(1, len(rows) + 1))


def write_parquet(path: Path, names: list[str], rows: list[list[Cell]]) -> None:
    arrays = [_array(name, [row[index] for row in rows]) for index, name in enumerate(names)]
    with path.open("wb") as stream:
        pq.write_table(pa.table(arrays, names=names), stream)


def _array(name: str, cells: list[Cell]) -> Any:
    """Keep a column's type if it has one that Parquet can store, and otherwise store it as text."""
    kinds = {type(cell) for cell in cells if not is_missing(cell)}
    if len(kinds) <= 1 or all(kind is int or issubclass(kind, float) for kind in kinds):
        try:
            array = pa.array(cells, type=None if kinds else pa.string(), from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass
        else:
            if "struct<>" not in str(array.type):  # Parquet has no empty objects
                return array
    log.warning("Column %r has no one type that Parquet can store, so it was written as text.", name)
    return pa.array([None if is_missing(cell) else as_text(cell) for cell in cells], type=pa.string())
