"""The accuracy to expect, by cross-validating the examples among the blank rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import binomtest

from fsqs.data.pool import Rows
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.inference import probabilities
from fsqs.labelling.rows import Problem
from fsqs.report.statistics import LEVEL, holm

FOLDS = 5
_MOST_BLANK_ROWS = 5000


@dataclass(frozen=True)
class Validation:
    """One encoder and head on the held-out examples."""

    correct: NDArray[np.bool_]
    confidence: NDArray[np.float64]

    def accuracy(self, min_confidence: float = 0) -> tuple[float, float, float, int] | None:
        """Return the percentage right, its 95% Wilson interval, and how many examples it rests on."""
        correct = self.correct[self.confidence >= min_confidence]
        if not len(correct):
            return None
        low, high = binomtest(int(correct.sum()), len(correct)).proportion_ci(method="wilson")
        return 100 * float(correct.mean()), 100 * low, 100 * high, len(correct)


def assign_folds(problem: Problem, seed: int) -> Rows:
    """Deal each class's distinct texts round the folds. An example that can't be held out gets -1.

    That is a class's only text, or a text with two labels. Repeats of a text are held out together.
    """
    items = problem.items[: len(problem.labels)]
    pairs = np.unique(np.stack([items, problem.labels]), axis=1)
    pairs = pairs[:, ~np.isin(pairs[0], problem.conflicts())]
    pairs = pairs[:, np.bincount(pairs[1])[pairs[1]] > 1]
    order = np.lexsort((np.random.PCG64(seed).random_raw(pairs.shape[1]), pairs[1]))
    fold_of_item = np.full(items.max() + 1, -1)
    fold_of_item[pairs[0, order]] = np.arange(len(order)) % FOLDS
    return fold_of_item[items]


def cross_validate(
    problem: Problem, vectors: NDArray[np.float32], head: Head, seed: int, device: torch.device
) -> Validation:
    """Hide each fold's labels, and have the head answer those rows together with the blank ones."""
    folds, count = assign_folds(problem, seed), len(problem.labels)
    blank = count + np.argsort(np.random.PCG64(seed).random_raw(len(vectors) - count))
    unlabelled = blank[: _MOST_BLANK_ROWS if head.transductive else 0]
    correct, confidence = np.zeros(count, bool), np.zeros(count)
    for fold in np.unique(folds[folds >= 0]):
        held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        query = vectors[np.concatenate([held, unlabelled])]
        answers = probabilities(head, vectors[kept], problem.labels[kept], query, device)[: len(held)]
        correct[held], confidence[held] = answers.argmax(1) == problem.labels[held], answers.max(1)
    distinct = np.unique(problem.items[:count], return_index=True)[1]
    tested = distinct[folds[distinct] >= 0]
    return Validation(correct[tested], confidence[tested])


def rank(validations: Sequence[Validation]) -> tuple[int, list[bool]]:
    """Return the best candidate, the first of equals, and which are tied with it.

    Tied means that McNemar's exact test, Holm-corrected, can't tell the two apart.
    """
    best = int(np.argmax([validation.correct.sum() for validation in validations]))
    p_values = []
    for index, validation in enumerate(validations):
        if index != best:
            differ = validation.correct != validations[best].correct
            wins = int(validation.correct[differ].sum())
            p_values.append(binomtest(wins, int(differ.sum())).pvalue if differ.any() else 1.0)
    tied = [p_value >= LEVEL for p_value in holm(p_values)]
    return best, [*tied[:best], True, *tied[best:]]
