"""The tuned recipe's optimiser."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _OF_SQUARES = 0.9, 0.999
_ADAM_SHARE = 0.1


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024) for convolutions' kernels, and AdamW at a tenth of the rate for all else.

    A kernel moves along its Nesterov momentum, with the singular values evened out. Batch norm follows every
    convolution and cancels its scale, so a kernel is kept at a fixed length, and a step is `rate` times that long.
    torch's own Muon takes only matrices, and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                if not state:
                    state["momentum"] = torch.zeros_like(parameter)
                state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
                if parameter.ndim == 4:
                    _turn(parameter, parameter.grad.lerp(state["momentum"], _MOMENTUM), group["lr"])
                else:
                    _adam(parameter, state, _ADAM_SHARE * group["lr"], group["weight_decay"])


def orthogonalized(matrix: Tensor) -> Tensor:
    """Bring all but the smallest singular values near 1, by four steps of a Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    matrix = _with_length(matrix, 1)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def _turn(kernel: Tensor, gradient: Tensor, rate: float) -> None:
    length, direction = len(kernel) ** 0.5, orthogonalized(gradient.flatten(1)).view(kernel.shape)
    kernel.copy_(_with_length(_with_length(kernel, length) - _with_length(direction, rate * length), length))


def _adam(parameter: Tensor, state: dict[str, Tensor], rate: float, weight_decay: float) -> None:
    if "step" not in state:
        state |= {"step": torch.zeros(()), "squares": torch.zeros_like(parameter)}
    steps = float(state["step"].add_(1))
    state["squares"].lerp_(parameter.grad.square(), 1 - _OF_SQUARES)  # type: ignore[union-attr]
    scale = (state["squares"] / (1 - _OF_SQUARES**steps)).sqrt_().add_(1e-8)
    parameter.mul_(1 - rate * weight_decay).addcdiv_(state["momentum"], scale, value=-rate / (1 - _MOMENTUM**steps))


def _with_length(tensor: Tensor, length: float) -> Tensor:
    return tensor * (length / (tensor.norm() + 1e-12))
