"""What labelling a table gives: a label for each blank row, and the evidence on how far to trust them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fsqs.data.spelling import fold
from fsqs.labelling.auditing import Audit, audit
from fsqs.labelling.intervals import Estimate, proportion
from fsqs.labelling.rows import Problem
from fsqs.labelling.validation import Validation


@dataclass(frozen=True)
class Candidate:
    """An encoder and a head that were tried."""

    encoder: str
    head: str
    validation: Validation


@dataclass(frozen=True)
class Outcome:
    """The answers for a problem's rows."""

    problem: Problem
    classes: list[str]
    """The columns of `probabilities`."""
    probabilities: NDArray[np.float64]
    unknown_scores: NDArray[np.float64] | None
    min_confidence: float
    method: str
    """What labelled, in words."""
    candidates: list[Candidate] = field(default_factory=list)
    chosen: Candidate | None = None

    @cached_property
    def guesses(self) -> NDArray[np.str_]:
        """The likeliest label of each row."""
        return np.array(self.classes)[self.probabilities.argmax(1)]

    @cached_property
    def confidence(self) -> NDArray[np.float64]:
        """Its probability, rounded as it is written."""
        return self.probabilities.max(1).round(4)

    @property
    def is_confident(self) -> NDArray[np.bool_]:
        """Whether each row is given its guess."""
        return self.confidence >= self.min_confidence

    @cached_property
    def audit(self) -> Audit | None:
        """What the random sample says, if there is one."""
        if not (sample := self.problem.audited):
            return None
        spelling = {fold(name): name for name in self.classes}
        known = [spelling.get(fold(name), name) for name in self.problem.table.labels if name]
        return audit(self.guesses.tolist(), list(sample), list(sample.values()), known=known)

    def audited_accuracy_when_confident(self) -> Estimate | None:
        """Return the accuracy on those sampled rows that are given their guess."""
        rows = list(self.problem.audited)
        return proportion((self.guesses[rows] == list(self.problem.audited.values()))[self.is_confident[rows]])
