"""Counts and lists in messages."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Say "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], most: int) -> str:
    """List the first names, and show that there are more if there are."""
    return ", ".join([*names[:most], *["..."] * (len(names) > most)])
