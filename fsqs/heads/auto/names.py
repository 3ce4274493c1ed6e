"""Whether the examples bear out the class names."""

import torch
from torch import Tensor

from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.geometry import unit

_DEVIATIONS = 2.3


def names_are_used(task: Task, names: Tensor) -> Tensor:
    """[B]: whether examples lie closer to their own class's name than chance would put them.

    Where a class has no example, its name is all that there is, and so the names are used untested.
    """
    untested = (task.one_hot.sum(2) == 0).any(1)
    if untested.all():
        return untested
    cosines = unit(names) @ unit(task.support).mT
    cosines = cosines - cosines.mean(1, keepdim=True)
    cosines = cosines - cosines.mean(2, keepdim=True)
    chance = torch.linalg.vector_norm(cosines, dim=(1, 2)) / task.ways**0.5
    return untested | ((cosines * task.one_hot).sum((1, 2)) > _DEVIATIONS * chance + 1e-5)
