"""Data in the layout of the `datasets` library: on the Hugging Face Hub, saved in a folder, or in Parquet files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsqs.errors import FsqsError, UnavailableError, first_line
from fsqs.system.digests import visible_files

HUB_PREFIX = "hf:"
_ADDRESS = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?::(.+))?")
_BATCH = 2048


@dataclass(frozen=True)
class Part:
    """One file or split: its columns' features, its rows and unpacked bytes, and a way to read it in Arrow batches."""

    split: str
    origin: str
    features: dict[str, Any]
    length: int
    size: int
    batches: Callable[[], Iterable[Any]]

    def rows(self, columns: list[str]) -> Iterator[tuple[Any, ...]]:
        """Yield these columns' cells. A class number becomes its name, or None if it is negative."""
        import pyarrow

        try:
            for batch in self.batches():
                yield from zip(*(self._named(name, batch[name].to_pylist()) for name in columns), strict=True)
        except (pyarrow.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
            raise FsqsError(f"{self.origin} is damaged ({first_line(error)}). Export it again.") from error

    def _named(self, column: str, cells: list[Any]) -> list[Any]:
        names = self.features[column].get("names")
        return [None if cell is None or cell < 0 else names[cell] for cell in cells] if names else cells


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
    from pyarrow import ArrowException, parquet

    try:
        schema, about = parquet.read_schema(path), parquet.read_metadata(path)
        declared = json.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    except (ArrowException, OSError, ValueError) as error:
        raise FsqsError(f"{path} is not a readable Parquet file ({first_line(error)}). Export it again.") from error
    features = {name: declared.get(name, {}) for name in schema.names}
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    split = path.stem.split("-")[0]
    return Part(
        split, str(path), features, about.num_rows, size, lambda: parquet.ParquetFile(path).iter_batches(_BATCH)
    )


def _dataset_parts(splits: dict[str, Any], name: str) -> list[Part]:
    def part(split: str, data: Any) -> Part:
        features, arrow = data.features.to_dict(), data.with_format("arrow")  # as Arrow, no image or sound is decoded
        return Part(split, f"{name} ({split})", features, len(data), data.data.nbytes, lambda: arrow.iter(_BATCH))

    return [part(str(split), data) for split, data in splits.items()]
