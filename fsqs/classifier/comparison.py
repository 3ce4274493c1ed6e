"""Comparing how familiar the rows are with how familiar held-out examples are.

Let F(t) be the share of the rows below a familiarity t, and G(t) that share among the rows that have a class, which the
examples estimate. The Matthews correlation of rejecting below t is proportional to (F - G) / sqrt(F (1 - F)), however
many rows are unknown. The peak of that curve is thus a threshold, and its height says whether any rows are unknown.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from fsqs.classifier.closeness import Values
from fsqs.classifier.familiarity import Familiarity, Neighborhoods

_FEWEST_EXAMPLES = 5
_SHARES = np.arange(1, 86) / 100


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
    def noise(self) -> float:
        """About the standard error of the curve's height."""
        return float(np.sqrt(1 / self.size + 1 / len(self.rows)))

    @cached_property
    def _curve(self) -> tuple[Values, Values]:
        """The smoothed curve: the values below which each of `_SHARES` of the rows lie, and its heights there."""
        points, grid = np.quantile(self.rows, (np.arange(500) + 0.5) / 500), np.quantile(self.rows, _SHARES)
        bandwidth = 0.7 * max(self.examples.std(), self.rows.std() / 2, 1e-6) * len(self.examples) ** -0.2
        below = ndtr((grid[:, None] - points) / bandwidth).mean(1)
        examples_below = ndtr((grid[:, None] - self.examples) / bandwidth) @ self.weights / self.weights.sum()
        return grid, (below - examples_below) / np.sqrt(below * (1 - below))

    def peak(self, sign: int = 1) -> float:
        """Return the value at which the curve peaks. `sign` is -1 for examples that fit no class."""
        grid, heights = self._curve
        return float(grid[(sign * heights).argmax()])

    def height(self, least: float, most: float) -> float:
        """Return the curve's greatest height, where from `least` to `most` of the rows are rejected."""
        return float(self._curve[1][(least <= _SHARES) & (most >= _SHARES)].max())

    def examples_are_lower(self, chance: float) -> bool:
        """Say whether a row's value is above an example's more often than `chance`, and clearly more than half."""
        # This is the Mann-Whitney statistic. It must pass 0.5 by 2.75 of its standard errors, noise / sqrt(12).
        above = 1 - np.average(_ranks(self.examples, self.rows), weights=self.weights)
        return bool(above > max(chance, 0.5 + 0.8 * self.noise))


@dataclass(frozen=True)
class Survey:
    """What the sample of a file's rows shows. Examples of no class play no part in it."""

    values: Values
    """The rows' familiarity."""
    without_class: Values
    """What it would be if each row's closest class were missing."""
    held_out: Comparison | None
    """The rows beside held-out examples, in the rows' class proportions. None if too few can be held out."""
    classes: int

    @classmethod
    def of(cls, familiarity: Familiarity) -> Survey:
        """Survey a sample that isn't empty."""
        rows, references = familiarity.measured_sample, familiarity.references
        around = Neighborhoods.of(rows.points, rows.points)
        values, ranks, labels = familiarity.combined(rows.best, around, rows.best), [], []
        # A held-out example has fewer classmates than a row does, so the rows are measured again in each fold.
        for rest, held, classes in references.folds():
            of_rows = rest.closeness(rows.points).best
            of_held = familiarity.combined(rest.closeness(held).best, Neighborhoods.of(held, rows.points), of_rows)
            ranks += [*_ranks(of_held, familiarity.combined(of_rows, around, of_rows))]
            labels += [*classes]
        held_out = None
        if len(labels) >= _FEWEST_EXAMPLES:
            sizes = np.bincount(labels)
            weights = (np.bincount(rows.label, minlength=len(sizes))[labels] + 0.5) / sizes[labels]
            held_out = Comparison(values, np.quantile(values, ranks), weights)
        without_class = familiarity.combined(rows.second, around, rows.second)
        return cls(values, without_class, held_out, int(references.labels[-1]) + 1)


def _ranks(values: Values, among: Values) -> Values:
    """Return the share of `among` that lies below each value. A tie counts half."""
    ordered = np.sort(among)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))
