"""PADDLE."""

from dataclasses import dataclass

from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import declared
from fsqs.heads.framework.task import Task
from fsqs.heads.prototypes import SimpleShot
from fsqs.heads.solvers.geometry import TINY, floored_softmax
from fsqs.heads.transforms import Center
from fsqs.system.settings import NonNegative, NonNegativeInt, Positive, Validated

_SHARPNESS = 50


@declared("paddle")
@dataclass(frozen=True)
class Paddle(Head, Validated):
    """Soft k-means that learns the class proportions, and favours few classes (Martin et al. 2022).

    Each round takes u = softmax(-50 temperature d + weight log m), where m is the mean of u over the queries, and
    then the means of the support and the queries. As in the paper, each dimension is first divided by its range. No
    range counts as less than a quarter of the mean range, so that a flat dimension's noise isn't blown up.

    The paper leaves the distances d at the scale that results. On a sentence encoder's vectors that is so soft that
    the means merge, and one class takes every query. So the points are scaled to a mean squared length of 1 here.
    """

    rounds: NonNegativeInt = 100
    """How often the means and the proportions are updated."""
    temperature: Positive = 1.0
    """A factor on the distances."""
    weight: NonNegative = 4.0
    """The paper's lambda over the number of queries. The larger it is, the fewer classes are predicted."""

    version = 2

    def scores(self, task: Task) -> Tensor:
        points = task.transformed(Center("episode")).points
        ranges = points.amax(1, keepdim=True) - points.amin(1, keepdim=True)
        task = task.with_points(points / ranges.maximum(ranges.mean(2, keepdim=True) / 4).clamp_min(TINY))
        scale = -_SHARPNESS * self.temperature / task.span.squared_norms.mean(2, keepdim=True).clamp_min(1e-12)

        logits = scale * task.query_distances(task.mean_weights())
        for _ in range(self.rounds):
            assignments = floored_softmax(logits)
            prior = self.weight * assignments.mean(2, keepdim=True).log()
            logits = prior.addcmul(task.query_distances(task.mean_weights(assignments)), scale)
        return logits.mT

    def inductive_form(self) -> Head:
        return SimpleShot()
