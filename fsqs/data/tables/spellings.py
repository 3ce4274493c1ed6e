"""Merging the ways in which people type one label."""

import logging
from collections import Counter, defaultdict

from fsqs.data.tables.cells import fold, quoted

log = logging.getLogger(__name__)


def merge_spellings(names: list[str], what: str) -> list[str | None]:
    """Replace each name by its commonest spelling (the first, in a tie), and each blank by None."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, count in Counter(names).items():
        groups[fold(name)][name] = count
    merged: dict[str, str | None] = dict.fromkeys(groups.pop("", ()))
    notes = []
    for spellings in groups.values():
        stripped: Counter[str] = Counter()
        for name, count in spellings.items():
            stripped[name.strip()] += count
        [(winner, _)] = stripped.most_common(1)
        merged.update(dict.fromkeys(spellings, winner))
        if len(spellings) > 1:
            notes.append(f"{quoted((name for name in spellings if name != winner), 4)} as {winner!r}")
    if notes:
        more = f"; and {len(notes) - 10} more" if len(notes) > 10 else ""
        log.warning(
            "%s that differ only in case, spacing or Unicode form are one. Read %s%s.",
            what,
            "; ".join(notes[:10]),
            more,
        )
    return [merged[name] for name in names]
