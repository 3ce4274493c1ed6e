"""Data in the layout of the `datasets` library: on the Hugging Face Hub, saved in a folder, or in Parquet files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsqs.errors import FsqsError, UnavailableError, first_line
from fsqs.system.digests import visible_files

HUB_PREFIX = "hf:"
_ADDRESS = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?::(.+))?")
_BATCH, _IMAGE_BATCH = 2048, 64


@dataclass(frozen=True)
class Part:
    """One file or split: its columns' features, its number of rows, and a way to read it in Arrow batches."""

    split: str
    origin: str
    features: dict[str, Any]
    length: int
    sizes: Callable[[], Iterable[int]]
    """Amounts that add up to the unpacked bytes. A caller with a limit can stop at it."""
    batches: Callable[[int], Iterable[Any]]
    """Takes the rows in a batch."""

    @property
    def image_columns(self) -> list[str]:
        """The names of the columns that hold images."""
        return [name for name, kind in self.features.items() if isinstance(kind, dict) and kind.get("_type") == "Image"]

    def rows(self, columns: list[str]) -> Iterator[tuple[Any, ...]]:
        """Yield these columns' cells. A class number becomes its name, or None if it is negative."""
        with _reading(self.origin):
            for batch in self.batches(_IMAGE_BATCH if self.image_columns else _BATCH):
                yield from zip(*(_named(batch[name].to_pylist(), self.features[name]) for name in columns), strict=True)


def hub_parts(source: str, revision: str | None = None, remedy: str = "") -> list[Part]:
    """Download `hf:ORG/NAME` or `hf:ORG/NAME:CONFIG`, and list its splits."""
    import datasets

    address = _ADDRESS.fullmatch(source.removeprefix(HUB_PREFIX))
    if not address:
        raise FsqsError(f"{source!r} doesn't name a dataset. Write hf:ORG/NAME or hf:ORG/NAME:CONFIG.")
    try:
        return _dataset_parts(datasets.load_dataset(*address.groups(), revision=revision), source)
    except Exception as error:  # the hub, the network and each file format raise their own types
        if re.match("Config name is missing|BuilderConfig", str(error)):
            choices = " ".join(str(error).partition("Example of usage")[0].split())[:600]
            raise FsqsError(f"Choose a configuration, as in hf:{address[1]}:CONFIG. {choices}") from error
        remedy = remedy or "Check the name and the network, and set HF_TOKEN if the dataset is private or gated."
        raise UnavailableError(f"Cannot fetch {source} ({first_line(error)}). {remedy}") from error


def folder_parts(folder: Path) -> list[Part]:
    """List the parts of a folder of Parquet files, or of a saved dataset."""
    files = visible_files(folder)
    parts = [parquet_part(path) for path in files if path.suffix == ".parquet"]
    if parts or not any(path.name == "state.json" for path in files):
        return parts
    import datasets

    try:
        saved = datasets.load_from_disk(folder)
    except Exception as error:
        raise FsqsError(f"Cannot read {folder} as a `datasets` folder: {first_line(error)}") from error
    return _dataset_parts(saved if isinstance(saved, dict) else {"train": saved}, str(folder))


def parquet_part(path: Path) -> Part:
    """Describe a Parquet file, without reading its rows."""
    from pyarrow import parquet

    with _reading(str(path)):
        schema, length = parquet.read_schema(path), parquet.read_metadata(path).num_rows
        declared = json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return Part(
        path.stem.split("-")[0],
        str(path),
        {name: declared.get(name, {}) for name in schema.names},
        length,
        lambda: _parquet_sizes(path),
        lambda size: parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False).iter_batches(size),
    )


def _dataset_parts(splits: dict[str, Any], name: str) -> list[Part]:
    def part(split: str, data: Any) -> Part:
        features, arrow = data.features.to_dict(), data.with_format("arrow")  # as Arrow, no image or sound is decoded
        return Part(split, f"{name} ({split})", features, len(data), lambda: [data.data.nbytes], arrow.iter)

    return [part(str(split), data) for split, data in splits.items()]


@contextmanager
def _reading(origin: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise FsqsError(
            f"{origin} is not a readable Parquet or Arrow file ({first_line(error)}). Export it again."
        ) from error


def _named(cells: list[Any], feature: Any) -> list[Any]:
    """Name the classes of a `ClassLabel` column, or of a column of lists of them."""
    if isinstance(feature, dict) and isinstance(names := feature.get("names"), list):
        return [None if cell is None or cell < 0 else names[cell] for cell in cells]
    if isinstance(feature, dict) and "names" in feature.get("feature", ()):
        return [_named(cell, feature["feature"]) if isinstance(cell, list) else cell for cell in cells]
    return cells


def _parquet_sizes(path: Path) -> Iterator[int]:
    """The file states its size with each repeated value stored once, so count the repeats without making them."""
    from pyarrow import parquet

    with _reading(str(path)):
        about = parquet.read_metadata(path)
        for number, group in enumerate(map(about.row_group, range(about.num_row_groups))):
            chunks = list(map(group.column, range(group.num_columns)))
            yield max(group.total_byte_size, 4 * sum(chunk.num_values for chunk in chunks))
            coded = [c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY" and c.has_dictionary_page]
            table = parquet.ParquetFile(path, metadata=about, read_dictionary=coded).read_row_group(number, coded)
            yield sum(_repeated_bytes(array) for column in table.columns for array in column.chunks)


def _repeated_bytes(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary)
        return max(0, lengths.take(array.indices).sum(min_count=0).as_py() - lengths.sum(min_count=0).as_py())
    if types.is_struct(array.type):
        return sum(map(_repeated_bytes, array.flatten()))
    return _repeated_bytes(array.values) if types.is_nested(array.type) else 0
