"""The names that a paper gives to heads, encoders and datasets."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsqs.benchmark.cell import Cell
from fsqs.errors import FsqsError
from fsqs.system.wording import printable

KINDS = ("dataset", "encoder", "head")
OWN_NAME = "own name"
"""Where a renamed head's fingerprint has the name that decides its place in tables."""


def read_display_names(path: Path) -> dict[str, str]:
    """Read a TOML file of `name = "Display name"`, which tables such as `[heads]` may divide."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FsqsError(f"Cannot read the display names {path}: {error.strerror}.") from error
    except ValueError as error:
        example = '"my_head.py:Mine" = "Ours"'
        raise FsqsError(f"{path} is not TOML in UTF-8: {error}. Write each line like {example}.") from error
    sections = [content.pop(f"{kind}s") for kind in KINDS if isinstance(content.get(f"{kind}s"), dict)]
    return checked_names({name: shown for section in (*sections, content) for name, shown in section.items()})


def checked_names(names: Mapping[str, Any]) -> dict[str, str]:
    """Refuse a display name that is no text."""
    for name, shown in names.items():
        if not isinstance(shown, str) or not shown.strip():
            raise FsqsError(f"The display name of {name} must be a text. In TOML, quote a name that has a dot in it.")
    return {printable(name): printable(shown) for name, shown in names.items()}


def with_display_names(cells: Sequence[Cell], names: Mapping[str, str]) -> list[Cell]:
    """Rename what `names` mentions. The cells keep their order."""
    for kind in KINDS:
        owners: dict[str, str] = {}
        for name in sorted({getattr(cell.record, kind) for cell in cells}):
            if (owner := owners.setdefault(names.get(name, name), name)) != name:
                raise FsqsError(f"{owner} and {name} would both be shown as {names.get(name, name)}. Rename one.")

    def shown(cell: Cell) -> Cell:
        changes: dict[str, Any] = {kind: names[old] for kind in KINDS if (old := getattr(cell.record, kind)) in names}
        if "head" in changes:
            changes["head_fingerprint"] = {**cell.record.head_fingerprint, OWN_NAME: cell.record.head}
        return replace(cell, record=replace(cell.record, **changes)) if changes else cell

    return list(map(shown, cells))
