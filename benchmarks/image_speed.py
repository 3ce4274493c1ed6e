"""Corruptions and a Conv4 training step on CIFAR-100-C, against plain per-image, fp32 code.

    python -m benchmarks.image_speed

The plain loop calls our own corruptions one image at a time, as FewShiftBed's no longer install.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks.timing import begin, race
from fsqs.datasets import parse_dataset
from fsqs.episodes import Sampler
from fsqs.hardware import Hardware, cpu_has_bf16
from fsqs_image.corruptions import corrupt, domains
from fsqs_image.training.loop import ImageTraining
from fsqs_image.training.plan import plan_training
from fsqs_image.training.settings import TrainingSettings
from fsqs_image.training.steps import Steps

STEPS = 30


def corrupt_all(images: np.ndarray, batch: int) -> None:
    for domain in domains(32, "train"):
        for start in range(0, len(images), batch):
            corrupt(images[start : start + batch], *domain, range(start, start + batch))


def our_steps(training: ImageTraining, sampler: Sampler) -> None:
    steps, (network, optimizer) = Steps(sampler, training.settings, 32), training.prepare()
    head = network.head()
    for batch in steps.loader(range(STEPS), training.hardware.torch_device(), None):
        optimizer.zero_grad()
        steps.loss(network, head, batch).backward()
        optimizer.step()


def plain_steps(sampler: Sampler, device: torch.device) -> None:
    def prepared(row: int) -> torch.Tensor:
        image = Image.fromarray(sampler.pool.inputs.load(np.array([row]))[0])
        image = image.resize((36, 36), Image.Resampling.BILINEAR).crop((2, 2, 34, 34))
        return torch.tensor(np.array(image)).permute(2, 0, 1).contiguous() / 255

    blocks = [
        (nn.Conv2d(inputs, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2))
        for inputs in (3, 64, 64, 64)
    ]
    network = nn.Sequential(*(layer for block in blocks for layer in block), nn.Flatten()).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-4)
    for step in range(STEPS):
        episode = sampler.draw([step])
        support, query = (
            network(torch.stack(list(map(prepared, rows[0]))).to(device)) for rows in (episode.support, episode.query)
        )
        prototypes = torch.stack([support[episode.support_labels[0] == label].mean(0) for label in range(5)])
        truth = torch.tensor(episode.query_labels[0], device=device).long()
        optimizer.zero_grad()
        nn.functional.cross_entropy(-torch.cdist(query, prototypes).square(), truth).backward()
        optimizer.step()


def main() -> None:
    begin()
    training = plan_training(parse_dataset("cifar100-c", None, 0, {}), TrainingSettings(), {}, Hardware())
    images = np.stack(training.pool.inputs.clean.load(np.arange(64)))
    (batched, _), (single, _) = race(partial(corrupt_all, images, 32), partial(corrupt_all, images, 1))
    print(f"corruptions: {batched / 56 / 64 * 1e3:.3f} ms an image; one at a time {single / 56 / 64 * 1e3:.3f} ms")
    sampler, device = Sampler(training.pool, training.protocol), training.hardware.torch_device()
    for precision in ("fp32", "bf16") if cpu_has_bf16() or device.type == "cuda" else ("fp32",):
        ours = partial(our_steps, replace(training, hardware=Hardware(precision=precision)), sampler)
        (fast, _), (slow, _) = race(ours, partial(plain_steps, sampler, device))
        print(
            f"step, {precision} on {device}: {fast / STEPS:.3f} s; plain {slow / STEPS:.3f} s; {slow / fast:.2f} times"
        )


if __name__ == "__main__":
    main()
