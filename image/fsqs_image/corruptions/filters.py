"""Linear filters as small matrices, with the border folded in, and the one-sided motion streak."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from fsqs_image.corruptions.planes import Planes

# How the row "a b c" continues to the left: edge "a a", mirror "c b", symmetric "b a".
Border = Literal["edge", "mirror", "symmetric"]
Matrix = NDArray[np.float64]


class Filter:
    """The map `plane -> sum(down @ plane @ across.T)` over pairs of matrices, in two products."""

    def __init__(self, terms: Sequence[tuple[Matrix, Matrix]]) -> None:
        # With the rows interleaved, a mere reshape puts the terms side by side for the second product.
        downs = np.stack([down for down, _ in terms], axis=1)
        self._rows = len(downs)
        self._down = np.ascontiguousarray(downs.reshape(-1, downs.shape[-1]), dtype=np.float32)
        self._across = np.ascontiguousarray(np.vstack([across.T for _, across in terms]), dtype=np.float32)

    def __call__(self, planes: Planes) -> Planes:
        """Filter the last two axes."""
        return (self._down @ planes).reshape(*planes.shape[:-2], self._rows, -1) @ self._across


def fold(indices: NDArray[np.intp], side: int, border: Border) -> NDArray[np.intp]:
    """Bring indices, however far out, back into 0..side-1."""
    if border == "edge":
        return indices.clip(0, side - 1)
    if border == "mirror":
        indices = indices % (2 * side - 2)
        return np.minimum(indices, 2 * side - 2 - indices)
    indices = indices % (2 * side)
    return np.minimum(indices, 2 * side - 1 - indices)


def correlation_matrix(weights: ArrayLike, side: int, border: Border) -> Matrix:
    """The [side, side] matrix that correlates a vector with an odd number of centred weights."""
    taps = np.asarray(weights, dtype=np.float64)
    outputs = np.arange(side)[:, None]
    matrix = np.zeros((side, side))
    np.add.at(matrix, (outputs, fold(outputs + np.arange(len(taps)) - len(taps) // 2, side, border)), taps)
    return matrix


def separable(down: ArrayLike, across: ArrayLike, side: int, border: Border) -> Filter:
    """Correlation with the outer product of two vectors."""
    return Filter([(correlation_matrix(down, side, border), correlation_matrix(across, side, border))])


def correlation(kernel: ArrayLike, side: int, border: Border) -> Filter:
    """Correlation with any kernel of odd sides, as one separable term per singular value."""
    downs, strengths, acrosses = np.linalg.svd(np.asarray(kernel, dtype=np.float64), full_matrices=False)
    return Filter(
        [
            (correlation_matrix(strength * down, side, border), correlation_matrix(across, side, border))
            for down, strength, across in zip(downs.T, strengths, acrosses, strict=True)
            if strength > 1e-9 * strengths[0]
        ]
    )


def gaussian_weights(sigma: float, radius: int) -> Matrix:
    """A Gaussian sampled at -radius..radius, with a sum of 1."""
    if radius == 0:
        return np.ones(1)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


@cache
def gaussian(sigma: float, side: int, border: Border = "edge", deviations: int = 4) -> Filter:
    """A Gaussian filter that is cut off at so many deviations."""
    weights = gaussian_weights(sigma, int(deviations * sigma + 0.5))
    return separable(weights, weights, side, border)


def zoom_geometry(factor: float, side: int) -> tuple[int, int]:
    """The side of a central zoom's crop, and that side once enlarged."""
    crop = math.ceil(side / factor)
    return crop, round(crop * factor)


def zoom_matrix(crop: int, enlarged: int, side: int) -> Matrix:
    """Stretch the central `crop` entries to `enlarged` linearly, ends aligned; keep the central `side`."""
    outputs = np.arange(side)
    positions = (side - crop) // 2 + (outputs + (enlarged - side) // 2) * (crop - 1) / (enlarged - 1)
    return np.maximum(1 - np.abs(positions[:, None] - outputs), 0)


def streak(planes: Planes, radius: int, sigma: float, degrees: Planes) -> Planes:
    """ImageMagick's motion blur of 8-bit levels, along one angle per image.

    A half-Gaussian of 2 * radius + 1 taps reads the nearest pixels on one side only. Taps beyond six
    deviations, too faint for float32, are left out.
    """
    count, _, side, _ = planes.shape
    reach = min(2 * radius, int(6 * sigma))
    steps = np.arange(reach + 1)
    weights = np.exp(-0.5 * (steps / sigma) ** 2)
    weights = (weights / weights.sum()).astype(np.float32)

    angles = [math.radians(angle) for angle in degrees.tolist()]
    directions = np.array([(math.sin(angle), math.cos(angle)) for angle in angles])
    offsets = reach + np.rint(directions[:, :, None] * steps).astype(np.intp)

    padding = fold(np.arange(-reach, side + reach), side, "edge")
    windows = sliding_window_view(planes.take(padding, axis=3).take(padding, axis=2), (side, side), (2, 3))
    taps = windows[np.arange(count)[:, None], :, offsets[:, 0], offsets[:, 1]]  # [N, taps, C, S, S]
    taps *= weights[:, None, None, None]
    return np.floor(taps.sum(axis=1) + 1 / 514)  # ImageMagick rounds to 16 bits, then truncates to 8
