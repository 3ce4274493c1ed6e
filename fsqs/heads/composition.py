"""A head behind transforms, such as `transport+matching`."""

from dataclasses import dataclass, replace

from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import Traits
from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.transport import EXACT_QUERIES
from fsqs.heads.transforms import Center, Transform, Transport


@dataclass(frozen=True)
class Composed(Head):
    """Apply `transforms` in order, then `head`. Its traits follow from theirs."""

    transforms: tuple[Transform, ...]
    head: Head

    def __post_init__(self) -> None:
        for name, value in vars(self.traits()).items():
            object.__setattr__(self, name, value)

    def traits(self) -> Traits:
        own = self.head.traits()
        transported = any(isinstance(step, Transport) for step in self.transforms)
        pooled = any(isinstance(step, Center) and step.over == "episode" for step in self.transforms)
        return Traits(own.transductive or transported or pooled, own.assumes_balance or transported, own.paper)

    def scores(self, task: Task) -> Tensor:
        over = "episode" if self.transductive else "support"
        steps = [
            replace(step, over=over) if isinstance(step, Center) and not step.over else step  # type: ignore[arg-type]
            for step in self.transforms
        ]
        return self.head.logits(task.transformed(*steps))

    def query_limit(self, task: Task) -> int | None:
        exact = any(isinstance(step, Transport) and not step.epsilon for step in self.transforms)
        return EXACT_QUERIES if exact else None

    def inductive_form(self) -> Head | None:
        if not self.transductive:
            return None
        kept = tuple(
            replace(step, over="support") if isinstance(step, Center) else step
            for step in self.transforms
            if not isinstance(step, Transport)
        )
        head = self.head.inductive_form() or self.head
        return None if (kept, head) == (self.transforms, self.head) else Composed(kept, head)
