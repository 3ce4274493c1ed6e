"""Suite files: grids of datasets × encoders × protocols × heads × seeds, in TOML."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fsqs.benchmark.request import Request
from fsqs.data.datasets import located, open_encoder, parse_dataset, track_of
from fsqs.errors import FsqsError, UnavailableError, check_version, unknown_name
from fsqs.heads.framework.registry import HeadSpec, expanded
from fsqs.system.hardware import Hardware
from fsqs.system.naming import parse_name, split_outside_brackets, with_settings
from fsqs.tracks import DataRequest, tracks, training_track

VERSION = 1
T = TypeVar("T")
Many = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value]), Field(min_length=1)
]
Count = Annotated[int, Field(ge=1)]
_AXES = ("ways", "shots", "queries", "imbalance", "shift")


def _balanced(value: Any) -> Any:
    return None if value is False or value in ("none", "balanced") else value


class Grid(BaseModel):
    """One block. A key that takes a list takes a single value too."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    datasets: Many[str] | None = None
    encoders: Many[str] | None = None
    heads: Many[str] | None = None
    ways: Many[Annotated[int, Field(ge=2)]] | None = None
    shots: Many[Count] | None = None
    queries: Many[Count] | None = None
    imbalance: Many[Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_balanced)]] | None = None
    shift: Many[bool] | None = None
    seeds: Many[Annotated[int, Field(ge=0)]] | None = None
    episodes: Count | None = None
    support_domains: Many[str] | None = None
    query_domains: Many[str] | None = None
    split: str | None = None
    per_class: Annotated[int, Field(ge=0)] | None = None
    precision: Literal["fp32", "bf16"] | None = None


class Suite(Grid):
    """The file. Its own keys are the defaults of its `[[grid]]` blocks, or with none, its one grid."""

    version: int = VERSION
    grid: list[Grid] = []
    models: dict[str, dict[str, Any]] = {}


def read_suite(
    path: Path,
    data_dir: Path | None,
    device: str,
    overrides: dict[str, Any],
    train_episodes: int | None = None,
) -> list[Request]:
    """Check a whole suite, and expand it. Those of `overrides` that aren't None replace every grid's keys."""
    suite = _parse(path)
    budget = {"episodes": train_episodes, "validation_episodes": min(train_episodes, 100)} if train_episodes else {}
    models = {name: {**settings, **budget} for name, settings in suite.models.items()}
    for name, settings in models.items():
        with _blaming(path, f"models.{name}"):
            training_track().check_training(settings, {})
    expander = _Expander(path, data_dir, device, models)
    requests: list[Request] = []
    for index, block in enumerate(suite.grid or [Grid()]):
        given = block.model_dump(exclude_none=True)
        chosen = {key: value for key, value in overrides.items() if value is not None}
        grid = suite.model_copy(update=given | chosen)
        where = {
            key: f"grid[{index}].{key}"
            for key in Grid.model_fields
            if suite.grid and (key in given or getattr(grid, key) is None)
        }
        requests += expander.expand(grid, where)
    return requests


def without(requests: list[Request], skipped: list[str]) -> list[Request]:
    """Leave out the requests whose dataset or encoder has one of these names."""
    names = [{request.data.source, parse_name(request.encoder or "")[0]} - {""} for request in requests]
    for name in skipped:
        if not any(name in own for own in names):
            raise unknown_name("dataset or encoder to skip", name, set().union(*names))
    return [request for request, own in zip(requests, names, strict=True) if own.isdisjoint(skipped)]


def _parse(path: Path) -> Suite:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FsqsError(f"Cannot read the suite {path}: {error.strerror}. For a dataset, use --dataset.") from error
    except ValueError as error:
        raise FsqsError(f"The suite {path} is not TOML in UTF-8: {error}") from error
    check_version(f"The suite {path}", content.get("version", VERSION), VERSION)
    try:
        return Suite.model_validate(content)
    except ValidationError as error:
        raise FsqsError("\n".join(f"{path}: {_problem(problem)}" for problem in error.errors())) from None


def _problem(problem: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] == "extra_forbidden":
        known = (Grid if len(problem["loc"]) > 1 else Suite).model_fields
        return f"{key}: {unknown_name('key', problem['loc'][-1], known)}"
    plainly = {"list_type": "Write each block as [[grid]]", "too_short": "The list is empty"}
    return f"{key}: {plainly.get(problem['type'], problem['msg'])}."


@contextmanager
def _blaming(path: Path, key: str) -> Iterator[None]:
    try:
        yield
    except FsqsError as error:
        raise FsqsError(f"{path}: {key}: {error}") from error


class _Expander:
    """Turns grids into requests. A path is looked for beside the suite first."""

    def __init__(self, path: Path, data_dir: Path | None, device: str, models: dict[str, dict[str, Any]]) -> None:
        self.path, self.data_dir, self.device, self.models = path, data_dir, device, models

    def expand(self, grid: Grid, where: dict[str, str]) -> Iterator[Request]:
        def blaming(key: str) -> Any:
            return _blaming(self.path, where.get(key, key))

        hardware = Hardware(self.device, grid.precision or "fp32")
        for key in ("datasets", "heads"):
            if not getattr(grid, key):
                raise FsqsError(f"{self.path}: {where.get(key, key)}: this key is required.")
        with blaming("heads"):
            names = [name for text in grid.heads or () for name in split_outside_brackets(text, ",")]
            heads = tuple(HeadSpec.parse(name, self.path.parent) for name in expanded(names))
        fixed = {key: getattr(grid, key) for key in ("episodes", "support_domains", "query_domains")}
        protocols = [
            {
                key: value
                for key, value in {**fixed, **dict(zip(_AXES, values, strict=True))}.items()
                if value is not None
            }
            for values in product(*(getattr(grid, axis) or [None] for axis in _AXES))
        ]
        encoders: list[str | None] = list(grid.encoders or [None])  # type: ignore[list-item]
        for dataset, seed, encoder in product(grid.datasets or (), grid.seeds or [0], encoders):
            with blaming("datasets"):
                data = self._dataset(dataset, seed, grid)
            with blaming("encoders"):
                location, model = self._encoder(encoder, data, hardware)
            yield from (Request(data, protocol, encoder, heads, hardware, location, model) for protocol in protocols)

    def _dataset(self, text: str, seed: int, grid: Grid) -> DataRequest:
        data = parse_dataset(text, self.data_dir, seed, {"split": grid.split, "per_class": grid.per_class})
        if not any(data.source in track.datasets for track in tracks()):
            data = replace(data, source=self._beside(data.source))
        located(data)
        return data

    def _encoder(
        self, text: str | None, data: DataRequest, hardware: Hardware
    ) -> tuple[str | None, dict[str, Any] | None]:
        if text is None:
            return None, None
        name, settings = parse_name(text)
        if name in self.models:
            training_track().check_training(self.models[name], settings)
            return None, self.models[name]
        known = any(name in track.encoders for track in tracks())
        location = with_settings(name if known else self._beside(name), settings)
        # A model that can't be fetched is no fault of the file: its cells are reported as not run.
        with suppress(UnavailableError):
            open_encoder(location, track_of(located(data)).modality, hardware)
        return location, None

    def _beside(self, name: str) -> str:
        return str(self.path.parent / name) if (self.path.parent / name).exists() else name
