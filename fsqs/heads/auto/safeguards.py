"""Two fixed rules that hold self-training back where the examples alone know better."""

import torch
from torch import Tensor

from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.geometry import squared_distances

_DOUBTFUL, _CLEAR, _MOST = 0.55, 0.35, 0.9
_UNEVEN, _FOR_UNEVEN, _FOR_LEFT_OUT = 0.3, 0.5, 0.7


def logistic_share(shots: Tensor, sampled: int) -> Tensor:
    """From the numbers of examples [B, K, 1] to the share [B, 1, 1] of the logits that logistic regression gives.

    Unequal numbers often mirror the queries', which the rounds don't assume and logistic regression does. It also
    learns from the examples that the sample left out.
    """
    total = shots.sum(1, keepdim=True).clamp_min(1)
    variation = shots.std(1, keepdim=True, correction=0) * shots.shape[1] / total
    share = torch.maximum(
        _FOR_UNEVEN * (variation / _UNEVEN).clamp_max(1), (1 - sampled / total).clamp_max(_FOR_LEFT_OUT)
    )
    return share * (shots > 0).all(1, keepdim=True)


def with_clear_cases(sample: Task, rows: Tensor, logits: Tensor) -> Tensor:
    """Move the probabilities of `rows` [B, m, D] towards a class that is far nearer than any other. [B, m, K].

    This is Lowe's ratio test on squared distances. It must hold for the nearest examples and for the class means.
    """
    shots = sample.one_hot.sum(2, keepdim=True)
    references = torch.cat([sample.support, sample.one_hot @ sample.support / shots.clamp_min(1)], dim=1)
    to_examples, to_means = squared_distances(references, rows).split([sample.n_support, sample.ways], dim=1)
    nearest, place = to_examples.min(1, keepdim=True)
    label = sample.labels[..., None].take_along_dim(place, 1)
    rival = to_examples.masked_fill(sample.labels[..., None] == label, torch.inf).amin(1, keepdim=True)
    rival_mean = to_means.scatter(1, label, torch.inf).amin(1, keepdim=True)
    floor = 1e-3 * to_means.amax(1, keepdim=True) + 1e-30  # below it, a distance may be rounding
    ratio = torch.maximum(
        (nearest + floor) / (rival + floor), (to_means.gather(1, label) + floor) / (rival_mean + floor)
    )
    share = _MOST * ((_DOUBTFUL - ratio) / (_DOUBTFUL - _CLEAR)).clamp(0, 1) * (shots > 0).all(1, keepdim=True)
    label, share = label.mT, share.mT
    kept = logits.log_softmax(2) + (-share).log1p()
    return kept.scatter(2, label, torch.logaddexp(kept.gather(2, label), share.log()))
