"""Warnings about a table that can be read, but perhaps not as its author meant."""

import logging
import re
from collections import Counter

from fsqs.data.spelling import fold
from fsqs.data.tables.cells import quoted
from fsqs.data.tables.roles import Wanted
from fsqs.data.tables.table import Table

log = logging.getLogger(__name__)


def give_notices(table: Table, wanted: Wanted) -> None:
    """Warn of a doubtful header, of doubtful labels, and of rows that a stray quote has swallowed."""
    if table.headless:
        log.warning("%s seems to have no header, so its first row was kept as data.", table.name)
    elif (len(table.columns) == 1 or wanted.numbers_columns(len(table.columns))) and not wanted.named_in(table.columns):
        remedy = "If that is a row of data, add a header above it, with 'text' over the texts."
        log.warning("%s: took %s as the header. %s", table.name, quoted(table.columns, 5), remedy)
    names = list(dict.fromkeys(filter(None, table.labels)))
    if minus_one := [name for name in names if fold(name) == "-1"]:
        remedy = "If it marks the rows that have no label, pass --blank-label -1."
        log.warning("%s: the label %s is taken as a class. %s", table.name, *minus_one, remedy)
    if joined := _joined(names):
        remedy = "Each is taken as a class of its own. Keep one label per row."
        log.warning("%s: these look like several labels in one cell: %s. %s", table.name, quoted(joined, 5), remedy)
    if number := _swallowing_row(table):
        remedy = "Look for a stray quote in it."
        log.warning("%s, row %d has a text that seems to contain other rows. %s", table.name, number, remedy)


def _joined(names: list[str]) -> list[str]:
    """Find the labels that are made of other labels, or of the same parts as another label."""
    parts = {name: {fold(part).strip("[]'\" ") for part in re.split(r"[#|;,+/&\n]", name)} - {""} for name in names}
    seen = Counter(map(frozenset, parts.values()))
    return [
        name
        for name, own in parts.items()
        if len(own) > 1 and (seen[frozenset(own)] > 1 or sum(frozenset([part]) in seen for part in own) > 1)
    ]


def _swallowing_row(table: Table) -> int | None:
    """Two stray quotes make valid CSV of the rows between them. A label after a delimiter gives that away."""
    known = set(table.labels)
    for number, text in zip(table.row_numbers, table.texts, strict=True):
        if (
            table.delimiter
            and "\n" in text
            and any(known & set(line.split(table.delimiter)[1:]) for line in text.split("\n")[:-1])
        ):
            return number
    return None
