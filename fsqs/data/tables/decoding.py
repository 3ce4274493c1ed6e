"""Turning a text file's bytes into text, in whichever encoding it was saved."""

import logging
from pathlib import Path

import chardet

from fsqs.errors import FsqsError

log = logging.getLogger(__name__)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a file in `encoding`, or else in the one that chardet finds. Line ends stay as they are."""
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"PAR1\x15", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise FsqsError(f"{path.name} is not text. Rename it to .xlsx, .xls or .parquet if it is one, or unpack it.")
    # UTF-7 and HZ are left out because ordinary ASCII can look like them.
    codec = encoding or chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=("utf-7", "hz"))["encoding"]
    codec, remedy = codec or "utf-8", "Name its encoding, as in --encoding cp1252, or save it again as UTF-8."
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        raise FsqsError(f"{path.name}, line {line} is not valid {codec}. {remedy}") from error
    except (LookupError, ValueError) as error:
        raise FsqsError(f"--encoding {codec!r} is not a text encoding. Try utf-8, cp1252, cp1251 or gbk.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FsqsError(f"{path.name}, line {line} holds a NUL byte: the file is damaged, or is not text. {remedy}")
    if not encoding and not codec.lower().startswith(("utf", "ascii")):
        log.warning("%s is not UTF-8, so it was read as %s. Do its letters look wrong? %s", path.name, codec, remedy)
    return text.lstrip("\ufeff").removesuffix("\x1a")
