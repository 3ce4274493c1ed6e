"""Choosing an encoder and a head, labelling with them, and saying what happened."""

import logging
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray

from fsqs.data.tables import Table
from fsqs.encoding.embedding import embed
from fsqs.encoding.encoder import Encoder
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.inference import probabilities
from fsqs.labelling.rows import Problem
from fsqs.labelling.validation import Validation, cross_validate, rank
from fsqs.system.progress import progress
from fsqs.system.wording import some_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelling:
    """The chosen candidate's answers for the blank rows, and every candidate's validation."""

    problem: Problem
    candidates: list[tuple[str, str]]
    validations: list[Validation]
    probabilities: NDArray[np.float64]

    def columns(self, table: Table, min_confidence: float) -> dict[str, list[str | float | None]]:
        """Return the two columns to add. A doubtful row keeps its confidence, and gets no label."""
        names = _as_given(self.problem.class_names, table)
        labels: list[str | float | None] = [None] * len(table.rows)
        confidences = labels.copy()
        answers = zip(self.problem.blank_rows, self.probabilities.argmax(1), self._confidence(), strict=True)
        for row, label, confidence in answers:
            labels[row] = names[label] if confidence >= min_confidence else None
            confidences[row] = float(confidence)
        return {"predicted_label": labels, "confidence": confidences}

    def _confidence(self) -> NDArray[np.float64]:
        return self.probabilities.max(1).round(4)

    def describe(self, min_confidence: float) -> Iterator[str]:
        """Yield the lines of the summary."""
        best, tied = rank(self.validations)
        if len(self.candidates) > 1 and len(self.validations[best].correct):
            for (encoder, head), validation, level in zip(self.candidates, self.validations, tied, strict=True):
                verdict = "best" if validation is self.validations[best] else "tied with the best" if level else "worse"
                yield f"  {_accuracy(validation, 0)}  {encoder}, {head}: {verdict}"
            yield "Tied means that these examples are too few to tell the two apart."
            yield "The best of several scores is a little optimistic."
        doubtful = int((self._confidence() < min_confidence).sum())
        encoder, head = self.candidates[best]
        yield (
            f"Rows labelled: {len(self.probabilities) - doubtful:,}, with {encoder} and {head}, from "
            f"{len(self.problem.labels):,} examples of {len(self.problem.class_names):,} classes."
        )
        if min_confidence:
            yield f"Rows left blank, with a confidence below {min_confidence:g}: {doubtful:,}."
        yield from self._expectation(self.validations[best], min_confidence)

    def _expectation(self, validation: Validation, min_confidence: float) -> Iterator[str]:
        if not len(validation.correct):
            yield "The accuracy can't be estimated until some class has two different examples."
            return
        yield f"Expected accuracy: {_accuracy(validation, 0)}"
        if min_confidence:
            yield f"At confidence {min_confidence:g} or more: {_accuracy(validation, min_confidence)}"
        yield textwrap.fill(
            "This assumes that the examples resemble the blank rows, in wording and in class proportions, and that "
            "every blank row belongs to one of the classes. It tends to be a little low, as each test hides a fifth "
            "of the examples.",
            110,
        )
        if lone := [self.problem.class_names[k] for k in np.flatnonzero(np.bincount(self.problem.labels) == 1)]:
            yield f"Classes with one example, which the estimate can't test: {some_of(lone, 10)}."


def _as_given(names: tuple[str, ...], table: Table) -> list[str | float]:
    """Return the classes as numbers, if that is how the table holds its labels."""
    column = next((i for i, name in enumerate(table.columns) if name == table.used.get("label")), None)
    if column is None:
        return list(names)
    given = {label: row[column] for label, row in zip(table.labels, table.rows, strict=True) if label is not None}
    return [cell if isinstance(cell := given.get(name), int | float) else name for name in names]


def _accuracy(validation: Validation, min_confidence: float) -> str:
    found = validation.accuracy(min_confidence)
    if not found:
        return "no held-out example was that confident"
    return "{:.1f}% (95% interval {:.1f} to {:.1f}, on {:,} held-out examples)".format(*found)


def label_rows(
    problem: Problem, encoders: Mapping[str, Encoder], heads: Mapping[str, Head], seed: int, device: torch.device
) -> Labelling:
    """Cross-validate every encoder with every head, and label with the best pair."""
    vectors = {}
    for name, encoder in encoders.items():
        embedded = embed(encoder, problem.texts, np.arange(len(problem.items)))
        vectors[name] = embedded.vectors
        if embedded.truncated.any():
            log.warning("Rows truncated to fit %s: %d.", name, embedded.truncated.sum())
    candidates, validations = list(product(encoders, heads)), []
    with progress("Cross-validating", len(candidates)) as advance:
        for encoder_name, head_name in candidates:
            validations.append(cross_validate(problem, vectors[encoder_name], heads[head_name], seed, device))
            advance(1)
    encoder_name, head_name = candidates[rank(validations)[0]]
    if heads[head_name].assumes_balance:
        log.warning("%s assumes that the blank rows are spread evenly over the classes.", head_name)
    support, query = np.split(vectors[encoder_name], [len(problem.labels)])
    return Labelling(
        problem, candidates, validations, probabilities(heads[head_name], support, problem.labels, query, device)
    )
