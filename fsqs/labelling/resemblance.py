"""Whether the examples resemble the unlabelled rows, so that their accuracy stands for the rows'."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from fsqs.classifier.comparison import Comparison, Survey
from fsqs.classifier.examples import Examples, Vectors
from fsqs.classifier.familiarity import Familiarity
from fsqs.classifier.threshold import choose_threshold
from fsqs.data.pool import Rows

Mismatch = Literal["untested", "far", "harder", "ties"]
"""Many rows get labels that no held-out example has; many are far from the examples; the examples are harder; or
examples of different classes share a vector."""

_LEVEL = 0.01
_MOST_UNTESTED = 0.2
_FAR, _FAR_NOISES = 0.16, 1.0
"""How high the comparison's curve must rise for rows to be far: this much, and so many times its noise."""
_OF_DENSITY = 0.7
"""Density counts for more than in a row's score. It reveals missing classes, and examples picked as typical."""
_HARDER = 0.6
"""The chance that a row is closer, or answered more surely, than a held-out example. It is 0.5 in a fair sample."""


def far_share(examples: Examples, rows: Vectors) -> float:
    """Return the share of the rows that seem to fit no class. It is 0 unless they stand out as a group."""
    familiarity = Familiarity.among(examples, rows)
    threshold = choose_threshold(familiarity, rows)
    return float((familiarity(rows) < threshold.closeness).mean()) if threshold.found else 0.0


def class_weights(labels: Rows, answers: Rows, row_answers: Rows) -> NDArray[np.float64] | None:
    """Weight held-out examples by how often the rows get their label, if the two clearly differ in proportions."""
    if not len(labels) or not len(row_answers):
        return None
    classes = max(labels.max(), answers.max(), row_answers.max()) + 1
    counts = np.stack([np.bincount(codes, minlength=classes) for codes in (answers, row_answers)])
    seen = counts[:, counts.any(0)]
    expected = np.outer(seen.sum(1), seen.sum(0)) / seen.sum()
    if not chi2.sf(((seen - expected) ** 2 / expected).sum(), seen.shape[1] - 1) < _LEVEL:
        return None
    return (counts[1][labels] + 0.5) / np.bincount(labels)[labels]


def find_mismatch(
    examples: Examples,
    rows: Vectors,
    labels: Rows,
    confidence: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    row_probabilities: NDArray[np.float64],
) -> Mismatch | None:
    """Compare the held-out examples, given by `labels`, `confidence` and `weights`, with the rows."""
    by_familiarity = _compare_familiarity(examples, rows)
    if by_familiarity and by_familiarity.height(0.06, 0.6) > _FAR + _FAR_NOISES * by_familiarity.noise:
        return "far"
    if np.isin(row_probabilities.argmax(1), labels, invert=True).mean() > _MOST_UNTESTED:
        return "untested"
    # Confidences that differ only far behind the decimal point are ties.
    weights = np.ones(len(labels)) if weights is None else weights
    by_confidence = Comparison(row_probabilities.max(1).round(2), confidence.round(2), weights)
    if by_confidence.examples_are_lower(_HARDER) or (by_familiarity and by_familiarity.examples_are_lower(_HARDER)):
        return "harder"
    return None


def _compare_familiarity(examples: Examples, rows: Vectors) -> Comparison | None:
    """Names are left out, and the label for rows that fit no class is a class like any other."""
    present, codes = np.unique(examples.labels, return_inverse=True)
    if len(present) < 2:
        return None
    familiarity = Familiarity.among(Examples(examples.vectors, codes, len(present)), rows)
    return Survey.of(replace(familiarity, of_density=_OF_DENSITY)).held_out if len(familiarity.sample) else None
