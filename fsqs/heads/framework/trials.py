"""Made-up episodes, and a head's answers to them, for the checks of conformance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.batching import Answer
from fsqs.heads.framework.inputs import checked_task

WAYS = 4
_DIMENSIONS = 32


class Batch(NamedTuple):
    """The arguments of a call to a head."""

    support: Tensor
    labels: Tensor
    query: Tensor
    names: Tensor | None

    def tensors(self) -> list[Tensor]:
        """Return copies of those that are given."""
        return [part.clone() for part in self if part is not None]


@dataclass(frozen=True)
class Trial:
    """A head, and what it is told about the classes."""

    head: Head
    given: Literal["examples", "examples and names", "names alone"]

    @classmethod
    def all_for(cls, head: Head) -> list[Trial]:
        """Return a trial for each kind of task that the head says it takes."""
        plain = [] if head.needs_names else [cls(head, "examples")]
        named = [cls(head, "examples and names"), cls(head, "names alone")]
        return plain + named if head.uses_names or head.needs_names else plain

    def episodes(self, shots: list[int], queries: list[int], noise: float, batch: int = 3) -> tuple[Batch, Tensor]:
        """Return a batch and its queries' labels, with classes at equal distances and rows in random order."""
        generator = torch.Generator().manual_seed(0)
        centres = torch.linalg.qr(torch.randn(batch, _DIMENSIONS, len(shots), generator=generator))[0].mT
        parts = []
        for counts in ([0] * len(shots) if self.given == "names alone" else shots, queries):
            ordered = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
            labels = torch.stack([ordered[torch.randperm(len(ordered), generator=generator)] for _ in range(batch)])
            scatter = torch.randn(batch, len(ordered), _DIMENSIONS, generator=generator) * noise
            parts += [centres.take_along_dim(labels[..., None], 1) + scatter, labels]
        support, labels, query, truth = parts
        names = centres + torch.randn(centres.shape, generator=generator) * noise
        return Batch(support, labels, query, None if self.given == "examples" else names), truth

    def hard(self) -> Batch:
        """Return episodes whose classes overlap."""
        return self.episodes([3] * WAYS, [5] * WAYS, noise=0.25)[0]

    def logits(self, batch: Batch) -> Tensor:
        """Call the head as a user does."""
        return torch.as_tensor(self.head(*batch.tensors())).detach().float()

    def engine_answer(self, batch: Batch) -> Answer:
        """Call the head as the engine does."""
        logits, unknown = self.head.logits_and_unknown_scores(checked_task(*batch.tensors()))
        logits = torch.as_tensor(logits).detach().float()
        return logits, None if unknown is None else torch.as_tensor(unknown).detach().float()

    def answer(self, batch: Batch) -> Answer:
        """Return the logits, and the unknown scores if the head defines any."""
        kind = type(self.head)
        defined = kind.answer is not Head.answer or kind.unknown_scores is not Head.unknown_scores
        return self.logits(batch), self.engine_answer(batch)[1] if defined else None
