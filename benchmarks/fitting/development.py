"""The development cells of the adaptive head: what it is fitted on, and its rivals are tuned on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch

from fsqs.data.datasets import open_dataset, parse_dataset
from fsqs.encoding.embedding import embed
from fsqs.encoding.registry import open_encoder
from fsqs.encoding.sources import VectorTable
from fsqs.episodes.protocol import Protocol
from fsqs.episodes.sampler import Sampler
from fsqs.heads.framework.task import Task
from fsqs.system.hardware import Hardware

TEXTS = ("banking77", "clinc150", "goemotions", "tweeteval")
THREE_CORRUPTIONS = ("speckle_noise-2", "gaussian_blur-4", "saturate-4")


class Source:
    """One dataset's vectors under one encoder."""

    def __init__(self, dataset: str, encoder: str, domains: tuple[str, ...] = ()) -> None:
        pool = open_dataset(parse_dataset(dataset, None, 0, {"per_class": 60}))
        self.pool = pool.select(np.isin(np.array(pool.domain_names)[pool.domains], domains)) if domains else pool
        rows, model = np.sort(self.pool.rows), open_encoder(encoder, pool.inputs.modality, Hardware())
        self.table = VectorTable(rows, embed(model, pool.inputs, rows).vectors)
        self.shifts = (False, True) if len(pool.domain_names) > 1 else (False,)

    def draw(self, **settings: Any) -> tuple[Task, np.ndarray]:
        """Return a batch of episodes, and their queries' labels."""
        protocol = Protocol.for_pool(self.pool, **settings)
        if self.pool.name == "massive":
            sides = ("en-US" if protocol.shift else "de-DE",), ("de-DE",)
            protocol = replace(protocol, support_domains=sides[0], query_domains=sides[1])
        episodes = Sampler(self.pool, protocol).draw()
        return self.table.task(episodes, torch.device("cpu")), episodes.query_labels


def sources(conv4: str) -> list[Source]:
    """Load them all. `conv4` is a model trained on cifar100-c."""
    return [
        *(Source(name, encoder) for name in TEXTS for encoder in ("minilm", "roberta-base")),
        *(Source("massive", encoder, ("en-US", "de-DE")) for encoder in ("minilm-multilingual", "xlmr-base")),
        Source("cifar100-c(split=val)", f"{conv4}(batch_norm=conventional)"),
        Source("cifar100-c(split=val)", "resnet-50(image_size=96)", THREE_CORRUPTIONS),
    ]


def grid(loaded: list[Source], episodes: int, seed: int) -> Iterator[tuple[Task, np.ndarray]]:
    """Yield the 192 cells. Those of 10 ways get half as many episodes."""
    for source in loaded:
        for shift, ways, shots, imbalance in product(source.shifts, (5, 10), (1, 5), (None, 2, 0.5)):
            count = episodes * 5 // ways
            yield source.draw(shift=shift, ways=ways, shots=shots, imbalance=imbalance, episodes=count, seed=seed)
