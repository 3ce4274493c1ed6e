"""Which rows are examples, and which are to be labelled."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass

import numpy as np

from fsqs.data.pool import Inputs, Rows, conflicting_items, encode_values, first_seen_codes
from fsqs.data.spelling import comparable, fold, likely_slips
from fsqs.data.tables import Table
from fsqs.errors import FsqsError
from fsqs.tracks import inputs_of

log = logging.getLogger(__name__)
_PLACEHOLDERS = ("?", "-", "n/a", "na", "nan", "null", "tbd", "todo")


@dataclass(frozen=True)
class Problem:
    """The examples' texts, and then the blank rows'."""

    texts: Inputs
    labels: Rows
    """One per example."""
    class_names: tuple[str, ...]
    items: Rows
    """One per text. Repeats of a text share theirs."""
    blank_rows: list[int]
    """Where the blank rows are in the table."""

    @classmethod
    def of(cls, table: Table, examples: Table | None) -> Problem:
        """Take the examples from both tables. Where the two spell a label differently, `examples` wins."""
        texts, labels = [], []
        spelling: dict[str, str] = {}
        for source in filter(None, (examples, table)):
            if source is examples or examples is None or any(source.labels):
                for row in source.labelled_rows():
                    label = str(source.labels[row])
                    texts.append(source.texts[row])
                    labels.append(spelling.setdefault(fold(label), label))
                    if labels[-1] != label:
                        log.warning("The label %r is taken as %r.", label, labels[-1])
        codes, names = encode_values(labels)
        if len(names) < 2:
            raise FsqsError(f"Every labelled row is {names[0]!r}. Label a few rows of each of the other classes.")
        unlabelled = [row for row, label in enumerate(table.labels) if label is None]
        blank = [row for row in unlabelled if table.texts[row]]
        if empty := [row for row in unlabelled if not table.texts[row]]:
            log.warning("In %s, %s no text, and will get no label.", table.name, table.name_rows(empty))
        if not blank:
            raise FsqsError(
                f"No row of {table.name} has a text and a blank label, so there is nothing to label. To measure "
                "heads on labelled rows, use `fsqs run --dataset`."
            )
        texts += [table.texts[row] for row in blank]
        problem = cls(inputs_of(texts, None), codes, names, first_seen_codes(map(comparable, texts)), blank)
        problem._give_notices()
        return problem

    def conflicts(self) -> Rows:
        """Return the items that the examples give more than one label."""
        return conflicting_items(self.items[: len(self.labels)], self.labels)

    def _give_notices(self) -> None:
        if len(torn := self.conflicts()):
            [text] = self.texts.load(np.flatnonzero(self.items == torn[0])[:1])
            log.warning("Texts with more than one label: %d, such as %r.", len(torn), text[:60])
        sizes = dict(zip(self.class_names, np.bincount(self.labels), strict=True))
        for name in sizes:
            if comparable(name) in _PLACEHOLDERS or re.fullmatch(r"#[A-Z/0]+[!?]?", name):
                log.warning("%r is taken as a class. To have such rows labelled, pass it as --blank-label.", name)
        for name, near in list(likely_slips(sizes).items())[:10]:
            log.warning("%r has one example, and is taken as a class. Is it a slip for %r?", name, near)
