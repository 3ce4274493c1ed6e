"""The base classes of heads."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor

from fsqs.heads.framework.catalogue import Traits
from fsqs.heads.framework.inputs import checked_task
from fsqs.heads.framework.task import Task


class Head(ABC):
    """A pure function from a batch of episodes to logits. Implement `scores`, and declare the rest."""

    transductive: ClassVar[bool] = False
    """Whether a query's answer may depend on the other queries."""
    assumes_balance: ClassVar[bool] = False
    """Whether it pushes its predictions towards balanced classes."""
    paper: ClassVar[str] = ""
    needs_inputs: ClassVar[bool] = False
    """Whether it tunes the encoder, and so needs a task that carries the encoder and the raw inputs."""
    version: ClassVar[int] = 1
    """Raised when a built-in head's answers change, so that its stored results are computed again."""

    @abstractmethod
    def scores(self, task: Task) -> Tensor:
        """Return logits [B, Q, K], whose softmax is the head's probabilities."""

    def inductive_form(self) -> Head | None:
        """Return the head that answers when there are fewer queries than classes, if not this one."""
        return None

    def query_limit(self, task: Task) -> int | None:
        """For a head that is quadratic in the queries: more than this many are answered in batches."""
        return None

    def traits(self) -> Traits:
        """Return what the head declares."""
        return Traits(self.transductive, self.assumes_balance, self.paper)

    def __call__(self, support: Any, labels: Any, query: Any) -> Tensor:
        """[B, S, D], [B, S] in 0..K-1 and [B, Q, D] -> logits [B, Q, K]. Takes tensors or arrays."""
        return self.logits(checked_task(support, labels, query))

    def logits(self, task: Task) -> Tensor:
        """Run `scores`, unless there are too few queries for it, or too many at once."""
        if task.n_queries < task.ways and (fallback := self.inductive_form()):
            return fallback.logits(task)
        limit = self.query_limit(task)
        if limit is None or task.n_queries <= limit:
            return self.scores(task)
        # Every batch strides over all the queries, so a file sorted by class still gives mixed batches.
        stride = math.ceil(task.n_queries / limit)
        logits = task.query.new_empty(len(task.query), task.n_queries, task.ways)
        for start in range(stride):
            part = Task(task.support, task.labels, task.query[:, start::stride], task.ways)
            logits[:, start::stride] = self.scores(part)
        return logits


class EpisodeHead(Head):
    """A head written for one episode at a time: simpler, and slower. Its tensors are on the CPU, for NumPy."""

    @abstractmethod
    def episode_scores(self, support: Tensor, labels: Tensor, query: Tensor) -> Any:
        """[S, D], [S] and [Q, D] -> logits [Q, K], as a tensor or an array."""

    def scores(self, task: Task) -> Tensor:
        episodes = zip(task.support.cpu(), task.labels.cpu(), task.query.cpu(), strict=True)
        return torch.stack([torch.as_tensor(self.episode_scores(*parts)).to(task.query) for parts in episodes])
