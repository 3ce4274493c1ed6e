"""Choosing the closeness below which a row fits no class.

The shape of the rows' closeness gives a first threshold. Held-out examples, and examples of no class, each move it
towards the one that they estimate to have the best Matthews correlation. `benchmarks/labelling` measures it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fsqs.classifier.closeness import Closeness, References
from fsqs.classifier.comparison import FEWEST_ROWS, Comparison, Values, compare, distinct, holds_far_rows

_OUTLIERS = 0.02
"""The most that is rejected if no unknown rows are found."""
_TWO_GROUPS = 0.72
"""The share of the variance that a split explains in two clear groups. In one Gaussian it explains 0.64."""
_CEILING = 0.6
"""A row is never rejected above this far from the usual second class to the usual best one."""
_HELD_OUT_FOR_HALF, _NONE_FOR_HALF = 30, 30
"""How many held-out examples, and examples of no class, earn half of the say."""


@dataclass(frozen=True)
class Threshold:
    """Where rows begin to fit no class."""

    closeness: float
    width: float
    """The change in closeness that multiplies the odds of fitting no class by e."""
    found: bool = False
    """Whether the rows hold a group that is far from the examples. If not, only outliers are rejected."""


def choose_threshold(references: References, rows: Closeness) -> Threshold:
    """Choose from the distinct rows that are no examples."""
    rows, (held, labels) = distinct(rows), references.held_out()
    if len(rows.best) < FEWEST_ROWS:
        return _from_examples(held, rows)
    values, spread = rows.best, float(rows.best.std())
    split, explained = _otsu(values)
    # Otsu's split lies too near the larger group, and unknown rows lie about where second classes do.
    threshold = float(split + 1.2 * (split - values.mean()) + (np.median(rows.second) - split) / 3)
    found = explained > _TWO_GROUPS
    if comparison := compare(values, rows.label, held.best, labels):
        found = holds_far_rows(rows, held, labels, margin=0.5 if found else 1)
        # An example has one classmate fewer than a row does, which matters in small classes.
        class_size = np.average(np.bincount(labels)[labels], weights=comparison.weights)
        say = comparison.size / (comparison.size + _HELD_OUT_FOR_HALF) * (1 - 1 / float(class_size))
        threshold += say * (np.clip(comparison.peak()[0], split - spread, split + 0.2 * spread) - threshold)
    if not found and len(references.labels) < 4 * references.is_name.sum():
        # With under three examples a class, holding one out changes too much. Names are as far from any fair sample.
        by_names = compare(rows.to_name, rows.label, *references.examples_to_names())
        found = by_names is not None and by_names.rows_are_farther()
    lowest = float(np.quantile(values, _OUTLIERS))
    if len(none := references.held_out_none().fit):
        floor = lowest - spread  # how far below all thresholds a row lies says nothing
        peak = Comparison(rows.fit.clip(floor), none.clip(floor), np.ones(len(none))).peak(sign=-1)[0]
        say = 1 / (1 + (_NONE_FOR_HALF / len(none)) ** 2)
        threshold = threshold + say * (peak - threshold) if found else min(threshold, peak)
        found = found or bool(np.median(none) > lowest)
    threshold = min(max(threshold, lowest) if found else lowest, _ceiling(rows))
    return Threshold(threshold, max(spread / 4, 1e-4), bool(found and threshold > lowest))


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
