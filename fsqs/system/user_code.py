"""A user's Python file, with the modules beside it that it imports."""

from __future__ import annotations

import ast
import builtins
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions
from pathlib import Path
from types import ModuleType
from typing import Any

from fsqs.errors import FsqsError, unknown_name
from fsqs.system.digests import digest

MODULE_PREFIX = "fsqs_outside_"  # stored estimators name a file's classes under this


@dataclass(frozen=True)
class UserFile:
    """The sources as they were read. They travel to other machines, and they are what a key hashes."""

    path: str
    source: str
    neighbours: tuple[tuple[str, str], ...] = ()
    """The path, from the file's folder, and the source of each."""

    @classmethod
    def read(cls, path: str) -> UserFile:
        """Read a file, and what it imports from its own folder, directly or not."""
        folder, source = Path(path).expanduser().parent, _read(Path(path))
        found: dict[str, str] = {}
        waiting = [source]
        while waiting:
            for name in _imported(waiting.pop()):
                for file in sorted([*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]):
                    if (place := file.relative_to(folder).as_posix()) not in found and not _installed(name):
                        found[place] = _read(file)
                        waiting.append(found[place])
        return cls(path, source, tuple(sorted(found.items())))

    def digest(self) -> str:
        """Hash the code, wherever it lies."""
        return digest([self.source, self.neighbours] if self.neighbours else self.source)

    def attribute(self, name: str, kind: str) -> Any:
        """Run the file, once for each content, and return the `kind` of thing that it calls `name`."""
        module = f"{MODULE_PREFIX}{self.digest()[:16]}"
        if module not in sys.modules:
            self._run(module)
        found = vars(sys.modules[module])
        if name not in found:
            defined = [key for key, value in found.items() if getattr(value, "__module__", None) == module]
            raise unknown_name(f"{kind} in {self.path}", name, defined)
        return found[name]

    def _run(self, name: str) -> None:
        folder = Path(self.path).expanduser().resolve().parent
        importer = _Importer(name, folder, dict(self.neighbours))
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=self.path, __path__=[], __builtins__=importer.builtins)
        sys.meta_path.insert(0, importer)
        sys.path.append(str(folder))  # for what no import statement names
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise FsqsError(f"{self.path} failed to load: {describe_failure(error, self.path)}") from error
        finally:
            sys.path.remove(str(folder))


class _Importer(MetaPathFinder, Loader):
    """Makes a file's neighbours its submodules, so that two files' neighbours of one name stay apart."""

    def __init__(self, package: str, folder: Path, sources: Mapping[str, str]) -> None:
        self.package, self.folder, self.sources = package, folder, sources
        self.builtins = {**vars(builtins), "__import__": self._import}

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = f"{self.package}.{name.partition('.')[0]}"
        if level or not self.find_spec(top):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[top]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        stem = rest.replace(".", "/")
        is_package = any(place.startswith(f"{stem}/") for place in self.sources)
        place = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        if package != self.package or not (is_package or place in self.sources):
            return None
        return ModuleSpec(name, self, origin=place, is_package=is_package)

    def exec_module(self, module: Any) -> None:
        place = module.__spec__.origin
        vars(module).update(__file__=str(self.folder / place), __builtins__=self.builtins)
        exec(compile(self.sources.get(place, ""), module.__file__, "exec"), vars(module))


def named_file(name: str, kind: str) -> str | None:
    """Return the file in `my_file.py:Name`, or None if `name` has another form."""
    if name.endswith(".py"):
        raise FsqsError(f"Say which {kind} of {name} to use, as in {name}:My{kind.capitalize()}.")
    path = name.rpartition(":")[0]
    return path if path.endswith(".py") else None


def describe_failure(error: BaseException, path: str | None = None) -> str:
    """Give an exception in one line, with the last line of `path`, or of any file, that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if path in (None, frame.filename)]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def _read(path: Path) -> str:
    try:
        return path.expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise FsqsError(f"Cannot read the file {path}: {getattr(error, 'strerror', error)}.") from error


def _imported(source: str) -> Iterator[str]:
    """Yield the top-level names that a source imports. A syntax error is reported when the source is run."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


@cache
def _installed(name: str) -> bool:
    return name in sys.stdlib_module_names or name.split("_")[0] == "fsqs" or name in packages_distributions()
