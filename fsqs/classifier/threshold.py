"""Choosing the familiarity below which a row fits no class.

A logistic regression on a few signs decides whether any rows are unknown. If so, a linear rule places the threshold,
and examples of no class move it towards the one that they estimate to have the best Matthews correlation.
`benchmarks/fitting/fit_threshold.py` fits both sets of weights, and `benchmarks/labelling` measures the result.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsqs.classifier.closeness import Values
from fsqs.classifier.comparison import Comparison, Survey
from fsqs.classifier.examples import Vectors
from fsqs.classifier.familiarity import Familiarity

_OUTLIERS = 0.02
"""The most that is rejected if no unknown rows are found."""
_CEILING = 0.6
"""A row is never rejected above this far from the usual second class to the usual best one."""
_USUAL_HEIGHT = 0.15
"""What the comparison shows when the rows merely come from another batch than the examples."""
_HELD_OUT_FOR_HALF, _NONE_FOR_HALF = 40, 30
"""How many held-out examples, and examples of no class, earn half of the say."""


class Signs(NamedTuple):
    """What a survey says about whether some rows fit no class."""

    constant: float
    far: float
    """How much commoner low familiarities are among the rows than among held-out examples, in standard errors.

    It is bounded, as examples that are more alike than the rows, such as written ones, make every row look far.
    """
    low_end: float
    """Where the lowest tenth of the rows begin: 0 is the usual second class, and 1 the highest tenth."""
    few_classes: float
    """With fewer classes, the second one is further off, and so `low_end` is higher."""
    two_groups: float
    """The share of the variance that a split in two explains, beyond what it does in most single groups."""


class Pulls(NamedTuple):
    """What moves the threshold from Otsu's split of the rows: their deviation, and two distances from the split."""

    spread: float
    mean: float
    peak: float


_SIGNS = Signs(constant=-2.2, far=1.0, low_end=-7.6, few_classes=5.2, two_groups=13.1)
_PULLS = Pulls(spread=-0.44, mean=0.73, peak=0.5)


@dataclass(frozen=True)
class Threshold:
    """Where rows begin to fit no class."""

    closeness: float
    """The least familiarity of a row that fits."""
    width: float
    """The change in familiarity that multiplies the odds of fitting no class by e."""
    found: bool = False
    """Whether the rows hold a group that is far from the examples. If not, only outliers are rejected."""


def choose_threshold(familiarity: Familiarity, rows: Vectors) -> Threshold:
    """Choose from the sample of `rows` that `familiarity` holds, or from the examples if the rows are too few."""
    if not len(familiarity.sample):
        return _from_examples(familiarity, rows)
    survey = Survey.of(familiarity)
    found, spread = holds_unknown_rows(survey), float(survey.values.std())
    split, pulls = pulls_of(survey)
    threshold, lowest = split + float(np.dot(_PULLS, pulls)), float(np.quantile(survey.values, _OUTLIERS))
    if held_out := list(familiarity.references.held_out_none()):
        none = np.concatenate(list(map(familiarity.score, held_out)))
        floor = lowest - spread  # how far below all thresholds a row lies says nothing
        values = familiarity.score(familiarity.measured_sample)
        peak = Comparison(values.clip(floor), none.clip(floor), np.ones(len(none))).peak(sign=-1)
        say = 1 / (1 + (_NONE_FOR_HALF / len(none)) ** 2)
        if found:
            threshold += say * (peak - threshold)
        elif found := bool(np.median(none) > lowest):  # one or two such examples may be chance
            threshold = lowest + len(none) / (len(none) + 2) * (min(threshold, peak) - lowest)
    threshold = min(max(threshold, lowest) if found else lowest, _ceiling(survey.values, survey.without_class))
    return Threshold(threshold, max(spread / 4, 1e-4), bool(found and threshold > lowest))


def holds_unknown_rows(survey: Survey) -> bool:
    """Say whether a group of the rows seems to fit no class."""
    return bool(np.dot(_SIGNS, signs_of(survey)) > 0)


def signs_of(survey: Survey) -> Signs:
    """Measure the signs, each within the range in which it was fitted."""
    values, held_out = survey.values, survey.held_out
    far = (held_out.height(0.06, 0.4) - _USUAL_HEIGHT) / held_out.noise if held_out else 0
    low, high = np.quantile(values, [0.1, 0.9]) - np.median(survey.without_class)
    return Signs(
        constant=1,
        far=float(np.clip(far, -1, 3)),
        low_end=float(np.clip(low / max(high, 1e-6), -0.3, 1)),
        few_classes=survey.classes**-0.5,
        two_groups=max(_otsu(values)[1] - 0.69 - 0.5 * len(values) ** -0.5, 0),
    )


def pulls_of(survey: Survey) -> tuple[float, Pulls]:
    """Return Otsu's split, and what may correct it."""
    values, held_out = survey.values, survey.held_out
    split, spread, peak = _otsu(values)[0], float(values.std()), 0.0
    if held_out:
        say = held_out.size / (held_out.size + _HELD_OUT_FOR_HALF)
        peak = say * float(np.clip(held_out.peak() - split, -spread, 0.2 * spread))
    return split, Pulls(spread, float(values.mean() - split), peak)


def _from_examples(familiarity: Familiarity, rows: Vectors) -> Threshold:
    """With too few rows to show a shape, reject those that are further out than nearly all held-out examples."""
    references = familiarity.references
    folds = [rest.closeness(held) for rest, held, _ in references.folds()]
    if sum(len(fold.best) for fold in folds) < 2:
        measured = references.closeness(references.placed(rows))
        second = np.unique(measured.second[~measured.is_example])
        return Threshold(float(np.median(second)) if len(second) > 2 else -1.0, 0.03)
    best, second = np.concatenate([(fold.best, fold.second) for fold in folds], axis=1)
    threshold = min(float(np.quantile(best, _OUTLIERS)), _ceiling(best, second))
    return Threshold(threshold, max(float(best.std()) / 4, 1e-4))


def _ceiling(values: Values, without_class: Values) -> float:
    second = np.median(without_class)
    return float(second + _CEILING * (np.quantile(values, 0.9) - second))


def _otsu(values: Values) -> tuple[float, float]:
    """Return the split into two groups that explains the most variance, and the share that it explains."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(values) - below))
    best = between.argmax()
    return float(ordered[best : best + 2].mean()), float(between[best] / max(ordered.var(), 1e-12))
