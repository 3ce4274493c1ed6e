"""Content hashes, which name cache entries, pools and cells."""

import hashlib
import json
import os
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
    """List the files below `folder` in a fixed order. Links are followed, and hidden names passed over."""
    files = []
    for root, folders, names in os.walk(folder, followlinks=True):
        above = {path.resolve() for path in (Path(root), *Path(root).parents)}
        folders[:] = [name for name in folders if name[0] != "." and Path(root, name).resolve() not in above]
        files += [Path(root, name) for name in names if name[0] != "."]
    return sorted(files, key=Path.as_posix)


def read_folder(folder: Path) -> dict[str, bytes]:
    """Read a folder's visible files into memory."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in visible_files(folder)}


def folder_digest(folder: Path) -> str:
    """Hash the names and contents of a folder's files."""
    return digest({path.relative_to(folder).as_posix(): file_digest(path) for path in visible_files(folder)})
