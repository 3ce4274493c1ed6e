"""Label propagation."""

from dataclasses import dataclass
from typing import Annotated

import torch
from annotated_types import Gt, Lt
from torch import Tensor
from torch.nn.functional import pad

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import declared
from fsqs.heads.framework.task import Task
from fsqs.heads.prototypes import SimpleShot
from fsqs.heads.solvers.geometry import TINY
from fsqs.heads.transforms import CENTER_L2
from fsqs.system.settings import Positive, PositiveInt, Validated


@declared("propagation")
@dataclass(frozen=True)
class Propagation(Head, Validated):
    """Spread the labels over a graph of the support and the queries (Liu et al. 2019).

    The paper learns each point's length scale. Here it is the mean squared distance to the point's
    neighbours, over `temperature`. Each class spreads the same mass, whatever its number of shots.
    """

    alpha: Annotated[float, Gt(0), Lt(1)] = 0.7
    """The paper's 0.99 smooths a frozen encoder's labels away."""
    neighbors: PositiveInt = 20
    temperature: Positive = 8.0

    def scores(self, task: Task) -> Tensor:
        task = task.transformed(*CENTER_L2)
        distances = task.span.pairwise()
        count = distances.shape[1]
        nearest = distances.topk(min(self.neighbors + 1, count), largest=False, sorted=False).values
        scale = (nearest.sum(2, keepdim=True) / (nearest.shape[2] - 1)).clamp_min(1e-3).rsqrt()
        weights = (distances * scale * (-self.temperature * scale.mT)).clamp_min(-30).exp()
        weights = weights * (1 - torch.eye(count, device=weights.device))
        spread = propagate(weights, task.mean_weights()[..., : task.n_support], self.neighbors, self.alpha)
        return spread.clamp_min(TINY).log()

    def query_limit(self, task: Task) -> int:
        return max(1000, task.n_support)

    def inductive_form(self) -> Head:
        return SimpleShot()


def propagate(weights: Tensor, labels: Tensor, neighbors: int, alpha: float) -> Tensor:
    """Return the queries' rows [B, Q, K] of (I - alpha D^-1/2 W D^-1/2)^-1 Y.

    `weights` [B, n, n] is symmetric, with the support first, and `labels` is [B, K, S]. An edge is kept if
    it is among the `neighbors` strongest of either end.
    """
    count, labelled = weights.shape[1], labels.shape[2]
    weakest = weights.detach().topk(min(neighbors, count), sorted=False).values.amin(2, keepdim=True)
    weights = weights * (weights >= weakest.minimum(weakest.mT) * (1 - 1e-6))
    scale = weights.sum(2, keepdim=True).clamp_min(TINY).rsqrt()
    system = torch.eye(count, device=weights.device) - weights * scale * (alpha * scale.mT)
    factor = torch.linalg.cholesky(system)
    return torch.cholesky_solve(pad(labels, (0, count - labelled)).mT, factor)[:, labelled:]
