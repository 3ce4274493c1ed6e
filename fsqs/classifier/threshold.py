"""Choosing the closeness below which a row fits no class.

Let F(t) be the share of the rows below a closeness t, and F0(t) that share among the rows that have a class. The
Matthews correlation of rejecting at t is proportional to (F - F0) / sqrt(F (1 - F)), however many rows are unknown.
Held-out examples estimate F0. The peak of that curve is thus a threshold, and its height says whether any rows are
unknown. With few examples, the shape of F alone has more say. The constants were chosen on training splits.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from fsqs.classifier.closeness import Closeness, References
from fsqs.data.pool import Rows

Values = NDArray[np.float64]

_FEWEST_ROWS = 20
_FEWEST_HELD_OUT = 5
_OUTLIERS = 0.02
"""The most that is rejected if no unknown rows are found."""
_TWO_GROUPS = 0.72
"""The share of the variance that a split explains in two clear groups. In one Gaussian it explains 0.64."""
_EXCESS = 0.12
"""The height that the peak must have beyond its noise. A fair sample of a related file comes near it."""
_CEILING = 0.6
"""A row is never rejected above this far from the usual second class to the usual best one."""
_HELD_OUT_FOR_HALF, _NONE_FOR_HALF = 30, 20
"""How many held-out examples, and examples of no class, earn half of the say."""


@dataclass(frozen=True)
class Threshold:
    """Where rows begin to fit no class."""

    closeness: float
    width: float
    """The change in closeness that multiplies the odds of fitting no class by e."""
    found: bool
    """Whether the rows hold a group that is far from the examples. If not, only outliers are rejected."""


@dataclass(frozen=True)
class Excess:
    """By how much far rows are commoner than far examples."""

    peak: float
    """The closeness at which they are most so."""
    height: float
    is_clear: bool
    say: float
    """How far to trust `peak`, from 0 to 1."""


def choose_threshold(references: References, rows: Closeness) -> Threshold:
    """Choose from the distinct rows that are no examples."""
    rows = _distinct(rows)
    if len(rows.best) < _FEWEST_ROWS:
        return _from_examples(references.held_out()[0], rows)
    values, spread = rows.best, float(rows.best.std())
    split, explained = _otsu(values)
    # Otsu's split lies too near the larger group, and unknown rows lie about where second classes do.
    threshold = split + 1.2 * (split - values.mean()) + (np.median(rows.second) - split) / 3
    found = explained > _TWO_GROUPS
    if excess := compare_with_examples(references, rows):
        found = excess.is_clear or (found and excess.height > _EXCESS + 0.03)
        threshold += excess.say * (np.clip(excess.peak, split - spread, split + 0.2 * spread) - threshold)
    if not found and references.is_name.any() and len(references.labels) < 4 * references.is_name.sum():
        # With under three examples a class, holding one out changes too much. Names are as far from any fair sample.
        by_names = _excess(rows.to_name, rows.label, *references.examples_to_names())
        found = by_names is not None and by_names.is_clear
    lowest = float(np.quantile(values, _OUTLIERS))
    if len(none := references.held_out_none().best):
        peak = _peak(values, none, np.ones(len(none)), sign=-1)[0]
        say = len(none) / (len(none) + _NONE_FOR_HALF)
        threshold = threshold + say * (peak - threshold) if found else min(threshold, peak)
        found = found or bool(np.median(none) > lowest)
    threshold = min(max(threshold, lowest) if found else lowest, _ceiling(rows))
    return Threshold(float(threshold), max(spread / 4, 1e-4), bool(found and threshold > lowest))


def compare_with_examples(references: References, rows: Closeness) -> Excess | None:
    """Compare the rows with the held-out examples. None if either are too few."""
    rows, (held, labels) = _distinct(rows), references.held_out()
    return _excess(rows.best, rows.label, held.best, labels)


def _excess(values: Values, guesses: Rows, of_examples: Values, labels: Rows) -> Excess | None:
    """Weight the examples to the class proportions of the rows' `guesses`, and compare the two."""
    if len(values) < _FEWEST_ROWS or len(labels) < _FEWEST_HELD_OUT:
        return None
    sizes = np.bincount(labels)
    weights = (np.bincount(guesses, minlength=len(sizes))[labels] + 0.5) / sizes[labels]
    effective = weights.sum() ** 2 / (weights**2).sum()
    peak, height = _peak(values, of_examples, weights, sign=1)
    noise = np.sqrt(1 / effective + 1 / len(values))
    # An example has one classmate fewer than a row does, which matters in small classes.
    say = effective / (effective + _HELD_OUT_FOR_HALF) * (1 - 1 / np.average(sizes[labels], weights=weights))
    return Excess(peak, height, bool(height > _EXCESS + noise), float(say))


def _distinct(rows: Closeness) -> Closeness:
    rows = rows.select(~rows.is_example)
    return rows.select(np.unique(rows.best.round(6), return_index=True)[1])


def _from_examples(held: Closeness, rows: Closeness) -> Threshold:
    """With too few rows to show a shape, reject those that are further out than nearly all held-out examples."""
    if len(held.best) < 2:
        return Threshold(float(np.median(rows.second)) if len(rows.best) > 2 else -1.0, 0.03, False)
    threshold = min(float(np.quantile(held.best, _OUTLIERS)), _ceiling(held))
    return Threshold(threshold, max(float(held.best.std()) / 4, 1e-4), False)


def _ceiling(rows: Closeness) -> float:
    second = np.median(rows.second)
    return float(second + _CEILING * (np.quantile(rows.best, 0.9) - second))


def _otsu(values: Values) -> tuple[float, float]:
    """Return the split into two groups that explains the most variance, and the share that it explains."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(values) - below))
    best = between.argmax()
    return float(ordered[best : best + 2].mean()), float(between[best] / ordered.var())


def _peak(values: Values, sample: Values, weights: Values, sign: int) -> tuple[float, float]:
    """Maximise sign (F - G) / sqrt(F (1 - F)), where F and G are the smoothed laws of `values` and `sample`."""
    points = np.quantile(values, (np.arange(500) + 0.5) / 500)
    grid = np.linspace(np.quantile(values, 0.01), np.quantile(values, 0.85), 100)
    bandwidth = 0.7 * max(sample.std(), values.std() / 2) * len(sample) ** -0.2
    below = ndtr((grid[:, None] - points) / bandwidth).mean(1)
    sample_below = ndtr((grid[:, None] - sample) / bandwidth) @ weights / weights.sum()
    heights = sign * (below - sample_below) / np.sqrt(below * (1 - below))
    return float(grid[heights.argmax()]), float(heights.max())
