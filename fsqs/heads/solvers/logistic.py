"""L2-penalised logistic regression for a batch of episodes, solved to convergence by L-BFGS.

The objective is |W|² / 2 + c Σ_i CE(softmax(W x_i + b), y_i), as in scikit-learn. The points are centred and rotated
onto their principal axes. That leaves min(S, D) coordinates, in which the Hessian is close to a known diagonal.
"""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from fsqs.heads.solvers.geometry import TINY, principal_coordinates

_MEMORY = 6
_MOST_STEPS = 2000
_MOST_HALVINGS = 30


class LinearModel(NamedTuple):
    """A softmax classifier for each episode."""

    weights: Tensor
    """[B, K, D]"""
    bias: Tensor
    """[B, K, 1]"""

    def logits(self, points: Tensor) -> Tensor:
        """[B, n, D] -> [B, K, n]"""
        return torch.baddbmm(self.bias, self.weights, points.mT)


@torch.no_grad()
def fit_logistic(points: Tensor, targets: Tensor, c: float, tolerance: float = 1e-3) -> LinearModel:
    """Fit points [B, S, D] to targets [B, K, S], with `c` as scikit-learn's C.

    A column of `targets` is one-hot or soft, and its sum is the point's weight. An episode stops once the next step
    would lower its objective by less than `tolerance`², relatively, so it doesn't depend on the others in its batch.
    """
    if targets.shape[1] == 2:
        c /= 2  # scikit-learn then fits the difference of the two class vectors, which doubles their penalty
    mean = points.mean(1, keepdim=True)
    centred = points - mean
    coordinates, squares, vectors = principal_coordinates(centred)
    solution = _minimize(_Objective(coordinates, squares, c * targets), tolerance)

    weights, bias = solution[..., :-1], solution[..., -1:]
    if points.shape[1] <= points.shape[2]:
        # An axis is the points' combination by its eigenvector, over its length. Lengths within rounding are none.
        real = squares > torch.finfo(squares.dtype).eps * squares[..., -1:]
        weights = (weights * squares.rsqrt().where(real, 0)) @ vectors.mT @ centred
    else:
        weights = weights @ vectors.mT
    return LinearModel(weights, bias - weights @ mean.mT)


class _Objective:
    """The objective, as a function of parameters [B, K, R + 1] whose last column is the unpenalised bias."""

    def __init__(self, coordinates: Tensor, squares: Tensor, targets: Tensor) -> None:
        self.features = pad(coordinates, (0, 1), value=1)
        self.mean_squares = pad(squares / coordinates.shape[1], (0, 1), value=1)
        self.penalty = pad(torch.ones_like(squares[:1]), (0, 1))
        self.targets, self.masses = targets, targets.sum(1, keepdim=True)
        self.rounding = 4 * torch.finfo(targets.dtype).eps * self.masses.sum(2, keepdim=True)

    def value(self, parameters: Tensor, log_p: Tensor) -> Tensor:
        """[B, 1, 1]"""
        return _dot(parameters * self.penalty, parameters) / 2 - _dot(self.targets, log_p)

    def derivatives(self, parameters: Tensor, log_p: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gradient, and the Hessian's diagonal if all points and classes had the mean curvature."""
        p = log_p.clamp_min(-40).exp_()  # the floor keeps clear of slow denormal numbers
        weighted = p * self.masses
        curvature = (weighted * (1 - p)).sum((1, 2), keepdim=True) + self.rounding
        residuals = weighted.sub_(self.targets)
        # A point's residuals sum to 0. Restoring that recovers the digits that a probability near 1 has lost.
        residuals.addcmul_(p, residuals.sum(1, keepdim=True), value=-1)
        gradient = torch.baddbmm(parameters * self.penalty, residuals, self.features)
        return gradient, torch.addcmul(self.penalty, curvature / max(1, p.shape[1] - 1), self.mean_squares)


class _Step(NamedTuple):
    """A past step, the change that it made in the gradient, and 1 over their inner product, or 0 to ignore it."""

    move: Tensor
    change: Tensor
    inverse: Tensor


def _minimize(objective: _Objective, tolerance: float) -> Tensor:
    parameters = objective.targets.new_zeros(*objective.targets.shape[:2], objective.features.shape[2])
    log_p = torch.zeros_like(objective.targets).log_softmax(1)
    value = objective.value(parameters, log_p)
    gradient, diagonal = objective.derivatives(parameters, log_p)
    history: deque[_Step] = deque(maxlen=_MEMORY)
    going = torch.ones_like(value, dtype=torch.bool)
    for _ in range(_MOST_STEPS):
        direction = _direction(gradient, diagonal, history)
        slope = _dot(direction, gradient)
        going &= slope < -(tolerance**2) * value
        if not going.any():
            break
        move, log_p, value = _line_search(objective, parameters, log_p, value, direction.where(going, 0), slope * going)
        parameters, previous = parameters + move, gradient
        gradient, diagonal = objective.derivatives(parameters, log_p)
        change = gradient - previous
        curvature = _dot(move, change)
        history.append(_Step(move, change, curvature.reciprocal().where(curvature > TINY, 0)))
    return parameters


def _direction(gradient: Tensor, diagonal: Tensor, history: deque[_Step]) -> Tensor:
    """L-BFGS's two loops, around the diagonal as the last step rescales it."""
    direction, amounts = -gradient, []
    for step in reversed(history):
        amounts.append(step.inverse * _dot(step.move, direction))
        direction.addcmul_(amounts[-1], step.change, value=-1)
    if history:
        scale = history[-1].inverse * _dot(history[-1].change / diagonal, history[-1].change)
        diagonal = diagonal * scale.where(scale > 0, 1)
    direction /= diagonal
    for step, amount in zip(history, reversed(amounts), strict=True):
        direction.addcmul_(amount - step.inverse * _dot(step.change, direction), step.move)
    return direction


def _line_search(
    objective: _Objective, parameters: Tensor, log_p: Tensor, value: Tensor, direction: Tensor, slope: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Halve each episode's step until its objective falls. Return the step, and the new `log_p` and objective."""
    logit_change, length = direction @ objective.features.mT, torch.ones_like(value)
    ceiling = value * (1 + 1e-6) + objective.rounding
    for _ in range(_MOST_HALVINGS):
        move, new_log_p = length * direction, torch.addcmul(log_p, length, logit_change).log_softmax(1)
        new_value = objective.value(parameters + move, new_log_p)
        fell = new_value <= ceiling + 1e-4 * length * slope
        if fell.all():
            break
        length = length.where(fell, length / 2)
    return move, new_log_p, new_value


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """[B, K, n] and [B, K, n] -> [B, 1, 1]"""
    return (left * right).sum((1, 2), keepdim=True)
