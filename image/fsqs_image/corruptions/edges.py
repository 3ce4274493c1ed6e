"""Canny edges, chamfer distances and histogram equalisation, for [N, S, S] stacks. They follow OpenCV's."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsqs_image.corruptions import filters
from fsqs_image.corruptions.planes import Planes

Mask = NDArray[np.bool_]

CHAMFER_UNIT = 10_000  # distances are whole numbers of 1/10,000 pixel, so that their sums are exact
_CHAMFER_MOVES = ((10_000, ((0, 1), (1, 0))), (14_000, ((1, 1), (1, -1))), (21_969, ((1, 2), (1, -2), (2, 1), (2, -1))))
_SECTOR = math.tan(math.pi / 8)
_WITHIN_IMAGE = np.pad(np.ones((1, 3, 3), dtype=bool), ((1, 1), (0, 0), (0, 0)))


def canny(levels: Planes, low: float, high: float) -> Mask:
    """Ridges of the Sobel gradient's L1 norm that exceed `low` and are joined to a point above `high`."""
    count, side, _ = levels.shape
    down, across = (sobel(levels) for sobel in _sobel(side))
    vertical, horizontal = np.abs(down), np.abs(across)
    strength = vertical + horizontal
    padded = np.zeros((count, side + 2, side + 2), dtype=np.float32)
    padded[:, 1:-1, 1:-1] = strength

    def neighbour(row: int, column: int) -> Planes:
        return padded[:, 1 + row : 1 + row + side, 1 + column : 1 + column + side]

    sideways, upright = vertical < _SECTOR * horizontal, horizontal < _SECTOR * vertical
    slanted, falling = ~(sideways | upright), down * across > 0
    # Along an axis, the first of two equal pixels wins; along a diagonal, neither does.
    ridges = (strength > low) & (
        (sideways & (strength > neighbour(0, -1)) & (strength >= neighbour(0, 1)))
        | (upright & (strength > neighbour(-1, 0)) & (strength >= neighbour(1, 0)))
        | (slanted & falling & (strength > neighbour(-1, -1)) & (strength > neighbour(1, 1)))
        | (slanted & ~falling & (strength > neighbour(-1, 1)) & (strength > neighbour(1, -1)))
    )
    strong = ridges & (strength > high)
    if np.array_equal(strong, ridges):
        return ridges
    labels, components = ndimage.label(ridges, _WITHIN_IMAGE)
    anchored = np.zeros(components + 1, dtype=bool)
    anchored[labels[strong]] = True
    return anchored.take(labels)


@cache
def _sobel(side: int) -> tuple[filters.Filter, filters.Filter]:
    slope, smooth = (-1, 0, 1), (1, 2, 1)
    return filters.separable(slope, smooth, side, "edge"), filters.separable(smooth, slope, side, "edge")


def chamfer_distances(targets: Mask, cap: int) -> NDArray[np.int32]:
    """Each pixel's distance to the nearest target, at most `cap` pixels, in units of 1 / CHAMFER_UNIT."""
    count, side, _ = targets.shape
    # In one flat array a move is a contiguous slice. Walls, two pixels thick, keep rows and images apart.
    width, far = side + 4, cap * CHAMFER_UNIT
    inside = np.s_[:, 2:-2, 2:-2]
    walls = np.full((count, width, width), far, dtype=np.int32)
    grid = walls.copy()
    walls[inside] = 0
    grid[inside] *= ~targets
    flat, start, stop = grid.ravel(), 2 * width + 2, grid.size - 2 * width - 2
    distances, floor = flat[start:stop], walls.ravel()[start:stop]

    while True:
        before = distances.copy()
        for cost, moves in _CHAMFER_MOVES:
            nearest = distances.copy()
            for rows, columns in moves:
                for shift in rows * width + columns, -rows * width - columns:
                    np.minimum(nearest, flat[start + shift : stop + shift], out=nearest)
            nearest += cost
            np.minimum(distances, np.maximum(nearest, floor, out=nearest), out=distances)
        if np.array_equal(before, distances):
            return grid[inside]


def equalise(levels: NDArray[np.intp]) -> Planes:
    """Spread each image's levels over 0-255 by their ranks. A flat image becomes 0."""
    count, span = len(levels), int(levels.max()) + 1
    bins = levels + span * np.arange(count)[:, None, None]
    ranks = np.bincount(bins.ravel(), minlength=count * span).reshape(count, span).cumsum(axis=1)
    ranks -= ranks[np.arange(count), levels.min(axis=(1, 2))][:, None]
    return np.rint(255 * ranks / np.maximum(ranks[:, -1:], 1)).astype(np.float32).take(bins)
