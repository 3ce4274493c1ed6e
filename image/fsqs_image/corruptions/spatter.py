"""Spatter: drops of water or mud on the lens."""

from functools import cache
from typing import Literal

import numpy as np

from fsqs_image.corruptions import edges, filters
from fsqs_image.corruptions.draws import Draws
from fsqs_image.corruptions.planes import Planes, colour

_WATER = colour(175, 238, 238)
_MUD = colour(63, 42, 20)


def spatter(
    planes: Planes,
    draws: Draws,
    mean: float,
    deviation: float,
    sigma: float,
    threshold: float,
    amount: float,
    kind: Literal["water", "mud"],
) -> Planes:
    """Put drops where a smooth noise field passes `threshold`.

    `amount` is the peak brightness of water, or the softness of mud's outline. An image on which no water
    falls is unchanged; FewShiftBed divides by zero there.
    """
    side = planes.shape[-1]
    field = filters.gaussian(sigma, side)(mean + deviation * draws.normal(side, side))
    wet = field >= threshold
    if kind == "water":
        return planes + amount * _glints(field * wet)[:, None] * _WATER
    cover = filters.gaussian(amount, side)(wet.astype(np.float32))
    cover *= cover >= 0.8
    return planes + cover[:, None] * (_MUD - planes)


def _glints(depth: Planes) -> Planes:
    """Light the drops from one side, by embossing the distance to their outlines. The peak is 1."""
    box_sum, emboss = _kernels(depth.shape[-1])
    levels = (255 * depth).astype(np.int32).astype(np.uint8).astype(np.float32)  # depths over 1 wrap round
    distances = edges.chamfer_distances(edges.canny(levels, 50, 150), cap=20).astype(np.float32)
    relief = edges.equalise((box_sum(distances) / (9 * edges.CHAMFER_UNIT)).astype(np.intp))
    glints = levels * np.rint(box_sum(np.rint(emboss(relief)).clip(0, 255)) / 9)
    return glints / np.maximum(glints.max(axis=(1, 2), keepdims=True), 1)


@cache
def _kernels(side: int) -> tuple[filters.Filter, filters.Filter]:
    box_sum = filters.separable((1, 1, 1), (1, 1, 1), side, "mirror")
    return box_sum, filters.correlation([(-2, -1, 0), (-1, 1, 1), (0, 1, 2)], side, "mirror")
