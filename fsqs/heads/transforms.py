"""Transforms of a task's vectors, which compose with any head."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.geometry import TINY, unit
from fsqs.heads.solvers.transport import transport_weights
from fsqs.system.settings import NonNegative, Positive, Validated


class Transform(ABC):
    """A function from task to task. Subclasses are frozen dataclasses, so equal ones share their results."""

    @abstractmethod
    def __call__(self, task: Task) -> Task: ...


@dataclass(frozen=True)
class Center(Transform):
    """Subtract the mean of the support, or of the whole episode, which only a transductive head may use."""

    over: Literal["support", "episode"] | None = None
    """None follows the head."""

    def reference(self, task: Task) -> Tensor:
        """Return the vectors whose statistics are used."""
        return task.points if self.over == "episode" else task.support

    def __call__(self, task: Task) -> Task:
        return task.with_points(task.points - self.reference(task).mean(1, keepdim=True))


@dataclass(frozen=True)
class Standardize(Center, Validated):
    """Centre, and divide each dimension by its deviation."""

    floor: NonNegative = 0.25
    """This share of the mean variance is added to each, so that a flat dimension's noise isn't blown up."""

    def __call__(self, task: Task) -> Task:
        centred = task.transformed(Center(self.over))
        variance = self.reference(centred).square().mean(1, keepdim=True)
        scale = (variance + self.floor * variance.mean(2, keepdim=True)).clamp_min(1e-20).rsqrt()
        return task.with_points(centred.points * scale)


@dataclass(frozen=True)
class L2(Transform):
    """Scale each vector to unit length."""

    def __call__(self, task: Task) -> Task:
        return task.with_points(unit(task.points))


@dataclass(frozen=True)
class Power(Transform, Validated):
    """sign(z) |z|^beta (Hu et al. 2021). The sign is ours: their features are never negative."""

    beta: Positive = 0.5

    def __call__(self, task: Task) -> Task:
        return task.with_points(task.points.abs().clamp_min(TINY).pow(self.beta).copysign(task.points))


@dataclass(frozen=True)
class Transport(Transform, Validated):
    """Move each support point to the plan-weighted mean of the queries."""

    epsilon: NonNegative = 0.05

    def __call__(self, task: Task) -> Task:
        weights = transport_weights(task.transformed(Center("episode")), self.epsilon)
        return Task(weights @ task.query, task.labels, task.query, task.ways)


CENTER_L2 = (Center("episode"), L2())
"""How most transductive heads prepare their vectors."""

BY_NAME: dict[str, type[Transform]] = {
    "center": Center,
    "standardize": Standardize,
    "l2": L2,
    "power": Power,
    "transport": Transport,
}
