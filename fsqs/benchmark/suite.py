"""From a suite, or from one grid's keys, to requests."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from fsqs.benchmark.grid import PROTOCOL_KEYS, VERSION, Grid, Suite, given, validated
from fsqs.benchmark.head_list import head_specs
from fsqs.benchmark.request import Request
from fsqs.data.datasets import DATASET_SETTINGS, located, parse_dataset, refuse_overruled, track_of
from fsqs.data.pool import Pool
from fsqs.encoding.encoder import Encoder
from fsqs.encoding.prefixes import with_own_prefix
from fsqs.encoding.registry import open_encoder
from fsqs.episodes.protocol import SETTINGS
from fsqs.errors import FsqsError, UnavailableError, check_version, unknown_name
from fsqs.system.hardware import Hardware
from fsqs.system.locations import user_path
from fsqs.system.naming import encoder_parts, parse_name, with_settings
from fsqs.system.settings import PositiveInt, changed_settings, checked
from fsqs.tracks import DataRequest, tracks, training_track

DEFAULT_HEADS = ("proto", "tp")


def requests_of(
    suite: Path | None,
    *,
    device: str = "auto",
    data_dir: str | Path | None = None,
    skip: str | Sequence[str] = (),
    train_episodes: int | None = None,
    **keys: Any,
) -> list[Request]:
    """Expand the arguments of `fsqs.run`."""
    folder = Path(data_dir) if data_dir else None
    train_episodes = checked(PositiveInt | None, train_episodes, "train_episodes")
    if suite:
        return _suite_requests(suite, keys, folder, device, train_episodes, [skip] if isinstance(skip, str) else skip)
    if train_episodes or skip:
        raise FsqsError("--train-episodes and --skip are for suites. Leave them out.")
    return _grid_requests(keys, folder, device)


def _grid_requests(keys: Mapping[str, Any], data_dir: Path | None, device: str) -> list[Request]:
    """Check and expand the keys that flags or keywords gave."""
    grid = {"heads": DEFAULT_HEADS, **given(validated(Grid, keys))}
    if "datasets" not in grid:
        raise FsqsError('Name a suite or some datasets. To try things out: fsqs.run(datasets="sample")')
    refuse_overruled(grid["datasets"], grid)
    return list(_Expander(None, data_dir, device).expand(grid, {}))


def _suite_requests(
    path: Path,
    overrides: Mapping[str, Any],
    data_dir: Path | None,
    device: str,
    train_episodes: int | None,
    skipped: Sequence[str],
) -> list[Request]:
    """Check a whole suite, and expand it. Those of `overrides` that aren't None replace every grid's keys."""
    suite, replaced = read_suite(path), given(validated(Grid, overrides))
    budget = {"episodes": train_episodes, "validation_episodes": min(train_episodes, 100)} if train_episodes else {}
    models = {name: {**settings, **budget} for name, settings in suite.models.items()}
    for name, settings in models.items():
        with _blaming(path, f"models.{name}"):
            training_track().check_training(settings, {})
    from_file = frozenset({"encoders", "heads"} - replaced.keys())
    expander = _Expander(path, data_dir, device, models, from_file, frozenset(skipped))
    requests: list[Request] = []
    for index, block in enumerate(suite.grid or [Grid()]):
        grid = given(suite) | given(block) | replaced
        inherited = given(suite).keys() - given(block).keys()
        where = {key: f"grid[{index}].{key}" for key in Grid.model_fields if suite.grid and key not in inherited}
        for key in ("datasets", "heads"):
            if key not in grid:
                raise FsqsError(f"{path}: {where.get(key, key)}: this key is required.")
        with _blaming(path, where.get("datasets", "datasets")):
            grid["datasets"] = [_overridden(dataset, replaced) for dataset in grid["datasets"]]
        requests += expander.expand(grid, where)
    return _without(requests, skipped)


def _overridden(dataset: Any, flags: Mapping[str, Any]) -> Any:
    """A flag overrides the file, also in a dataset's brackets."""
    own = parse_name(dataset)[1] if isinstance(dataset, str) else {}
    changed = {key: flags[key] for key in own if key in flags}
    return with_settings(dataset, changed) if changed else dataset


def _without(requests: list[Request], skipped: Sequence[str]) -> list[Request]:
    """Leave out the requests whose dataset, encoder or group has one of these names."""
    names = [{request.data.source, request.group, parse_name(request.encoder or "")[0]} - {""} for request in requests]
    for name in skipped:
        if not any(name in some for some in names):
            raise unknown_name("dataset, encoder or group to skip", name, set().union(*names))
    return [request for request, some in zip(requests, names, strict=True) if some.isdisjoint(skipped)]


def suite_path(suite: str | Path) -> Path:
    """Find a suite's file. A name that is no file's may be that of a suite which comes with a track."""
    path, packaged = user_path(suite), {name: path for track in tracks() for name, path in track.suites.items()}
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(suite) not in packaged:
        raise unknown_name("suite", str(suite), packaged, "A TOML file works too. For a dataset, use --dataset.")
    return packaged[str(suite)]


def read_suite(path: Path) -> Any:
    """Read a suite, and check its keys."""
    try:
        content = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FsqsError(f"Cannot read the suite {path}: {error.strerror}. For a dataset, use --dataset.") from error
    except ValueError as error:
        raise FsqsError(f"The suite {path} is not TOML in UTF-8: {error}") from error
    check_version(f"The suite {path}", content.get("version", VERSION), VERSION)
    if "models" in content:  # 40.000 is passed on as typed, so that it isn't taken for 40 episodes
        content["models"] = tomllib.loads(text, parse_float=lambda n: n if n.endswith(".000") else float(n))["models"]
    return validated(Suite, content, str(path))


@contextmanager
def _blaming(path: Path, key: str) -> Iterator[None]:
    try:
        yield
    except FsqsError as error:
        raise FsqsError(f"{path}: {key}: {error}") from error


@dataclass(frozen=True)
class _Expander:
    """Turns grids into requests. A path is looked for beside the suite first."""

    suite: Path | None
    data_dir: Path | None
    device: str
    models: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    from_file: frozenset[str] = frozenset()
    """Which of `encoders` and `heads` are the file's choice, and not a flag's."""
    skipped: frozenset[str] = frozenset()
    """An encoder need not suit a dataset or a group that is skipped."""

    @property
    def folder(self) -> Path:
        return self.suite.parent if self.suite else Path()

    def expand(self, grid: Mapping[str, Any], where: Mapping[str, str]) -> Iterator[Request]:
        def blaming(key: str) -> AbstractContextManager[None]:
            return _blaming(self.suite, where.get(key, key)) if self.suite else nullcontext()

        with blaming("precision"):
            hardware = Hardware(self.device, grid.get("precision", "fp32"))
        with blaming("heads"):
            heads = head_specs(grid["heads"], self.folder)
            for head in heads if "heads" in self.from_file else ():
                if (model := head.language_model()) and "base_url" in changed_settings(model):
                    model.check_address("The suite")
        axes = {key: grid[key] if SETTINGS[key].axis else [grid[key]] for key in PROTOCOL_KEYS if key in grid}
        protocols = [
            {key: value for key, value in zip(axes, values, strict=True) if value is not None}
            for values in product(*axes.values())
        ]
        settings = {key: grid[key] for key in DATASET_SETTINGS if key in grid}
        for dataset, seed, encoder in product(grid["datasets"], grid.get("seeds", [0]), grid.get("encoders", [None])):
            with blaming("datasets"):
                data, pool = dataset_request(dataset, self.suite, self.data_dir, seed, settings)
            request = Request(data, {}, heads, hardware, pool, group=grid.get("group", ""))
            if self.skipped & {data.source, request.group}:
                yield replace(request, encoder=encoder if isinstance(encoder, str) else None)
                continue
            with blaming("encoders"):
                request = self._with_encoder(request, encoder)
            request = replace(request, has_default_heads=grid["heads"] is DEFAULT_HEADS, suite=self.suite)
            yield from (replace(request, protocol=protocol) for protocol in protocols)

    def _with_encoder(self, request: Request, encoder: Any) -> Request:
        if encoder is None:
            return request
        if isinstance(encoder, Encoder):
            return replace(request, encoder=encoder.display_name or type(encoder).__name__, encoder_source=encoder)
        text = _name(encoder, "an encoder's name or path, or an Encoder")
        name, settings = parse_name(text)
        if name in self.models:
            training_track().check_training(self.models[name], settings)
            return replace(request, encoder=text, model=self.models[name])
        named = [text] if self.suite and (self.folder / name).exists() else encoder_parts(text)
        own = [with_own_prefix(part, Path(request.data.source).name, self.folder) for part in named]
        if not self.suite:
            return replace(request, encoder=text, encoder_source="+".join(own) if own != named else None)
        known = {name for track in tracks() for name in track.encoders}
        parts = map(parse_name, own)
        location = "+".join(with_settings(one if one in known else _beside(self.suite, one), own) for one, own in parts)
        # A model that can't be fetched is no fault of the file: its cells are reported as not run.
        with suppress(UnavailableError):
            modality = request.pool.inputs.modality if request.pool else track_of(located(request.data)).modality
            open_encoder(location, modality, request.hardware)
        if "encoders" in self.from_file:
            _check_addresses(location, request.hardware)
        return replace(request, encoder=text, encoder_source=location)


def _check_addresses(encoder: str, hardware: Hardware) -> None:
    """A suite may choose an API's model, but not the server that gets the texts."""
    for part in encoder_parts(encoder):
        if "base_url" in parse_name(part)[1]:
            open_encoder(part, None, hardware).check_address("The suite")


def dataset_request(
    dataset: Any, suite: Path | None, data_dir: Path | None, seed: int, settings: Mapping[str, Any]
) -> tuple[DataRequest, Pool | None]:
    """Check one of a grid's datasets. If it is a pool, that is returned too."""
    if isinstance(dataset, Pool):
        return DataRequest(dataset.name, seed=seed, **settings), dataset
    data = parse_dataset(_name(dataset, "a dataset's name or path, or a Pool"), data_dir, seed, settings)
    if not any(data.source in track.datasets.keys() - track.folder_datasets for track in tracks()):
        data = replace(data, source=_beside(suite, data.source))
    located(data)
    files: dict[str, Any] = {
        key: _beside(suite, name) for key in ("classes", "label_file") if (name := getattr(data, key))
    }
    return replace(data, **files), None


def _beside(suite: Path | None, name: str) -> str:
    return str(suite.parent / name) if suite and (suite.parent / name).exists() else name


def _name(value: Any, expected: str) -> str:
    if not isinstance(value, str | Path):
        raise FsqsError(f"Give {expected}, not a value of type {type(value).__name__}.")
    return str(value)
