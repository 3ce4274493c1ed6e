"""How close a row is to the classes, whatever the head."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsqs.classifier.examples import Examples, Vectors, unit_length
from fsqs.data.pool import Rows, first_seen_codes

_BLOCK = 8_000_000  # cosines held at once
_SAME = 1 - 1e-5
_NONE_WEIGHT = 4


class Closeness(NamedTuple):
    """An entry per row. Closeness to a class is the mean of the cosines to its nearest example and to its mean."""

    vectors: Vectors
    """The rows, at unit length."""
    best: NDArray[np.float64]
    """To the closest class."""
    fit: NDArray[np.float64]
    """`best`, less 4 times any lead of the nearest example of no class. The threshold applies to this."""
    second: NDArray[np.float64]
    """To the next class: what `best` would be if the row's own class were missing."""
    to_name: NDArray[np.float64]
    """The cosine to the nearest name."""
    label: Rows
    """The closest class."""
    is_example: NDArray[np.bool_]
    """Whether the row repeats an example."""

    def select(self, rows: NDArray[np.bool_] | Rows) -> Closeness:
        """Keep some rows."""
        return Closeness._make(values[rows] for values in self)


@dataclass(frozen=True)
class References:
    """The distinct unit vectors that rows are compared with."""

    vectors: Vectors
    """Examples and names, sorted by class."""
    labels: Rows
    is_name: NDArray[np.bool_]
    none: Vectors
    """The examples that fit no class."""

    @classmethod
    def of(cls, examples: Examples) -> References:
        """Take each distinct example once. A name counts as one more example."""
        distinct = np.unique(first_seen_codes(map(np.ndarray.tobytes, examples.vectors)), return_index=True)[1]
        rare = ~np.isin(examples.labels, examples.labels[distinct])  # a class whose examples all repeat another's
        examples = examples.select(np.union1d(distinct, np.flatnonzero(rare)))
        known = examples.known()
        vectors, labels = known.vectors, known.labels
        if known.names is not None:
            vectors, labels = np.concatenate([vectors, known.names]), np.concatenate([labels, range(known.classes)])
        order = np.argsort(labels, kind="stable")
        none = examples.vectors[examples.labels == examples.none]
        return cls(unit_length(vectors[order]), labels[order], order >= len(known.labels), unit_length(none))

    @cached_property
    def _starts(self) -> Rows:
        return np.flatnonzero(np.diff(self.labels, prepend=-1))

    @cached_property
    def _sums(self) -> Vectors:
        return np.add.reduceat(self.vectors, self._starts)

    def closeness(self, rows: Vectors) -> Closeness:
        """Measure rows [N, D]."""
        return self._measure(unit_length(rows))

    def held_out(self) -> tuple[Closeness, Rows]:
        """Measure each example without itself, if its class has another. Return their classes too."""
        others = np.bincount(self.labels, ~self.is_name)[self.labels] - 1
        rows = np.flatnonzero(~self.is_name & (others > 0))
        return self._measure(self.vectors[rows], own=rows), self.labels[rows]

    def examples_to_names(self) -> tuple[NDArray[np.float64], Rows]:
        """Return each example's cosine to the nearest name, and its class. There must be names."""
        return (self.vectors[~self.is_name] @ self.vectors[self.is_name].T).max(1), self.labels[~self.is_name]

    def held_out_none(self) -> Closeness:
        """Measure each example of no class without itself."""
        return self._measure(self.none, own_none=np.arange(len(self.none)))

    def _measure(self, rows: Vectors, own: Rows | None = None, own_none: Rows | None = None) -> Closeness:
        best, fit, second, to_name = np.zeros((4, len(rows)))
        result = Closeness(rows, best, fit, second, to_name, np.zeros(len(rows), np.int64), np.zeros(len(rows), bool))
        step = max(1, _BLOCK // (len(self.vectors) + len(self.none)))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            cosines, to_none, to_sums = (rows[part] @ others.T for others in (self.vectors, self.none, self._sums))
            each = np.arange(len(cosines))
            squares = np.tile(np.einsum("ij,ij->i", self._sums, self._sums), (len(each), 1))
            if own is not None:
                own_class = each, self.labels[own[part]]
                squares[own_class] += 1 - 2 * to_sums[own_class]
                to_sums[own_class] -= 1
                cosines[each, own[part]] = -1
            if own_none is not None:
                to_none[each, own_none[part]] = -1
            nearest = np.maximum.reduceat(cosines, self._starts, axis=1)
            by_class = (nearest + to_sums / np.sqrt(np.maximum(squares, 1e-6))) / 2
            nearest_known, nearest_none = nearest.max(1), to_none.max(1, initial=-1)
            second[part], best[part] = np.partition(by_class, -2, axis=1)[:, -2:].T
            fit[part] = best[part] - _NONE_WEIGHT * np.maximum(nearest_none - nearest_known, 0)
            to_name[part] = cosines[:, self.is_name].max(1, initial=-1)
            result.label[part] = by_class.argmax(1)
            result.is_example[part] = np.maximum(nearest_known, nearest_none) > _SAME
        return result
