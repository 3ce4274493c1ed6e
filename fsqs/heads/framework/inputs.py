"""Checking what a caller hands to a head."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fsqs.errors import FsqsError
from fsqs.heads.framework.task import Task


def checked_task(support: Any, labels: Any, query: Any) -> Task:
    """Build a task, naming whatever is wrong with its shapes, labels or values."""
    support, labels, query = _tensor(support, "support"), _tensor(labels, "labels"), _tensor(query, "query")
    if not (
        support.ndim == query.ndim == 3
        and labels.shape == support.shape[:2]
        and support.shape[::2] == query.shape[::2]
        and support.numel() * query.numel() > 0
    ):
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (support, labels, query))
        raise FsqsError(
            f"A head takes support [B, S, D], labels [B, S] and query [B, Q, D], none empty; got {shapes}. "
            "Add a leading axis to a single episode."
        )
    dtype = torch.float64 if support.dtype == torch.float64 else torch.float32
    support, query = support.to(dtype), query.to(support.device, dtype)
    for name, vectors in (("support", support), ("query", query)):
        # A norm is finite only if every entry is, and is far cheaper than testing each.
        bad = (~torch.linalg.vector_norm(vectors.detach(), dim=2).isfinite()).nonzero()
        if len(bad):
            episode, row = bad[0].tolist()
            raise FsqsError(f"Row {row} of the {name} in episode {episode} holds NaN, infinity or a huge value.")
    if labels.is_floating_point() or labels.min() < 0 or labels.max() >= support.shape[1]:
        raise FsqsError("Labels must be whole numbers in 0..ways-1. FewShotClassifier takes labels of any type.")
    task = Task(support, labels.to(support.device, torch.int64), query, int(labels.max()) + 1)
    absent = (task.one_hot.sum(2) == 0).nonzero()
    if len(absent):
        episode, label = absent[0].tolist()
        raise FsqsError(
            f"Episode {episode} has no support for class {label}. Labels must cover 0..{task.ways - 1}; "
            "FewShotClassifier takes labels of any type."
        )
    return task


def _tensor(values: Any, name: str) -> Tensor:
    if isinstance(values, Tensor):
        return values
    try:
        return torch.from_numpy(np.require(values, requirements=["C", "W"]))
    except (TypeError, ValueError) as error:
        raise FsqsError(f"The {name} must be an array of numbers: {error}") from error
