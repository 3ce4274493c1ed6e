"""Soft k-means."""

from dataclasses import dataclass

from torch import Tensor

from fsqs.heads.base import Head, require
from fsqs.heads.catalogue import declared
from fsqs.heads.prototypes import SimpleShot
from fsqs.heads.task import Task
from fsqs.heads.transforms import CENTER_L2


@declared("soft-kmeans")
@dataclass(frozen=True)
class SoftKMeans(Head):
    """Refine the prototypes with softly assigned queries (Ren et al. 2018), on centred unit vectors."""

    rounds: int = 10
    temperature: float = 10.0

    def __post_init__(self) -> None:
        require(self, positive=("temperature",), at_least_zero=("rounds",))

    def scores(self, task: Task) -> Tensor:
        task = task.transformed(*CENTER_L2)
        logits = -self.temperature * task.query_distances(task.mean_weights())
        for _ in range(self.rounds):
            logits = -self.temperature * task.query_distances(task.mean_weights(logits.softmax(1)))
        return logits.mT

    def inductive_form(self) -> Head:
        return SimpleShot()
