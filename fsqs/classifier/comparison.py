"""Comparing how close the rows are to the classes with how close held-out examples are.

Let F(t) be the share of the rows below a closeness t, and G(t) that share among the rows that have a class, which the
examples estimate. The Matthews correlation of rejecting below t is proportional to (F - G) / sqrt(F (1 - F)), however
many rows are unknown. The peak of that curve is thus a threshold, and its height says whether any rows are unknown.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fsqs.classifier.closeness import Closeness
from fsqs.classifier.examples import Vectors
from fsqs.data.pool import Rows

Values = NDArray[np.float64]

FEWEST_ROWS = 20
_FEWEST_EXAMPLES = 5
_MOST_NEIGHBOURS = 2000
_DENSITY = 0.75
_HEIGHT = 0.13
"""What the peak must have beyond its noise. Examples in other class proportions than the rows' come near it."""


@dataclass(frozen=True)
class Comparison:
    """One measure of the rows and of the examples, and the examples' weights."""

    rows: Values
    examples: Values
    weights: Values

    @property
    def size(self) -> float:
        """How many examples of equal weight would say as much."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

    @property
    def _noise(self) -> float:
        return float(np.sqrt(1 / self.size + 1 / len(self.rows)))

    def peak(self, sign: int = 1) -> tuple[float, float]:
        """Return the place and height of the smoothed curve's peak. `sign` is -1 for examples that fit no class."""
        points = np.quantile(self.rows, (np.arange(500) + 0.5) / 500)
        grid = np.linspace(np.quantile(self.rows, 0.01), np.quantile(self.rows, 0.85), 100)
        bandwidth = 0.7 * max(self.examples.std(), self.rows.std() / 2, 1e-6) * len(self.examples) ** -0.2
        below = ndtr((grid[:, None] - points) / bandwidth).mean(1)
        examples_below = ndtr((grid[:, None] - self.examples) / bandwidth) @ self.weights / self.weights.sum()
        heights = sign * (below - examples_below) / np.sqrt(below * (1 - below))
        return float(grid[heights.argmax()]), float(heights.max())

    def rows_are_farther(self, margin: float = 1) -> bool:
        """Say whether low values are commoner among the rows, by `margin` times the noise."""
        return self.peak()[1] > _HEIGHT + margin * self._noise

    def examples_are_lower(self, chance: float) -> bool:
        """Say whether a row's value is above an example's more often than `chance`, and clearly more than half."""
        ordered = np.sort(self.rows)
        below = (ordered.searchsorted(self.examples, "left") + ordered.searchsorted(self.examples, "right")) / 2
        # This is the Mann-Whitney statistic. It must pass 0.5 by 2.75 of its standard errors, noise / sqrt(12).
        return bool(1 - np.average(below, weights=self.weights) / len(ordered) > max(chance, 0.5 + 0.8 * self._noise))


def distinct(rows: Closeness) -> Closeness:
    """Keep one of each row that is no example, in order of closeness."""
    kept = np.flatnonzero(~rows.is_example)
    return rows.select(kept[np.unique(rows.best[kept].round(6), return_index=True)[1]])


def compare(values: Values, guesses: Rows, of_examples: Values, labels: Rows) -> Comparison | None:
    """Weight the examples to the class proportions of the rows' `guesses`. None if either are too few."""
    if len(values) < FEWEST_ROWS or len(labels) < _FEWEST_EXAMPLES:
        return None
    sizes = np.bincount(labels)
    return Comparison(values, of_examples, (np.bincount(guesses, minlength=len(sizes))[labels] + 0.5) / sizes[labels])


def compare_given_density(rows: Closeness, held: Closeness, labels: Rows) -> Comparison | None:
    """Compare the closeness of `distinct` rows and held-out examples, less a part of that to the nearest rows.

    An unusual row of a known class is far from everything. A missing class's rows are close to each other.
    """
    if len(rows.best) < FEWEST_ROWS or len(labels) < _FEWEST_EXAMPLES:
        return None
    rows = rows.select(np.unique(np.linspace(0, len(rows.best) - 1, _MOST_NEIGHBOURS).astype(np.int64)))
    own, theirs = _density(rows.vectors, rows.vectors, skipped=1), _density(held.vectors, rows.vectors, skipped=0)
    return compare(rows.best - _DENSITY * own, rows.label, held.best - _DENSITY * theirs, labels)


def holds_far_rows(rows: Closeness, held: Closeness, labels: Rows, margin: float = 1) -> bool:
    """Say whether `distinct` rows hold a group that is far from the classes, by `margin` times the noise.

    Both comparisons must agree. Rows from another batch than the examples are close to each other without being far.
    """
    plain = compare(rows.best, rows.label, held.best, labels)
    if not plain or not plain.rows_are_farther(margin=0.5):
        return False
    given_density = compare_given_density(rows, held, labels)
    return given_density is not None and given_density.rows_are_farther(margin)


def _density(points: Vectors, rows: Vectors, skipped: int) -> Values:
    """Return each point's mean cosine to its three nearest rows, after the `skipped` nearest."""
    blocks = (points[start : start + 2000] @ rows.T for start in range(0, len(points), 2000))
    nearest = np.concatenate([np.partition(block, -4, axis=1)[:, -4:] for block in blocks])
    return np.sort(nearest)[:, 1 - skipped : 4 - skipped].mean(1)
