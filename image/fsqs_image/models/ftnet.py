"""Transductive fine-tuning of the whole backbone."""

from copy import deepcopy
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear, one_hot

from fsqs.errors import FsqsError
from fsqs.heads.base import Head, require
from fsqs.heads.geometry import unit
from fsqs.heads.task import Task
from fsqs_image.models.network import Network
from fsqs_image.models.trained import ImageTask


@dataclass(frozen=True)
class FTNet(Head):
    """Tune a copy of an ERM model, in each episode, on CE + the queries' mean entropy (Dhillon et al. 2020).

    A linear layer on the ReLU of the model's logits starts at the unit-length class means.
    """

    steps: int = 25
    rate: float = 5e-5

    transductive: ClassVar[bool] = True
    paper: ClassVar[str] = "Dhillon et al. 2020"
    needs_inputs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(self, positive=("rate",), at_least_zero=("steps",))

    def scores(self, task: Task) -> Tensor:
        if not isinstance(task, ImageTask) or task.network.classifier is None:
            raise FsqsError("ftnet needs an encoder made by `fsqs train --method erm`.")
        with torch.inference_mode(False), torch.enable_grad():
            episodes = zip(task.pixels.clone(), task.labels.clone(), strict=True)
            return torch.stack([self._tuned(deepcopy(task.network), *episode) for episode in episodes])

    def _tuned(self, network: Network, pixels: Tensor, labels: Tensor) -> Tensor:
        # Stored statistics treat every image alike, so both sets can pass at once.
        by_set = any(module.training for module in network.modules())
        sets = pixels.tensor_split([len(labels)]) if by_set else [pixels]

        def features() -> Tensor:
            return network.get_submodule("classifier")(torch.cat([network(images) for images in sets])).relu()

        weight = unit(one_hot(labels).T.float() @ features()[: len(labels)]).requires_grad_()
        bias = weight.new_zeros(len(weight), requires_grad=True)
        optimizer = torch.optim.Adam([*network.requires_grad_().parameters(), weight, bias], self.rate, fused=True)
        for _ in range(self.steps):
            support, query = linear(features(), weight, bias).tensor_split([len(labels)])
            optimizer.zero_grad()
            (cross_entropy(support, labels) + cross_entropy(query, query.softmax(1))).backward()
            optimizer.step()
        with torch.no_grad():
            return linear(features(), weight, bias)[len(labels) :]
