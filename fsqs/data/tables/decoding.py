"""Turning a text file's bytes into text, in whichever encoding it was saved."""

import codecs
import logging
import re
from pathlib import Path

from fsqs.errors import FsqsError

log = logging.getLogger(__name__)

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # begins with UTF-16's mark, so it comes first
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_SIGNATURES = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Rename it to .xlsx, or unpack it",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook. In Excel, save it as .xlsx or CSV UTF-8",
    b"PAR1\x15": "a Parquet file. Rename it to .parquet",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
}


def read_text(path: Path) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252, leaving line ends as they are."""
    data = path.read_bytes()
    for signature, diagnosis in _SIGNATURES.items():
        if data.startswith(signature):
            raise FsqsError(f"{path.name} is not text: it is {diagnosis}.")
    encoding = _guess_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise FsqsError(
            f"{path.name}, line {line} is not valid {encoding}: the file is damaged, or mixes encodings. "
            "Save it again as UTF-8."
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FsqsError(
            f"{path.name}, line {line} holds a NUL byte: the file is damaged, or is not text. Save it again as UTF-8."
        )
    if encoding == "windows-1252":
        log.warning(
            "%s is not UTF-8, so it was read as Windows-1252. If its letters look wrong, save it as UTF-8.",
            path.name,
        )
    return text.lstrip("\ufeff").removesuffix("\x1a")


def _guess_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:200:2].count(0), data[1:200:2].count(0)
    if abs(even - odd) > 3:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        # Windows-1252 is seldom valid UTF-8 by chance. Damaged UTF-8 read as Windows-1252 would be garbled.
        text = data.decode("utf-8", "surrogateescape")
        invalid = re.subn("[\udc80-\udcff]", "", text)[1]
        valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
        if invalid > 10 * valid:
            return "windows-1252"
    return "utf-8"
