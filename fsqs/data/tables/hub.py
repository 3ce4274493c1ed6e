"""Datasets on the Hugging Face Hub."""

import re
from typing import Any

import datasets

from fsqs.data.tables.cells import Cell
from fsqs.data.tables.formats import HUB_PREFIX
from fsqs.data.tables.limits import check_shape, check_unpacked_size
from fsqs.data.tables.table import Sheet, sheet_of_records
from fsqs.errors import FsqsError, UnavailableError, first_line, unknown_name

_ADDRESS = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?::(.+))?")


def read_hub(source: str, split: str | None) -> Sheet:
    """Read one split of `hf:ORG/NAME` or `hf:ORG/NAME:CONFIG`, or all of them in turn."""
    address = _ADDRESS.fullmatch(source.removeprefix(HUB_PREFIX))
    if not address:
        raise FsqsError(f"{source!r} doesn't name a dataset. Write hf:ORG/NAME or hf:ORG/NAME:CONFIG.")
    try:
        splits = datasets.load_dataset(address[1], address[2])
    except Exception as error:  # the hub, the network and each file format raise their own types
        if isinstance(error, ValueError) and re.match("Config name is missing|BuilderConfig", str(error)):
            raise FsqsError(
                f"Choose a configuration, as in hf:{address[1]}:CONFIG. "
                + " ".join(str(error).partition("Example of usage")[0].split())[:600]
            ) from error
        raise UnavailableError(
            f"Cannot fetch {source} ({first_line(error)}). Check the name and the network, and set HF_TOKEN "
            "if the dataset is private or gated."
        ) from error
    if split is not None and split not in splits:
        raise unknown_name("split", split, map(str, splits))
    parts = list(splits.values()) if split is None else [splits[split]]
    check_shape(source, sum(map(len, parts)), max((part.num_columns for part in parts), default=0))
    check_unpacked_size(source, sum(part.data.nbytes for part in parts))
    return sheet_of_records(source, [record for part in parts for record in _records(source, part)])


def _records(source: str, part: Any) -> list[dict[str, Cell]]:
    records = part.with_format("arrow")[:].to_pylist()  # as Arrow, no image or sound is decoded
    for column, feature in part.features.items():
        if isinstance(feature, datasets.ClassLabel):
            names: dict[int | None, str | None] = {None: None, -1: None}
            names.update(enumerate(feature.names))
            for record in records:
                if record[column] not in names:
                    raise FsqsError(
                        f"{source} has no name for class {record[column]} of {column!r}. "
                        "Export the dataset to a file, and correct it there."
                    )
                record[column] = names[record[column]]
    return records
