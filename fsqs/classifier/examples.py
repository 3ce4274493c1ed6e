"""All that a classifier is told: labelled vectors, and perhaps a vector for each class's name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsqs.data.pool import Rows

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Examples:
    """Labelled vectors. Without `names`, every class but `none` has one at least."""

    vectors: Vectors
    """[S, D]"""
    labels: Rows
    """[S], in 0..classes-1"""
    classes: int
    """How many labels there are, counting `none`."""
    names: Vectors | None = None
    """[K, D]: a vector for each class but `none`."""
    none: int | None = None
    """The label of rows that fit no class, if such rows are sought."""

    def select(self, rows: NDArray[Any]) -> Examples:
        """Keep some of the labelled vectors."""
        return replace(self, vectors=self.vectors[rows], labels=self.labels[rows])

    def known(self) -> Examples:
        """Leave out `none` and its examples, and number the other classes from 0."""
        if self.none is None:
            return self
        kept = self.select(self.labels != self.none)
        return Examples(kept.vectors, kept.labels - (kept.labels > self.none), self.classes - 1, self.names)


def unit_length(vectors: Vectors) -> Vectors:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-20)[:, None]
