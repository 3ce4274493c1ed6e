"""From a dataset's name to its pool, through whichever track offers it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from fsqs.data.class_names import described
from fsqs.data.class_split import half_of_classes
from fsqs.data.features import arrays
from fsqs.data.features.files import read_feature_file
from fsqs.data.features.table import read_vector_table
from fsqs.data.joining import joined, without_items_of
from fsqs.data.pool import Pool, encode_values
from fsqs.errors import FsqsError, UnavailableError, unknown_name
from fsqs.system.locations import data_dir, user_path
from fsqs.system.naming import parse_name, split_outside_brackets
from fsqs.system.settings import Seed, build, checked
from fsqs.tracks import DataRequest, Track, tracks

DATASET_SETTINGS = {
    name: kind for name, kind in get_type_hints(DataRequest).items() if name not in ("source", "data_dir", "seed")
}
_FOR_ANY_POOL = (
    *("per_class", "max_rows", "domains", "drop_small_classes", "download"),
    *("exclude", "classes", "class_split", "class_seed", "multi_label"),
)
_FOR_READERS = [name for name in DATASET_SETTINGS if name not in _FOR_ANY_POOL]


def parse_dataset(text: str, folder: Path | None, seed: int, settings: Mapping[str, Any]) -> DataRequest:
    """Read `NAME(key=value)`. Its own settings win over `settings`, in which None stands for no choice."""
    source, bracketed = parse_name(text)
    merged = {key: value for key, value in settings.items() if value is not None} | bracketed
    checked(Seed, seed, "seed")
    return build(DataRequest, source, merged, source=source, data_dir=data_dir(folder), seed=seed)


def refuse_overruled(datasets: Sequence[object], settings: Mapping[str, Any]) -> None:
    """Refuse a setting that would reach no dataset, because each has another value in its brackets."""
    bracketed = [parse_name(one)[1] if isinstance(one, str) else {} for one in datasets]
    for key, value in settings.items():
        if value is not None and all(key in own and own[key] != value for own in bracketed):
            raise FsqsError(f"--{key.replace('_', '-')} {value} is at odds with {datasets[0]}. Give only one of them.")


def located(request: DataRequest) -> DataRequest:
    """Check that a dataset is built in or exists, looking in the data folder too."""
    source, builtin = request.source, [name for track in tracks() for name in track.datasets]
    if source in builtin or source.startswith("hf:") or (source and user_path(source).exists()):
        return request
    if source and request.data_dir and (request.data_dir / source).exists():
        return replace(request, source=str(request.data_dir / source))
    if Path(source).suffix or "/" in source or "\\" in source:
        raise UnavailableError(f"There is no file or folder {source}. Check the path; write hf:ORG/NAME for the hub.")
    raise unknown_name("dataset", source, builtin, "A table, a file of vectors or a folder of images works too.")


def track_of(request: DataRequest) -> Track:
    """Find the track of a located dataset. The fallback is asked last."""
    builtin = (track for track in tracks() if request.source in track.datasets)
    for track in chain(builtin, (track for track in reversed(tracks()) if track.reads(request.source))):
        return track
    raise FsqsError(f"{request.source} is not a regular file or folder. Save it as a file first.")


def open_dataset(request: DataRequest, pool: Pool | None = None) -> Pool:
    """Read a dataset, unless its pool is given, and cap its classes."""
    if pool is not None:
        request.refuse(*_FOR_READERS)
    else:
        pool = _read(located(request))
    pool = pool.with_split_labels() if request.multi_label and not pool.multi_label else pool
    if pool.multi_label and (request.per_class or request.class_split):
        raise FsqsError("--per-class and --class-split need one label a row. To take fewer rows, use --max-rows.")
    if request.classes:
        pool = described(pool, request.classes)
    if request.domains:
        pool = _within(pool, request.domains)
    if request.exclude:
        names = split_outside_brackets(request.exclude, ",")
        others = [open_dataset(parse_dataset(name, request.data_dir, request.seed, {"per_class": 0})) for name in names]
        pool = without_items_of(pool, others, " or ".join(names))
        if not len(pool):
            raise FsqsError(f"Every row of {pool.name} is in {request.exclude} too. Exclude something else.")
    pool = replace(pool, drop_small_classes=pool.drop_small_classes or request.drop_small_classes)
    usual = None if request.max_rows else pool.per_class
    pool = pool.capped(usual if request.per_class is None else request.per_class, request.seed)
    pool = pool.sampled(request.max_rows, request.seed) if request.max_rows else pool
    return half_of_classes(pool, request.class_split, request.class_seed) if request.class_split else pool


def _within(pool: Pool, domains: str) -> Pool:
    known = list(map(str, pool.domain_names))
    names = [domains] if domains in known else [name.strip() for name in domains.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise unknown_name(f"domain of {pool.name}", unknown[0], filter(None, known))
    pool = pool.select(np.isin(known, names)[pool.domains])
    codes, kept = encode_values(pool.domain_names[domain] for domain in pool.domains)
    return replace(pool, domains=codes, domain_names=kept, notes=(*pool.notes, f"Domains kept: {'; '.join(names)}."))


def _read(request: DataRequest) -> Pool:
    if not any(request.source in track.corrupted_datasets for track in tracks()):
        request.refuse("corruptions")
    if request.source.lower().endswith(arrays.SUFFIXES):
        return read_feature_file(request)
    request.refuse("label_file")
    track = track_of(request)
    if request.source not in track.datasets and (pool := read_vector_table(request)) is not None:
        return pool
    request.refuse("vector_column")
    if request.source in track.datasets or not track.fallback:
        request.refuse("identity_column", "split_column", "label_separator")
    return track.load(request)


def open_splits(request: DataRequest, support_split: str, query_split: str, published: bool = True) -> Pool:
    """Read two splits as one pool, with all their rows unless a cap was asked for.

    With `published`, a few-shot split gets the query split that was published with it.
    """
    request.refuse("split")
    if support_split == query_split:
        raise FsqsError(f"--support-split and --query-split are both {query_split}. To sample from one, use --split.")
    classes, request = request.classes, replace(request, per_class=request.per_class or 0, classes=None)
    support = open_dataset(replace(request, split=support_split))
    query_split = support.companions.get(query_split, query_split) if published else query_split
    pool = joined(support, open_dataset(replace(request, split=query_split)))
    return described(pool, classes) if classes else pool
