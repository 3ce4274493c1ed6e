"""Alpha-TIM."""

from dataclasses import dataclass, replace

from torch import Tensor

from fsqs.errors import FsqsError
from fsqs.heads.base import require
from fsqs.heads.catalogue import declared
from fsqs.heads.gradient import GradientHead
from fsqs.heads.task import Task


@declared("alpha-tim")
@dataclass(frozen=True)
class AlphaTIM(GradientHead):
    """CE + (Σ_k m_k^a - mean_i Σ_k p_ik^a) / (a - 1), where m = mean p (Veilleux et al. 2021).

    The larger `alpha` (a) is, the less it minds skewed queries.
    """

    alpha: float | None = None
    """None is 2 at one shot and 7 from five, and linear between."""
    weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self, at_least_zero=("weight",))
        if self.alpha is not None and self.alpha <= 1:
            raise FsqsError(f"alpha of AlphaTIM must be above 1, not {self.alpha}.")

    def scores(self, task: Task) -> Tensor:
        if self.alpha is None:
            return replace(self, alpha=min(7, 0.75 + 1.25 * task.n_support / task.ways)).scores(task)
        return super().scores(task)

    def regularizer(self, p: Tensor) -> Tensor:
        a = self.alpha or 2
        return self.weight * (p.mean(2).pow(a).sum(1) - p.pow(a).sum(1).mean(1)) / (a - 1)

    def regularizer_gradient(self, p: Tensor) -> Tensor:
        a = self.alpha or 2
        # exp(log) is several times as fast as pow, and the floor keeps clear of slow denormal numbers.
        powers = p.log().mul_(a - 1).clamp_min_(-40).exp_()
        return (p.mean(2, keepdim=True).pow_(a - 1) - powers).mul_(self.weight * a / (a - 1) / p.shape[2])
