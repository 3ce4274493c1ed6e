"""Entropic optimal transport between uniform marginals, for a batch of episodes.

The plan that minimises <plan, cost> - epsilon H(plan) is, up to a factor, softmax(bias - cost / epsilon)
down each column, for the one bias per row that gives all rows the same mass. Sinkhorn's sweeps find it.
"""

import torch
from torch import Tensor

_CHECK_EVERY = 5
_SAFE_RANGE = 50.0  # wider logits would underflow in float32, and are solved in logarithms


def balancing_bias(
    logits: Tensor, start: Tensor | None = None, *, tolerance: float = 1e-4, max_sweeps: int = 1000
) -> Tensor:
    """[B, R, C] -> the bias [B, R, 1] with which `(logits + bias).softmax(1)` has rows of equal sum.

    An episode leaves the batch once its row sums are within `tolerance`, relatively, or after `max_sweeps`.
    So its result doesn't depend on the others in its batch. `start` is an earlier bias to begin from.
    """
    with torch.no_grad():
        shifted = logits if start is None else logits + start
        shifted = shifted - shifted.amax(1, keepdim=True)
        top = shifted.amax(2, keepdim=True)
        shifted -= top
        bias = -top if start is None else start - top
        wide = shifted.flatten(1).amin(1) < -_SAFE_RANGE
        if not wide.any():
            bias += _sweeps(shifted.exp_(), tolerance, max_sweeps, logarithms=False)
        else:
            bias[wide] += _sweeps(shifted[wide], tolerance, max_sweeps, logarithms=True)
            bias[~wide] += _sweeps(shifted[~wide].exp_(), tolerance, max_sweeps, logarithms=False)
    return _with_gradient(logits, bias) if logits.requires_grad else bias


def sinkhorn(cost: Tensor, epsilon: float, *, tolerance: float = 1e-4, max_sweeps: int = 1000) -> Tensor:
    """[B, R, C] -> the plan [B, R, C], whose rows sum to 1/R and columns to 1/C."""
    logits = cost.mT / -epsilon
    bias = balancing_bias(logits, tolerance=tolerance, max_sweeps=max_sweeps)
    return (logits + bias).softmax(1).mT / cost.shape[1]


def _sweeps(kernel: Tensor, tolerance: float, max_sweeps: int, logarithms: bool) -> Tensor:
    """Scale columns and rows in turn, and return the logarithm of the rows' scale."""
    batch, rows, columns = kernel.shape
    kernel = kernel.contiguous()
    result = kernel.new_zeros(batch, 1, rows)
    active = torch.arange(batch, device=kernel.device)
    # The transposed copy carries the ratio of the two marginals.
    ratio = kernel.new_tensor(rows / columns)
    transposed = (kernel.mT + ratio.log() if logarithms else kernel.mT * ratio).contiguous()
    scale = previous = torch.full_like(result, 0 if logarithms else 1)
    for done in range(0, max_sweeps if batch else 0, _CHECK_EVERY):
        for _ in range(min(_CHECK_EVERY, max_sweeps - done)):
            previous = scale
            if logarithms:
                column_scale = -(scale.mT + kernel).logsumexp(1, keepdim=True)
                scale = -(column_scale.mT + transposed).logsumexp(1, keepdim=True)
            else:
                scale = torch.bmm(torch.bmm(scale, kernel).reciprocal_(), transposed).reciprocal_()
        change = scale - previous if logarithms else scale / previous - 1
        going = (change.abs_().amax((1, 2)) > tolerance).nonzero()[:, 0]
        if len(going) < len(active):
            result[active] = scale
            active, scale, kernel, transposed = (
                tensor.index_select(0, going) for tensor in (active, scale, kernel, transposed)
            )
            if not len(going):
                break
    result[active] = scale
    return (result if logarithms else result.log()).mT


def _with_gradient(logits: Tensor, bias: Tensor) -> Tensor:
    """Attach the implicit gradient: a Newton step of length zero, so training needn't unroll the sweeps."""
    shares = (logits + bias).softmax(1)
    mass = shares.sum(2, keepdim=True)
    with torch.no_grad():
        hessian = torch.diag_embed(mass[..., 0] * (1 + 1e-3)) - shares @ shares.mT
        hessian += 1e-6 * torch.eye(len(mass[0]), device=mass.device)
    return bias - torch.linalg.solve(hessian, mass - mass.detach())
