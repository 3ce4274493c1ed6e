"""Random changes to a batch that keep each image's class. None imitates a corruption."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from fsqs_image.models.network import enlarged

_TURN, _SKEW, _SCALE, _SHIFT = 0.26, 0.15, 0.15, 0.12


def crop_and_mirror(images: Tensor, random: np.random.Generator) -> Tensor:
    """Cut [N, 3, S, S] photographs anywhere out of their enlargements, and mirror half of them."""
    count, side, large = len(images), images.shape[2], enlarged(images)
    tops, lefts = torch.from_numpy(random.integers(large.shape[2] - side + 1, size=(2, count)))
    crops = large.unfold(2, side, 1).unfold(3, side, 1)[torch.arange(count), :, tops, lefts]
    mirrored = torch.from_numpy(random.random(count) < 0.5)
    crops[mirrored] = crops[mirrored].flip(3)
    return crops


def distort(images: Tensor, random: np.random.Generator) -> Tensor:
    """Turn, skew, scale and shift [N, 3, S, S] characters a little. A mirror would make another character."""

    def uniform(most: float, *shape: int) -> Tensor:
        return torch.from_numpy(random.uniform(-most, most, (len(images), *shape))).float()

    angles = uniform(_TURN)
    turns = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], dim=1).view(-1, 2, 2)
    linear = turns @ (torch.eye(2) + uniform(_SKEW, 2, 2)) * uniform(_SCALE, 1, 1).exp()
    grid = affine_grid(torch.cat([linear, uniform(_SHIFT, 2, 1)], dim=2), list(images.shape), align_corners=False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)


AUGMENTATIONS = {"photographs": crop_and_mirror, "characters": distort}
