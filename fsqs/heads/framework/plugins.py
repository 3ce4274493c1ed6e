"""Heads from a user's file or another package."""

from __future__ import annotations

import ast
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import Tensor

from fsqs.errors import FsqsError, unknown_name
from fsqs.heads.framework.base import EpisodeHead, Head
from fsqs.system.digests import digest
from fsqs.system.settings import build


@dataclass(frozen=True)
class FunctionHead(EpisodeHead):
    """A function of one episode, `f(support, labels, query, **settings)`. Its attributes are its traits."""

    function: Callable[..., Any]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        for trait in ("transductive", "assumes_balance", "paper"):
            object.__setattr__(self, trait, getattr(self.function, trait, getattr(Head, trait)))

    def episode_scores(self, support: Tensor, labels: Tensor, query: Tensor) -> Any:
        return self.function(support, labels, query, **self.settings)


def instantiate(target: Any, name: str, settings: dict[str, Any]) -> Head:
    """Make a head from a subclass of `Head`, an instance, or a function of one episode."""
    if isinstance(target, Head) and not settings:
        return target
    if inspect.isclass(target) and issubclass(target, Head):
        if inspect.isabstract(target):
            raise FsqsError(f"{name} must define {' and '.join(sorted(target.__abstractmethods__))}.")
        return build(target, name, settings)
    if inspect.isfunction(target):
        try:
            inspect.signature(target).bind("support", "labels", "query", **settings)
        except TypeError as error:
            raise FsqsError(f"{name} must take (support, labels, query) and its settings: {error}.") from error
        return FunctionHead(target, settings)
    raise FsqsError(f"{name} is not a head. Subclass fsqs.Head, or write a function of (support, labels, query).")


def read_source(path: str) -> str:
    """Read a file of heads."""
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise FsqsError(f"Cannot read the head's file {path}: {getattr(error, 'strerror', error)}.") from error


def neighbour_sources(path: str | None, source: str | None) -> list[str]:
    """Return the sources of the modules beside a file that it imports, directly or through each other."""
    found: dict[Path, str] = {}
    waiting = [source] if path and source else []
    while waiting:
        for node in ast.walk(ast.parse(waiting.pop())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
                file = Path(str(path)).expanduser().parent / f"{name.replace('.', '/')}.py"
                if file.is_file() and file not in found:
                    found[file] = read_source(str(file))
                    waiting.append(found[file])
    return list(found.values())


def from_source(path: str, source: str, attribute: str) -> Any:
    """Run a file's `source` as a module, once, and return one of its attributes."""
    name = f"fsqs_outside_{digest(source)[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        folder = str(Path(path).expanduser().resolve().parent)
        sys.path.append(folder)  # as for a script, its neighbours can be imported
        try:
            exec(compile(source, path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise FsqsError(f"{path} failed to load: {describe_failure(error, path)}") from error
        finally:
            sys.path.remove(folder)
    found = vars(sys.modules[name])
    if attribute not in found:
        defined = [key for key, value in found.items() if getattr(value, "__module__", None) == name]
        raise unknown_name(f"head in {path}", attribute, defined)
    return found[attribute]


def describe_failure(error: BaseException, path: str | None = None) -> str:
    """Give an exception in one line, with the last line of `path`, or of any file, that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if path in (None, frame.filename)]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
