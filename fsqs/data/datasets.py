"""From the name of a dataset or an encoder to the thing itself, through whichever track offers it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsqs.data.pool import Pool
from fsqs.data.vectors import read_npz
from fsqs.errors import FsqsError, UnavailableError, unknown_name
from fsqs.system.hardware import Hardware
from fsqs.system.locations import data_dir
from fsqs.system.naming import parse_name
from fsqs.system.settings import build
from fsqs.tracks import DataRequest, Track, track_for, tracks

if TYPE_CHECKING:
    from fsqs.encoding.encoder import Encoder


def parse_dataset(text: str, folder: Path | None, seed: int, settings: Mapping[str, Any]) -> DataRequest:
    """Read `NAME(key=value)`. Its own settings win over `settings`, in which None stands for no choice."""
    source, own = parse_name(text)
    merged = {key: value for key, value in settings.items() if value is not None} | own
    request = build(DataRequest, source, merged, source=source, data_dir=data_dir(folder), seed=seed)
    if request.per_class is not None and request.per_class < 0:
        raise FsqsError(f"per_class must be 1 or more, or 0 for every row, not {request.per_class}.")
    if seed < 0:
        raise FsqsError(f"seed must be 0 or more, not {seed}.")
    return request


def located(request: DataRequest) -> DataRequest:
    """Check that a dataset is built in or exists, looking in the data folder too."""
    source, builtin = request.source, [name for track in tracks() for name in track.datasets]
    if source in builtin or source.startswith("hf:") or (source and Path(source).expanduser().exists()):
        return request
    if source and request.data_dir and (request.data_dir / source).exists():
        return replace(request, source=str(request.data_dir / source))
    if Path(source).suffix or "/" in source or "\\" in source:
        raise UnavailableError(f"There is no file or folder {source}. Check the path; write hf:ORG/NAME for the hub.")
    raise unknown_name("dataset", source, builtin, "A table, an .npz file or a folder of images works too.")


def track_of(request: DataRequest) -> Track:
    """Find the track of a located dataset. Text is asked last, as it takes any file or hub dataset."""
    builtin = (track for track in tracks() if request.source in track.datasets)
    for track in chain(builtin, (track for track in reversed(tracks()) if track.reads(request.source))):
        return track
    raise FsqsError(f"{request.source} is not a regular file or folder. Save it as a file first.")


def open_dataset(request: DataRequest) -> Pool:
    """Read a dataset, and cap its classes."""
    request = located(request)
    if request.source.lower().endswith(".npz"):
        request.refuse("split", "text_column", "label_column", "domain_column")
        pool = read_npz(Path(request.source).expanduser())
    else:
        pool = track_of(request).load(request)
    pool = replace(pool, drop_small_classes=pool.drop_small_classes or request.drop_small_classes)
    return pool.capped(pool.per_class if request.per_class is None else request.per_class, request.seed)


def open_encoder(text: str, modality: str, hardware: Hardware) -> Encoder:
    """Make the encoder `NAME(key=value)` for inputs of a modality. No model is loaded yet."""
    name, settings = parse_name(text)
    for track in tracks():
        if track.modality != modality and name in track.encoders and not Path(name).exists():
            raise FsqsError(f"{name} is one of the {track.modality} encoders, and this is {modality} data.")
    return track_for(modality).encoder(name, settings, hardware)


def default_encoder(pool: Pool) -> str:
    """Name the encoder to use when the user names none."""
    name = track_for(pool.inputs.modality).default_encoder
    if not name:
        raise FsqsError(
            f"Name an --encoder for {pool.name}: a folder from `fsqs train`, or one of `fsqs list encoders`."
        )
    return name
