"""Scores of predictions, one per episode, in percent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]


def accuracy(truth: NDArray[Any], predictions: NDArray[Any]) -> Scores:
    """[E, Q] and [E, Q] -> [E]"""
    return 100 * (truth == predictions).mean(1)


def class_counts(labels: NDArray[Any], ways: int, weights: NDArray[Any] | None = None) -> NDArray[Any]:
    """[E, Q] -> [E, ways]: how often each class occurs, or its total weight."""
    cells = (labels + ways * np.arange(len(labels))[:, None]).ravel()
    return np.bincount(cells, None if weights is None else weights.ravel(), len(labels) * ways).reshape(-1, ways)


def macro_f1(truth: NDArray[Any], predictions: NDArray[Any], ways: int) -> Scores:
    """The mean F1 over the classes that occur in an episode's truth or predictions, as scikit-learn has it."""
    hits = class_counts(truth, ways, truth == predictions)
    sizes = class_counts(truth, ways) + class_counts(predictions, ways)
    return 100 * (2 * hits / np.maximum(sizes, 1)).sum(1) / (sizes > 0).sum(1)


def calibration_error(correct: NDArray[Any], confidence: NDArray[Any], bins: int = 15) -> float:
    """The expected calibration error of all predictions together, over bins of equal width."""
    confidence = confidence.ravel().astype(np.float64)
    which = np.minimum((confidence * bins).astype(np.int64), bins - 1)
    return float(100 * np.abs(np.bincount(which, correct.ravel() - confidence)).sum() / len(confidence))
