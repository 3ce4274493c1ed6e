"""The development cells of the adaptive head: what it is fitted on, and its rivals are tuned on."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch

import fsqs

TEXTS = ("banking77", "clinc150", "goemotions", "tweeteval")
THREE_CORRUPTIONS = ("speckle_noise-2", "gaussian_blur-4", "saturate-4")


class Source:
    """One dataset's vectors under one encoder."""

    def __init__(self, dataset: str, encoder: str, domains: tuple[str, ...] = ()) -> None:
        pool = fsqs.load_dataset(dataset, per_class=60)
        self.pool = pool.select(np.isin(np.array(pool.domain_names)[pool.domains], domains)) if domains else pool
        self.vectors = torch.from_numpy(fsqs.embed(self.pool, encoder))
        self.shifts = (False, True) if len(pool.domain_names) > 1 else (False,)

    def draw(self, **settings: Any) -> tuple[fsqs.Task, np.ndarray]:
        """Return a batch of episodes, and their queries' labels."""
        if self.pool.name == "massive":
            settings |= {
                "support_domains": "en-US" if settings.get("shift", True) else "de-DE",
                "query_domains": "de-DE",
            }
        drawn = fsqs.draw_episodes(self.pool, **settings)
        support, query = (self.vectors[np.searchsorted(self.pool.rows, rows)] for rows in (drawn.support, drawn.query))
        return fsqs.Task(support, torch.from_numpy(drawn.support_labels).long(), query, drawn.ways), drawn.query_labels


def sources(conv4: str) -> list[Source]:
    """Load them all. `conv4` is a model trained on cifar100-c."""
    return [
        *(Source(name, encoder) for name in TEXTS for encoder in ("minilm", "roberta-base")),
        *(Source("massive", encoder, ("en-US", "de-DE")) for encoder in ("minilm-multilingual", "xlmr-base")),
        Source("cifar100-c(split=val)", f"{conv4}(batch_norm=conventional)"),
        Source("cifar100-c(split=val)", "resnet-50(image_size=96)", THREE_CORRUPTIONS),
    ]


def grid(loaded: list[Source], episodes: int, seed: int) -> Iterator[tuple[fsqs.Task, np.ndarray]]:
    """Yield the 192 cells. Those of 10 ways get half as many episodes."""
    for source in loaded:
        for shift, ways, shots, imbalance in product(source.shifts, (5, 10), (1, 5), (None, 2, 0.5)):
            count = episodes * 5 // ways
            yield source.draw(shift=shift, ways=ways, shots=shots, imbalance=imbalance, episodes=count, seed=seed)
