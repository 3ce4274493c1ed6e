"""A head's answers for a set of rows, with a column for the rows that fit no class."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from fsqs.classifier.closeness import Values
from fsqs.classifier.examples import Examples, Vectors
from fsqs.classifier.familiarity import Familiarity
from fsqs.classifier.threshold import Threshold, choose_threshold
from fsqs.heads.composition import Composed
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.inference import probabilities
from fsqs.heads.transforms import Names

Probabilities = NDArray[np.float64]


def answering_head(head: Head, examples: Examples, rows: int) -> Head:
    """Return the head that really answers this many rows. One that can't read names gets them as examples."""
    known = examples.known()
    if known.names is not None and not head.uses_names:
        head = Composed((Names(),), head)
    return head.form_for(len(known.labels), rows, known.classes)


def known_probabilities(head: Head, examples: Examples, rows: Vectors, device: torch.device) -> Probabilities:
    """Return [N, K], as if every row had a class."""
    known = examples.known()
    return probabilities(head, known.vectors, known.labels, rows, device, names=known.names)


def answer(head: Head, examples: Examples, rows: Vectors, device: torch.device) -> Probabilities:
    """Return a column per label, counting the one for rows that fit no class."""
    known = known_probabilities(head, examples, rows, device)
    if examples.none is None:
        return known
    familiarity = Familiarity.among(examples, rows)
    return with_none(known, examples.none, familiarity(rows), choose_threshold(familiarity, rows))


def with_none(known: Probabilities, none: int, familiarity: Values, threshold: Threshold) -> Probabilities:
    """Insert the column `none`, which is the likeliest for just the rows that are below the threshold."""
    logits = np.log(np.maximum(known, 1e-300))
    # The cap keeps the order of the classes, for the runner-up.
    lead = np.minimum((threshold.closeness - familiarity) / threshold.width, 30)
    return softmax(np.insert(logits, none, logits.max(1) + lead, axis=1), axis=1)
