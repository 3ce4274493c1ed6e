"""Content hashes, which name cache entries, pools and cells."""

import hashlib
import json
from pathlib import Path


def digest(content: object) -> str:
    """Hash anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def content_key(content: bytes) -> bytes:
    """Name one input in 16 bytes."""
    return hashlib.sha256(content).digest()[:16]


def file_digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def visible_files(folder: Path) -> list[Path]:
    """List the files below `folder` in a fixed order, without hidden files and folders."""
    files = (path for path in folder.rglob("*") if path.is_file())
    shown = (path for path in files if not any(part[0] == "." for part in path.relative_to(folder).parts))
    return sorted(shown, key=Path.as_posix)


def folder_digest(folder: Path) -> str:
    """Hash the names and contents of a folder's files."""
    return digest({path.relative_to(folder).as_posix(): file_digest(path) for path in visible_files(folder)})
