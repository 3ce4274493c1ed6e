"""PADDLE."""

from dataclasses import dataclass

from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import declared
from fsqs.heads.framework.task import Task
from fsqs.heads.prototypes import SimpleShot
from fsqs.heads.solvers.geometry import TINY
from fsqs.heads.transforms import Center
from fsqs.system.settings import NonNegativeInt, Positive, Validated


@declared("paddle")
@dataclass(frozen=True)
class Paddle(Head, Validated):
    """Soft k-means that learns the class proportions, and favours few classes (Martin et al. 2022).

    Each dimension is scaled by its range, so distances grow with the number of dimensions. Two guards
    leave an encoder's vectors alone but keep toy ones sane: no range counts as less than a quarter of
    the mean range, and distances in fewer than 256 dimensions are scaled up to that size.
    """

    rounds: NonNegativeInt = 100
    temperature: Positive = 1.0

    def scores(self, task: Task) -> Tensor:
        points = task.transformed(Center("episode")).points
        ranges = points.amax(1, keepdim=True) - points.amin(1, keepdim=True)
        task = task.with_points(points / ranges.maximum(ranges.mean(2, keepdim=True) / 4).clamp_min(TINY))
        scale = -self.temperature * max(1, 256 / points.shape[2]) / 2

        logits = scale * task.query_distances(task.mean_weights())
        for _ in range(self.rounds):
            assignments = logits.clamp_min(logits.amax(1, keepdim=True) - 40).softmax(1)
            prior = assignments.mean(2, keepdim=True).log()
            logits = prior.add(task.query_distances(task.mean_weights(assignments)), alpha=scale)
        return logits.mT

    def inductive_form(self) -> Head:
        return SimpleShot()
