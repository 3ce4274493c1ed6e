"""The solvers that all gradient heads share.

The model is p = softmax(-temperature |z - w|² / 2), over class vectors w. An objective is given as its
gradient with respect to the logits [B, K, n].
"""

from collections.abc import Callable

import torch
from torch import Tensor

from fsqs.heads.solvers.geometry import Span, squared_norms

LogitGradient = Callable[[Tensor], Tensor]
MOMENTUM = 0.9


def momentum_descent(
    span: Span, start: Tensor, gradient: LogitGradient, temperature: float, steps: int, rate: float
) -> Tensor:
    """Minimise by heavy-ball steps, and return the class vectors as weights [B, K, n] on the points.

    Class vectors start in the points' span, and their gradient, temperature × Σ r (z - w), keeps them there.
    The step is `rate` × K / temperature², which cancels the loss's curvature in both.
    """
    weights, velocity = start.clone(), torch.zeros_like(start)
    step = rate * start.shape[1] / temperature
    for _ in range(steps):
        pull = gradient(span.closeness(weights).mul_(temperature))
        velocity = pull.addcmul_(pull.sum(2, keepdim=True), weights, value=-1).add_(velocity, alpha=MOMENTUM)
        weights.sub_(velocity, alpha=step)
    return weights


def adam_descent(
    points: Tensor, start: Tensor, gradient: LogitGradient, temperature: float, steps: int, rate: float
) -> Tensor:
    """Minimise by Adam, which needs the original coordinates, and return the class vectors [B, K, D]."""
    vectors = start @ points
    optimizer = torch.optim.Adam([vectors], lr=rate)
    for _ in range(steps):
        pull = gradient(model_logits(vectors, points, temperature))
        vectors.grad = temperature * (pull @ points - pull.sum(2, keepdim=True) * vectors)
        optimizer.step()
    return vectors


def label_objective(one_hot: Tensor) -> tuple[Tensor, LogitGradient]:
    """Return the class means as weights, and the gradient of the mean cross-entropy, for labels [B, K, n]."""
    share = 1 / one_hot.shape[2]
    return one_hot / one_hot.sum(2, keepdim=True), lambda logits: logits.softmax(1).sub_(one_hot).mul_(share)


def model_logits(vectors: Tensor, points: Tensor, temperature: float) -> Tensor:
    """[B, K, D] and [B, n, D] -> [B, K, n]"""
    offsets = squared_norms(vectors)[..., None]
    return torch.baddbmm(offsets, vectors, points.mT, beta=-temperature / 2, alpha=temperature)
