"""Matching networks, without their learned parts."""

from dataclasses import dataclass

from torch import Tensor

from fsqs.heads.base import Head, require
from fsqs.heads.catalogue import declared
from fsqs.heads.geometry import TINY
from fsqs.heads.task import Task
from fsqs.heads.transforms import L2, Center


@declared("matching")
@dataclass(frozen=True)
class Matching(Head):
    """A softmax over the support of scaled cosines, summed by class (Vinyals et al. 2016).

    Vectors are centred on the support's mean: a masked language model's cosines are all close to 1.
    """

    temperature: float = 5.0

    def __post_init__(self) -> None:
        require(self, positive=("temperature",))

    def scores(self, task: Task) -> Tensor:
        task = task.transformed(Center("support"), L2())
        attention = (self.temperature * (task.support @ task.query.mT)).softmax(1)
        return (task.one_hot @ attention).clamp_min(TINY).log().mT
