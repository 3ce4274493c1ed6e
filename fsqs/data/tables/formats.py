"""The kinds of file that hold a table."""

from pathlib import Path

from fsqs.errors import FsqsError

DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED_SUFFIXES, *JSON_SUFFIXES, ".parquet", ".xlsx")

_FASTTEXT_SUFFIXES = (".train", ".valid", ".val", ".dev", ".test", ".ft")
_REMEDIES = {
    ".xls": "In Excel, save it as .xlsx or CSV UTF-8.",
    ".ods": "In LibreOffice, save it as .xlsx or .csv.",
    ".numbers": "In Numbers, choose File > Export To > Excel or CSV.",
}


def readable_suffix(path: Path) -> str:
    """Return the extension that names the format, in lower case and without any `.gz`."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _FASTTEXT_SUFFIXES:
        return ".txt"
    if suffix in (".xlsx", ".parquet") and path.suffix.lower() == ".gz":
        raise FsqsError(f"Cannot read {path}: only text formats are read from a .gz file. Unpack it first.")
    if suffix not in SUFFIXES:
        remedy = _REMEDIES.get(suffix, f"Save it as one of: {', '.join(SUFFIXES)}.")
        raise FsqsError(f"Cannot read {path}: its extension names no supported format. {remedy}")
    return suffix
