"""How close a row is to the classes, whatever the head."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsqs.classifier.examples import Examples, Vectors, unit_length
from fsqs.data.pool import Rows, first_seen_codes

Values = NDArray[np.float64]

BLOCK = 8_000_000
"""How many cosines are held at once."""
SAME = 1 - 1e-5
"""The cosine above which two rows are one."""
_FOLDS = 5
_MOST_HELD_OUT = 1000  # of a fold


class Closeness(NamedTuple):
    """An entry per row. Closeness to a class is the mean of the cosines to its nearest example and to its mean."""

    points: Vectors
    """The rows, as `References.placed` gives them."""
    best: Values
    """To the closest class."""
    second: Values
    """To the next class: what `best` would be if the row's own class were missing."""
    label: Rows
    """The closest class."""
    lead_of_none: Values
    """How much nearer the nearest example of no class is than any other example, or 0."""
    is_example: NDArray[np.bool_]
    """Whether the row repeats an example."""


@dataclass(frozen=True)
class References:
    """The distinct unit vectors that rows are compared with."""

    vectors: Vectors
    """Examples and names, sorted by class."""
    labels: Rows
    is_name: NDArray[np.bool_]
    none: Vectors
    """The examples that fit no class."""
    centre: Vectors
    """K / (K + 2) times the mean of the K classes' means, since what a few classes share also tells them from unknown
    rows. The rows' own mean would lie inside a class that makes up most of them."""

    @classmethod
    def of(cls, examples: Examples, centred: bool) -> References:
        """Take each distinct example once. A name counts as one more example. Unless `centred`, the centre is 0."""
        distinct = np.unique(first_seen_codes(map(np.ndarray.tobytes, examples.vectors)), return_index=True)[1]
        rare = ~np.isin(examples.labels, examples.labels[distinct])  # a class whose examples all repeat another's
        examples = examples.select(np.union1d(distinct, np.flatnonzero(rare)))
        known = examples.known()
        vectors, labels = known.vectors, known.labels
        if known.names is not None:
            vectors, labels = np.concatenate([vectors, known.names]), np.concatenate([labels, range(known.classes)])
        order = np.argsort(labels, kind="stable")
        weights = 1 / np.bincount(labels)[labels] / (known.classes + 2) if centred else np.zeros(len(labels))
        centre = (weights @ unit_length(vectors)).astype(np.float32)
        none = examples.vectors[examples.labels == examples.none]
        given = cls(vectors[order], labels[order], order >= len(known.labels), none, centre)
        return replace(given, vectors=given.placed(given.vectors), none=given.placed(none))

    def placed(self, rows: Vectors) -> Vectors:
        """Scale rows [N, D] to unit length, centre them, and scale them again."""
        return unit_length(unit_length(rows) - self.centre)

    def closeness(self, points: Vectors) -> Closeness:
        """Measure rows that are `placed`."""
        best, second, lead = np.zeros((3, len(points)))
        result = Closeness(points, best, second, np.zeros(len(points), np.int64), lead, np.zeros(len(points), bool))
        step = max(1, BLOCK // (len(self.vectors) + len(self.none)))
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            nearest = np.maximum.reduceat(points[part] @ self.vectors.T, self._starts, axis=1)
            by_class = (nearest + points[part] @ self._means.T) / 2
            nearest_known, nearest_none = nearest.max(1), (points[part] @ self.none.T).max(1, initial=-1)
            second[part], best[part] = np.partition(by_class, -2, axis=1)[:, -2:].T
            lead[part] = np.maximum(nearest_none - nearest_known, 0)
            result.label[part] = by_class.argmax(1)
            result.is_example[part] = np.maximum(nearest_known, nearest_none) > SAME
        return result

    def folds(self) -> Iterator[tuple[References, Vectors, Rows]]:
        """For each fold, yield the references that remain, the examples that it holds out, and their classes.

        A class loses a fifth of its examples, and at least one, unless that is all it has. So a held-out example has
        as many classmates left as a row of its class does. A small class loses an example more than once, but it is
        yielded only the first time.
        """
        spare = np.flatnonzero(~self.is_name & (np.bincount(self.labels)[self.labels] > 1))
        classes = self.labels[spare]
        turns, sizes = np.arange(len(spare)) - classes.searchsorted(classes), np.bincount(classes)[classes]
        for fold in range(min(_FOLDS, sizes.max(initial=0))):
            kept = np.delete(np.arange(len(self.labels)), spare[turns % _FOLDS == fold % sizes])
            rest = replace(self, vectors=self.vectors[kept], labels=self.labels[kept], is_name=self.is_name[kept])
            held = spare[turns % _FOLDS == fold]
            held = held[:: 1 + len(held) // _MOST_HELD_OUT]
            yield rest, self.vectors[held], self.labels[held]

    def held_out_none(self) -> Iterator[Closeness]:
        """Measure each fifth of the examples of no class without itself."""
        for fold in range(min(_FOLDS, len(self.none))):
            held = slice(fold, None, _FOLDS)
            yield replace(self, none=np.delete(self.none, held, axis=0)).closeness(self.none[held])

    @cached_property
    def _starts(self) -> Rows:
        return np.flatnonzero(np.diff(self.labels, prepend=-1))

    @cached_property
    def _means(self) -> Vectors:
        return unit_length(np.add.reduceat(self.vectors, self._starts))
