"""Corruptions and a Conv4 training step on CIFAR-100-C, against plain per-image, fp32 code.

    pip install imagecorruptions-imaug==1.1.5
    python -m benchmarks.speed.images

FewShiftBed's corruptions no longer install. The peer is another port of Hendrycks and Dietterich's per-image code,
which has their ImageNet settings. A second plain loop calls our own corruptions, one image at a time.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks.speed.timing import begin, race
from fsqs.data.datasets import parse_dataset
from fsqs.episodes.sampler import Sampler
from fsqs.system.hardware import Hardware, cpu_has_bf16, reproducible
from fsqs_image.corruptions import corrupt, domains
from fsqs_image.training.loop import ImageTraining
from fsqs_image.training.plan import plan_training
from fsqs_image.training.settings import TrainingSettings
from fsqs_image.training.steps import Steps

STEPS = 40


Corrupter = Callable[[np.ndarray, str, int], np.ndarray]


def by_peer(image: np.ndarray, name: str, severity: int) -> np.ndarray:
    import imagecorruptions

    return imagecorruptions.corrupt(image, severity, {"jpeg": "jpeg_compression"}.get(name, name))


def by_ours(image: np.ndarray, name: str, severity: int) -> np.ndarray:
    return corrupt(image[None], name, severity, [0])[0]


def corrupt_batches(images: np.ndarray) -> None:
    for domain in domains(32, "train"):
        corrupt(images, *domain, range(len(images)))


def corrupt_singly(images: np.ndarray, corrupter: Corrupter) -> None:
    for domain in domains(32, "train"):
        for image in images:
            corrupter(image, *domain)


def our_steps(training: ImageTraining, sampler: Sampler, count: int = STEPS) -> None:
    steps, (network, optimizer) = Steps(sampler, training.settings, 32), training.prepare()
    head = network.head()
    for batch in steps.loader(range(count), network.device, None):
        with reproducible(network.device):
            optimizer.zero_grad()
            steps.loss(network, head, batch).backward()
            optimizer.step()


def plain_steps(sampler: Sampler, device: torch.device, corrupter: Corrupter, count: int = STEPS) -> None:
    inputs = sampler.pool.inputs

    def prepared(row: int) -> torch.Tensor:
        domain, index = divmod(int(row), len(inputs.clean.files))
        image = Image.fromarray(corrupter(inputs.clean.load(np.array([index]))[0], *inputs.domains[domain]))
        image = image.resize((36, 36), Image.Resampling.BILINEAR).crop((2, 2, 34, 34))
        return torch.tensor(np.array(image)).permute(2, 0, 1).contiguous() / 255

    blocks = [
        (nn.Conv2d(inputs, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2))
        for inputs in (3, 64, 64, 64)
    ]
    network = nn.Sequential(*(layer for block in blocks for layer in block), nn.Flatten()).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-4)
    for step in range(count):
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
    images = np.stack(training.pool.inputs.clean.load(np.arange(32)))
    singly = (partial(corrupt_singly, images, corrupter) for corrupter in (by_peer, by_ours))
    each = [
        1e3 * seconds / len(domains(32, "train")) / 32 for seconds, _ in race(partial(corrupt_batches, images), *singly)
    ]
    print("a corruption: {:.3f} ms; the peer's {:.3f} ms; ours, one image at a time, {:.3f} ms".format(*each))
    sampler, device = Sampler(training.pool, training.protocol), training.hardware.torch_device()
    for precision in ("fp32", "bf16") if cpu_has_bf16() or device.type == "cuda" else ("fp32",):
        ours = partial(our_steps, replace(training, hardware=Hardware(precision=precision)), sampler)
        plain = (partial(plain_steps, sampler, device, corrupter) for corrupter in (by_peer, by_ours))
        fast, *slow = (seconds / STEPS for seconds, _ in race(ours, *plain))
        print(f"a step, {precision} on {device}: {fast:.3f} s")
        for whose, seconds in zip(("the peer's", "our"), slow, strict=True):
            print(f"  plain, with {whose} corruptions: {seconds:.3f} s, {seconds / fast:.2f} times as long")


if __name__ == "__main__":
    main()
