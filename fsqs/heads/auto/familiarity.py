"""How much each query resembles the classes, which the default head's unknown score is the lack of."""

import torch
from torch import Tensor

from fsqs.heads.auto.geometry import NEIGHBORS, Scaling
from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.geometry import unit


class Familiarity:
    """A mean of cosines: to the nearest example and the nearest class mean, for a query and for its neighbours.

    Unknown rows tend to lie among other unknown rows, so the neighbours' opinion makes the score less noisy.
    """

    def __init__(self, sample: Task) -> None:
        self.scaling = Scaling(sample.points)
        examples, self.queries = (unit(self.scaling(rows)) for rows in (sample.support, sample.query))
        self.means = unit(sample.one_hot @ examples)
        if sample.names is not None:  # a name stands in for the examples of a class that has none
            self.means = self.means.where(sample.one_hot.sum(2, keepdim=True) > 0, unit(self.scaling(sample.names)))
        self.known = examples if sample.names is None else torch.cat([examples, self._unseen(sample)], dim=1)
        self.of_queries = self._alone(self.queries)

    def __call__(self, rows: Tensor) -> Tensor:
        """[B, m, D] -> [B, m]"""
        points = unit(self.scaling(rows))
        count = min(1 + NEIGHBORS, self.queries.shape[1])
        nearest = (points @ self.queries.mT).topk(count, dim=2, sorted=False).indices
        return (self._alone(points) + self.of_queries[:, None].take_along_dim(nearest, 2).mean(2)) / 2

    def _unseen(self, sample: Task) -> Tensor:
        return self.means * (sample.one_hot.sum(2, keepdim=True) == 0)

    def _alone(self, points: Tensor) -> Tensor:
        return ((points @ self.known.mT).amax(2) + (points @ self.means.mT).amax(2)) / 2
