"""From a head's name to the head."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fsqs.errors import FsqsError, unknown_name
from fsqs.heads import transforms
from fsqs.heads.composition import Composed
from fsqs.heads.framework import plugins
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import HEADS, TRANSFORMS
from fsqs.system.digests import digest
from fsqs.system.naming import parse_name, split_outside_brackets, with_settings
from fsqs.system.settings import build
from fsqs.tracks import tracks

TRAINED = "trained"


@dataclass(frozen=True)
class HeadSpec:
    """A head's name as typed, with the source of the file that it names. It travels where a head can't."""

    name: str
    source: str | None = None
    path: str | None = None

    @classmethod
    def parse(cls, text: str, beside: Path = Path()) -> HeadSpec:
        """Check a name such as `l2+tp(epsilon=0.1)` or `my_file.py:MyHead` by building its head once."""
        path = _file_of(parse_name(cls(text).classifier)[0])
        if path and (beside / path).is_file():
            path = str(beside / path)
        spec = cls(text.strip(), plugins.read_source(path) if path else None, path)
        spec.build(_builtin("proto")())
        return spec

    @property
    def steps(self) -> list[str]:
        """The transforms in the name, in order."""
        return split_outside_brackets(self.name, "+")[:-1]

    @property
    def classifier(self) -> str:
        """The last part of the name, with its settings."""
        return split_outside_brackets(self.name, "+")[-1]

    def ending_in(self, classifier: str) -> HeadSpec:
        """Put the same transforms before another classifier."""
        return dataclasses.replace(self, name="+".join([*self.steps, classifier]))

    @property
    def is_trained(self) -> bool:
        """Whether this is the head that a checkpoint was trained with."""
        return self.classifier == TRAINED

    def build(self, trained: Head | None = None) -> Head:
        """Make the head. `trained` is the encoder's own, if this is that."""
        steps = tuple(map(_transform, self.steps))
        if not self.is_trained:
            name, settings = parse_name(self.classifier)
            head = plugins.instantiate(self._target(name), name, settings)
        elif trained is None:
            raise FsqsError("The head 'trained' needs an encoder made by `fsqs train`. Name another head.")
        else:
            head = trained
        if steps and head.needs_inputs:
            raise FsqsError(f"{self.classifier} tunes the encoder itself, so it takes no transforms.")
        return Composed(steps, head) if steps else head

    def fingerprint(self) -> dict[str, Any]:
        """Describe all that decides the head's answers: its name, which holds its settings, and its code."""
        code = [engine_digest(), self.source, *plugins.neighbour_sources(self.path, self.source)]
        if not self.is_trained:
            target = self._target(parse_name(self.classifier)[0])
            owners = inspect.getmro(target if inspect.isclass(target) else type(target))
            for name in sorted({getattr(target, "__module__", ""), *(owner.__module__ for owner in owners)}):
                if name not in sys.stdlib_module_names and not name.startswith(("fsqs.", "fsqs_outside_")):
                    with suppress(OSError, TypeError, KeyError):
                        code.append(inspect.getsource(sys.modules[name]))
        return {"name": self.name, "code": digest(code)}

    def _target(self, name: str) -> Any:
        if path := _file_of(name):
            return plugins.from_source(self.path or path, self.source or "", name.rpartition(":")[2])
        if name in HEADS:
            return _builtin(name)
        offered = {key: target for track in tracks() for key, (target, _) in track.heads.items()}
        if name in offered:
            return resolve_name(offered[name])
        points = entry_points(group="fsqs.heads")
        if name in points.names:
            return points[name].load()
        if name in TRANSFORMS:
            raise FsqsError(f"{name!r} is a transform. Put a head after it, as in {name}+proto.")
        if "(" in name:
            raise FsqsError(f"In {name!r}, write settings as name(key=value, ...).")
        raise unknown_name(
            "head", name, [*HEADS, *offered, *points.names, TRAINED], "Name your own as my_file.py:MyHead."
        )


@cache
def engine_digest() -> str:
    """Hash the built-in heads, with the solvers and transforms that any head may use."""
    paths = (path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".json"))
    return digest({path.name: path.read_text(encoding="utf-8") for path in paths})


def head(name: str, /, **settings: Any) -> Head:
    """Make a head by name, as in `head("tp", epsilon=0.1)` or `head("transport+matching")`."""
    spec = HeadSpec(name)
    plain = {key: value.item() if hasattr(value, "item") else value for key, value in settings.items()}
    return HeadSpec.parse(spec.ending_in(with_settings(spec.classifier, plain)).name if settings else name).build()


def expanded(names: Iterable[str]) -> list[str]:
    """Replace `all` by the built-in heads, and drop repeats."""
    return list(dict.fromkeys(one for name in names for one in (HEADS if name == "all" else [name])))


def as_head(given: Any) -> Head:
    """Take a name, a head, its class, or a function of one episode."""
    return head(given) if isinstance(given, str) else plugins.instantiate(given, repr(given), {})


def settings_of(made: Head) -> dict[str, Any]:
    """Return a head's plain settings, defaults included, for the record."""
    inner = made.head if isinstance(made, Composed) else made
    names: list[str] = [field.name for field in dataclasses.fields(inner)] if dataclasses.is_dataclass(inner) else []
    values = {name: getattr(inner, name) for name in names}
    if hasattr(recipe := getattr(inner, "recipe", None), "_asdict"):
        values |= recipe._asdict()  # type: ignore[union-attr]
    return {name: value for name, value in values.items() if isinstance(value, int | float | str | None)}


def _builtin(name: str) -> type[Head]:
    return resolve_name(f"fsqs.heads.{HEADS[name][0]}")


def _file_of(name: str) -> str | None:
    if name.endswith(".py"):
        raise FsqsError(f"Say which head of {name} to use, as in {name}:MyHead.")
    path = name.rpartition(":")[0]
    return path if path.endswith(".py") else None


def _transform(text: str) -> transforms.Transform:
    name, settings = parse_name(text)
    if name not in transforms.BY_NAME:
        raise unknown_name("transform", name, transforms.BY_NAME, "The head comes last, as in l2+proto.")
    return build(transforms.BY_NAME[name], name, settings)
