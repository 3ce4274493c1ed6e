"""Fit the adaptive head's coefficients on the development cells, and write fsqs/heads/adaptive.json.

python -m benchmarks.fit_adaptive CONV4_FOLDER
"""

import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

import numpy as np
import torch

from benchmarks.development import TEXTS, Source, grid, sources
from fsqs.allocator import keep_freed_memory
from fsqs.heads import adaptive_knobs
from fsqs.heads.adaptive import Adaptive
from fsqs.heads.adaptive_knobs import Coefficients, Knobs
from fsqs.heads.task import Task
from fsqs.heads.transforms import Standardize

STEPS = 2400
START = Knobs(3, -2, -0.5, -2.5, 2, -1, 1.3, 1, 0.7, 1.3, 1.8, 0.6, 0, -1, 1, 0.1, 0.6, 1.8, -0.3)
START_SLOPES = {("centroids", 4): 1.5, ("query_weight", 4): -1, ("start", 1): 1, ("close_along", 5): 3}
START_SLOPES |= {(name, 1): 0.3 for name in ("even_sharpness", "free_sharpness", "even_output", "free_output")}
CLUE_ROWS = ("even_output", "free_output", "output_prior", "odds")


def other_sizes(loaded: list[Source]) -> Iterator[tuple[Task, np.ndarray]]:
    """Episodes smaller and larger than the grid's, so that the knobs are sound there too."""
    for source in loaded:
        for shift, imbalance in product(source.shifts, (None, 1)):
            for ways, shots, queries in ((3, 3, 20), (5, 2, 2)):
                shape = {"ways": ways, "shots": shots, "queries": queries}
                yield source.draw(**shape, shift=shift, imbalance=imbalance, episodes=40, seed=1)
        for imbalance in (None, 1, 0.4) if source.pool.name in TEXTS else ():
            yield source.draw(ways=20, shots=3, queries=10, imbalance=imbalance, episodes=8, seed=1)
            if source.pool.name in ("banking77", "clinc150"):
                yield source.draw(ways=40, shots=2, queries=8, imbalance=imbalance, episodes=6, seed=1)
                yield source.draw(ways=77, shots=5, queries=11, imbalance=imbalance, episodes=3, seed=1)
                if source.pool.name == "clinc150":
                    yield source.draw(ways=150, shots=2, queries=6, imbalance=imbalance, episodes=3, seed=1)


def loss(log_probabilities: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, with rare classes weighted up a little: between what accuracy and macro-F1 want."""
    sizes = (truth[:, None] == truth[:, :, None]).sum(2)
    weights = sizes**-0.3 / (sizes**-0.3).mean(1, keepdim=True)
    return -(weights * log_probabilities.gather(1, truth[:, None])[:, 0]).mean()


def main() -> None:
    keep_freed_memory()
    loaded, by_shape = sources(sys.argv[1]), defaultdict(list)
    for task, truth in chain(grid(loaded, episodes=60, seed=1), other_sizes(loaded)):
        gram = task.transformed(Standardize("episode")).span.gram
        by_shape[task.one_hot.shape[1:], task.n_queries].append((gram, task.one_hot, torch.tensor(truth).long()))
    groups = list(by_shape.values())

    coefficients = Coefficients(torch.zeros(len(START), 6), torch.zeros(4, 4))
    coefficients.by_statistics[:, 0], coefficients.by_clues[3, 0] = torch.tensor(START), -2
    for (name, statistic), slope in START_SLOPES.items():
        coefficients.by_statistics[Knobs._fields.index(name), statistic] = slope
    optimizer = torch.optim.Adam([tensor.requires_grad_() for tensor in coefficients])
    chance = random.Random(0)
    for step in range(STEPS):
        [group] = chance.choices(groups, [len(group) * (2 if group[0][1].shape[1] > 20 else 1) for group in groups])
        points = group[0][0].shape[1]
        cells = chance.choices(group, k=1 if points > 500 else min(32, 2400 // points))
        picked = [[part[index] for part in cell] for cell in cells for index in [chance.randrange(len(cell[0]))]]
        gram, one_hot, truth = map(torch.stack, zip(*picked, strict=True))
        optimizer.param_groups[0]["lr"] = 0.025 * min(1, 1.5 * (1 - step / STEPS))
        optimizer.zero_grad()
        loss(Adaptive().log_probabilities(gram, one_hot, coefficients), truth).backward()
        torch.nn.utils.clip_grad_norm_(coefficients, 0.5)
        optimizer.step()

    sections = []
    for title, names, table in zip(Coefficients._fields, (Knobs._fields, CLUE_ROWS), coefficients, strict=True):
        rows = (
            f'  "{name}": {json.dumps([round(x, 2) for x in row])}'
            for name, row in zip(names, table.tolist(), strict=True)
        )
        sections.append(f' "{title}": {{\n' + ",\n".join(rows) + "\n }")
    Path(adaptive_knobs.__file__).with_name("adaptive.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
