"""Asking a head for its answers, and checking them."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fsqs.errors import FsqsError
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.inputs import checked_task
from fsqs.heads.framework.task import Task


def probabilities(
    head: Head,
    support: NDArray[np.float32],
    labels: NDArray[np.int64],
    query: NDArray[np.float32],
    device: torch.device,
) -> NDArray[np.float64]:
    """Answer one episode of any size: [S, D], [S] and [Q, D] -> [Q, K]."""
    tensors = (torch.tensor(array, device=device)[None] for array in (support, labels, query))
    with torch.no_grad():
        return checked_logits(head, checked_task(*tensors))[0].double().softmax(1).cpu().numpy()


def checked_logits(head: Head, task: Task) -> Tensor:
    """Run a head, and refuse an answer of the wrong shape or with no valid probabilities."""
    logits = torch.as_tensor(head.logits(task))
    expected = [len(task.labels), task.n_queries, task.ways]
    if list(logits.shape) != expected:
        raise FsqsError(f"The head returned shape {list(logits.shape)}, not [B, Q, ways] = {expected}.")
    logits = logits if logits.is_floating_point() else logits.float()
    if not logits.amax(2).isfinite().all():
        raise FsqsError("The head returned NaN or infinite scores. Try it with fsqs.check_head.")
    return logits
