"""BibTeX for what a run used. The entries stand in a `references.bib` here, and in one in each track's package."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.resources import files

from fsqs.benchmark.cell import CellRecord
from fsqs.report.published import MARK
from fsqs.report.rows import Row, grouped
from fsqs.system.naming import encoder_parts, parse_name
from fsqs.tracks import tracks

_REGIMES = ("shift", "imbalance", "present", "unknown")
_ENTRY = re.compile(r"^% (.+)\n(@.+?^\})", re.MULTILINE | re.DOTALL)


def as_bibtex(rows: Sequence[Row]) -> str:
    """Cite each head, dataset, encoder, regime and test once. What has no entry is listed in a comment."""
    uses: dict[str, tuple[str, ...]] = {"this toolkit": ("fsqs",), "the paired tests": ("Holm",)}
    if len(grouped(rows, lambda row: (row.setting, row.record.encoder))) > 1:
        uses["the ranks"] = ("Friedman",)
    for row in rows:
        uses |= dict(_uses(row.record))
    parts, cited = [], set()
    for patterns, entry in _entries():
        if whose := [use for use, names in uses.items() if any(fnmatchcase(n, p) for n in names for p in patterns)]:
            parts.append(f"{_comment('For ' + ', '.join(whose))}\n{entry}")
            cited |= set(whose)
    if others := [use for use in uses if use not in cited]:
        parts.append(_comment(f"No entry is known for {', '.join(others)}"))
    return "\n\n".join(parts) + "\n"


def _uses(record: CellRecord) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield what a cell used, in words, with the names by which an entry may know it."""
    steps = re.sub(r"\(.*?\)", "", record.head_fingerprint.get("head", "")).split("+")[:-1]
    own = (record.head.lower(),) if record.imported else ()
    yield f"the head {record.head}", (record.paper, *steps, *own)
    yield f"the dataset {record.dataset}", (record.dataset.lower(),)
    for encoder in encoder_parts(record.encoder.removesuffix(MARK)) if record.modality != "vectors" else ():
        name = parse_name(encoder)[0]
        known = [track.encoders[name] for track in tracks() if name in track.encoders]
        yield f"the encoder {encoder}", (name, *known)
    yield from ((f"the protocol's {name}", (name,)) for name in _REGIMES if getattr(record.protocol, name))


def _entries() -> Iterator[tuple[list[str], str]]:
    packages = dict.fromkeys([__package__, *(type(track).__module__.partition(".")[0] for track in tracks())])
    for file in (files(package) / "references.bib" for package in packages):
        for block in file.read_text(encoding="utf-8").split("\n\n") if file.is_file() else ():
            if found := _ENTRY.match(block):
                yield found[1].split(" | "), found[2]


def _comment(text: str) -> str:
    """BibTeX has no comments as such: it skips all that stands before an @."""
    return f"% {' '.join(text.replace('@', ' at ').split())}."
