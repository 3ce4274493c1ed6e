"""Image files, which are held as bytes or read from disk on demand."""

from contextlib import suppress
from pathlib import Path

from fsqs.errors import FsqsError
from fsqs.system.atomic import atomic_path
from fsqs.system.digests import content_key
from fsqs.system.locations import cache_dir

ImageFile = bytes | Path
MOST_BYTES_HELD = 256 * 2**20
"""A dataset's images are held in memory only up to this size."""


def content_of(file: ImageFile) -> bytes:
    """Return a file's bytes."""
    try:
        return file if isinstance(file, bytes) else file.read_bytes()
    except OSError as error:
        raise FsqsError(f"Cannot read the image {file!s}: {error.strerror}.") from error


def on_disk(file: ImageFile) -> Path:
    """Give bytes a file in the cache, named by their content. One that is there already is checked, and kept."""
    if isinstance(file, Path):
        return file
    name = content_key(file).hex()
    path = cache_dir().absolute() / "fsqs-images" / name[:2] / name
    with suppress(OSError):
        if path.read_bytes() == file:
            return path
    with atomic_path(path, durable=False) as scratch:
        scratch.write_bytes(file)
    return path
