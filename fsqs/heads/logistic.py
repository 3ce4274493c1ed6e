"""Logistic regression."""

from dataclasses import dataclass

from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import declared
from fsqs.heads.framework.task import Task
from fsqs.heads.solvers.logistic import fit_logistic
from fsqs.system.settings import Positive, Validated


@declared("logistic")
@dataclass(frozen=True)
class Logistic(Head, Validated):
    """L2-penalised logistic regression on the vectors as given: scikit-learn's model, solved to convergence."""

    C: Positive = 100.0
    """The inverse strength of the penalty, as in scikit-learn. 100 suits vectors of unit length."""

    def scores(self, task: Task) -> Tensor:
        return fit_logistic(task.support, task.one_hot, self.C).logits(task.query).mT
