"""When two spellings are one text, or one name."""

import logging
import re
import unicodedata
from collections import Counter

from fsqs.system.wording import some_of

log = logging.getLogger(__name__)

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")


def comparable(text: str, *, keep_case: bool = False) -> str:
    """Drop the differences of spacing, Unicode form and case. Texts' identities, and so episodes, depend on this."""
    text = unicodedata.normalize("NFC", text)
    return " ".join((text if keep_case else text.casefold()).split())


def fold(name: str) -> str:
    """Make a label or a heading `comparable`, whatever its invisible characters and the width of its letters."""
    return comparable(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)))


def merge_spellings(names: list[str], what: str) -> list[str | None]:
    """Replace each name by its commonest spelling (the first, in a tie), and each blank by None."""
    commonest: dict[str, str | None] = {"": None}
    for name, _ in Counter(map(str.strip, names)).most_common():
        commonest.setdefault(fold(name), name)
    merged = {name: commonest[fold(name)] for name in dict.fromkeys(names)}
    spellings = Counter(merged.values())
    if notes := [f"{old!r} as {new!r}" for old, new in merged.items() if new and old != new and spellings[new] > 1]:
        log.warning("%s that differ only in case, spacing or Unicode form are one. Read %s.", what, some_of(notes, 10))
    return [merged[name] for name in names]
