"""Keeping a spreadsheet from running the cells of a CSV file as formulas."""

import re

_TRIGGERS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]([0-9]+([.,][0-9]*)*|[.,][0-9]+)([eE][+-]?[0-9]+)?%?")


def is_formula(text: str) -> bool:
    return text.startswith(_TRIGGERS) and not _NUMBER.fullmatch(text)


def guard(text: str) -> str:
    """Put an apostrophe before a formula. Guarding twice changes nothing more."""
    return f"'{text}" if is_formula(text) else text


def unguard(text: str) -> str:
    """Undo `guard`."""
    return text[1:] if text.startswith("'") and is_formula(text[1:]) else text
