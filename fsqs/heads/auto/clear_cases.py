"""Queries whose class is plain from the examples alone, which no guess about the class shares may overrule."""

import torch
from torch import Tensor

from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.geometry import squared_distances

_DOUBTFUL, _CLEAR, _MOST = 0.55, 0.35, 0.9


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
