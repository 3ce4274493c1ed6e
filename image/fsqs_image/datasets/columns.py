"""Reading images and their columns in the layout of the `datasets` library, from a folder or the hub."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fsqs.errors import FsqsError, UnavailableError, first_line
from fsqs.system.digests import visible_files

_BATCH = 2048


@dataclass(frozen=True)
class Part:
    """One file or split: its columns' features, and a way to read it in Arrow batches."""

    split: str
    origin: str
    features: dict[str, Any]
    batches: Callable[[], Iterable[Any]]

    @property
    def image_columns(self) -> list[str]:
        """The names of the columns that hold images."""
        return [name for name, kind in self.features.items() if kind.get("_type") == "Image"]


@dataclass
class Records:
    """Images with their labels and domains."""

    files: list[bytes | Path] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)

    def add(self, file: bytes | Path, name: str, label: str, domain: str = "") -> None:
        """Append one image."""
        self.files.append(file)
        self.names.append(name)
        self.labels.append(label)
        self.domains.append(domain)


def folder_parts(folder: Path) -> list[Part]:
    """List the parts of a folder of Parquet files, or of a saved dataset."""
    files = visible_files(folder)
    if parquet := [path for path in files if path.suffix == ".parquet"]:
        return [_parquet_part(path) for path in parquet]
    if not any(path.name == "state.json" for path in files):
        return []
    import datasets

    try:
        saved = datasets.load_from_disk(folder)
    except Exception as error:
        raise FsqsError(f"Cannot read {folder} as a `datasets` folder: {first_line(error)}") from error
    return _dataset_parts(saved if isinstance(saved, dict) else {"train": saved}, str(folder))


def hub_parts(name: str, revision: str | None = None, remedy: str = "") -> list[Part]:
    """Download a dataset, `ORG/NAME` or `ORG/NAME:CONFIG`, and list its splits."""
    import datasets

    try:
        return _dataset_parts(datasets.load_dataset(*name.split(":", 1), revision=revision), name)
    except Exception as error:
        raise UnavailableError(f"Cannot get {name} from the hub: {first_line(error)} {remedy}".strip()) from error


def read_records(
    parts: Iterable[Part], image: str, label: str, domain: str | None, keep: Callable[[str, str], bool]
) -> Records:
    """Read the rows for which `keep(label, domain)` holds. Class numbers become their names."""
    records = Records()
    for part in parts:
        if missing := [name for name in (image, label, domain) if name and name not in part.features]:
            raise FsqsError(f"{part.origin} has no column {missing[0]!r}. It has {', '.join(part.features)}.")
        for number, (cell, label_name, domain_name) in enumerate(_rows(part, image, label, domain)):
            if keep(label_name, domain_name):
                name = f"in row {number} of {part.origin}"
                if not cell or not (cell.get("bytes") or cell.get("path")):
                    raise FsqsError(f"The image {name} is empty. Remove that row.")
                records.add(cell.get("bytes") or Path(cell["path"]), name, label_name, domain_name)
    return records


def _rows(part: Part, image: str, label: str, domain: str | None) -> Iterator[tuple[Any, str, str]]:
    def named(batch: Any, column: str | None) -> list[str]:
        if not column:
            return [""] * len(batch)
        names, values = part.features[column].get("names"), batch[column].to_pylist()
        return ["" if v is None or (names and v < 0) else names[v] if names else str(v) for v in values]

    try:
        for batch in part.batches():
            yield from zip(batch[image].to_pylist(), named(batch, label), named(batch, domain), strict=True)
    except (OSError, ValueError, IndexError) as error:
        raise FsqsError(f"{part.origin} is damaged: {first_line(error)} Replace it.") from error


def _parquet_part(path: Path) -> Part:
    from pyarrow import parquet

    try:
        schema = parquet.read_schema(path)
        declared = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    except (OSError, ValueError) as error:
        raise FsqsError(f"{path} is not a whole Parquet file: {first_line(error)} Replace it.") from error
    features = {name: declared.get("info", {}).get("features", {}).get(name, {}) for name in schema.names}
    return Part(path.stem.split("-")[0], str(path), features, lambda: parquet.ParquetFile(path).iter_batches(_BATCH))


def _dataset_parts(splits: dict[str, Any], name: str) -> list[Part]:
    def part(split: str, dataset: Any) -> Part:
        arrow = dataset.with_format("arrow")
        return Part(split, f"{name} ({split})", dataset.features.to_dict(), lambda: arrow.iter(_BATCH))

    return [part(str(split), dataset) for split, dataset in splits.items()]
