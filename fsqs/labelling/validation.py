"""The accuracy to expect, by cross-validating the examples among the unlabelled rows, and whether it applies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from fsqs.classifier.answering import answer, answering_head
from fsqs.data.pool import Rows, conflicting_items, first_seen_codes
from fsqs.estimator import FewShotClassifier
from fsqs.heads.framework.registry import as_head
from fsqs.labelling.intervals import Estimate, proportion
from fsqs.labelling.resemblance import Mismatch, class_weights, find_mismatch
from fsqs.report.statistics import LEVEL, holm
from fsqs.system.hardware import Hardware

FOLDS = 5
_MOST_ROWS = 5000


@dataclass(frozen=True)
class Validation:
    """A classifier's answers for its own examples, each given while that example's label was hidden.

    The arrays have an entry for each distinct example that could be held out.

    Attributes:
        correct: Whether the answer was the example's label.
        confidence: The answer's probability.
        examples: The example's position among those given to `fit`.
        answers: The answer.
        suspicion: The log of how many times likelier another label is than the example's own.
        weights: What gives the examples the unlabelled rows' class proportions, or None if they have them.
        lone_share: If they have them, the share of the examples that are alone in their class. About as many rows
            belong to classes that have no example (Good 1953), so `accuracy` counts that share as wrong.
        mismatch: Why the accuracy doesn't apply to the unlabelled rows, or None if no reason was found.
    """

    correct: NDArray[np.bool_]
    confidence: NDArray[np.float64]
    examples: Rows
    answers: NDArray[Any]
    suspicion: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None
    lone_share: float = 0
    mismatch: Mismatch | None = None

    def accuracy(self, min_confidence: float = 0) -> Estimate | None:
        """Return the share that is right among the answers of at least `min_confidence`, if there are any."""
        kept = self.confidence >= min_confidence
        found = proportion(self.correct[kept], None if self.weights is None else self.weights[kept])
        rest = 1 - self.lone_share
        return found and found._replace(value=rest * found.value, low=rest * found.low)

    def suspects(self) -> Rows:
        """Return the positions of the examples, from the likeliest to be wrongly labelled to the least."""
        return self.examples[np.argsort(-self.suspicion, kind="stable")]


def validate(model: FewShotClassifier, X: Any = None, *, seed: int = 0, identities: Any = None) -> Validation:
    """Hide each fifth of a classifier's examples among the unlabelled rows, and have it answer them together.

    Args:
        model: A fitted classifier.
        X: The rows that it is to label. At most 5,000 of them take part.
        seed: Seeds the folds, and the choice of rows.
        identities: The item behind each example. Repeats of an item are held out together. By default, equal
            vectors are one item.
    """
    examples, device = model._examples(), Hardware(model.device).torch_device()
    rows = examples.vectors[:0] if X is None else model._vectors(X)
    # A head may give way to another at some size. A fold is smaller than the real job, so the job's size decides.
    head = answering_head(as_head(model.head), examples, len(rows))
    rows = rows[np.argsort(np.random.PCG64(seed).random_raw(len(rows)))[:_MOST_ROWS]]
    items = first_seen_codes(map(np.ndarray.tobytes, examples.vectors) if identities is None else identities)
    folds = assign_folds(items, examples.labels, seed)

    held_out, of_rows = np.zeros((len(folds), examples.classes)), np.zeros((0, examples.classes))
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        answers = answer(head, examples.select(~held), np.concatenate([examples.vectors[held], rows]), device)
        held_out[held], of_rows = np.split(answers, [held.sum()])

    distinct = np.unique(items, return_index=True)[1]
    tested = np.sort(distinct[folds[distinct] >= 0])
    held_out, labels = held_out[tested], examples.labels[tested]
    is_given = np.arange(examples.classes) == labels[:, None]
    logs = np.log(np.maximum(held_out, 1e-300))
    suspicion = np.where(is_given, -np.inf, logs).max(1) - logs[is_given]
    best, confidence = held_out.argmax(1), held_out.max(1)
    weights = class_weights(labels, best, of_rows.argmax(1))
    mismatch = find_mismatch(examples, rows, labels, confidence, weights, of_rows) if len(of_rows) else None
    if mismatch == "harder" and np.mean(best == labels) >= 0.95:  # the rows can't do much better than that
        mismatch = None
    vector_codes = first_seen_codes(map(np.ndarray.tobytes, examples.vectors[tested].astype(np.float16)))
    if np.isin(vector_codes, conflicting_items(vector_codes, labels)).sum() > len(tested) / 4:
        mismatch = "ties"
    lone = np.sum(np.bincount(examples.labels[distinct]) == 1) / len(distinct) if len(tested) and weights is None else 0
    return Validation(best == labels, confidence, tested, model.classes_[best], suspicion, weights, lone, mismatch)


def assign_folds(items: Rows, labels: Rows, seed: int) -> Rows:
    """Deal each class's distinct items round the folds. An example that can't be held out gets -1.

    That is a class's only item, or an item with two labels. Repeats of an item are held out together.
    """
    pairs = np.unique(np.stack([items, labels]), axis=1)
    pairs = pairs[:, ~np.isin(pairs[0], conflicting_items(items, labels))]
    pairs = pairs[:, np.bincount(pairs[1])[pairs[1]] > 1]
    order = np.lexsort((np.random.PCG64(seed).random_raw(pairs.shape[1]), pairs[1]))
    fold_of_item = np.full(items.max(initial=0) + 1, -1)
    fold_of_item[pairs[0, order]] = np.arange(len(order)) % FOLDS
    return fold_of_item[items]


def rank(outcomes: Sequence[NDArray[np.bool_]]) -> tuple[int, list[bool]]:
    """From each candidate's right and wrong answers, return the best, the first of equals, and which are tied with it.

    Tied means that McNemar's exact test, Holm-corrected, can't tell the two apart.
    """
    best = int(np.argmax([correct.sum() for correct in outcomes]))
    p_values = []
    for index, correct in enumerate(outcomes):
        if index != best:
            differ = correct != outcomes[best]
            p_values.append(binomtest(int(correct[differ].sum()), int(differ.sum())).pvalue if differ.any() else 1.0)
    tied = [p_value >= LEVEL for p_value in holm(p_values)]
    return best, [*tied[:best], True, *tied[best:]]
