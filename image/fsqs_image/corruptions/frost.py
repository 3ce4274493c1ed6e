"""Frost, from synthetic textures.

Departure: FewShiftBed overlays crops of frost photographs. Here a Gaussian field stands in for each
photograph, with the mean colour, contrast and spectrum of its crops. It has their grain, but no crystals.
Their detail gathers at edges, while the field's is spread evenly, so neighbouring pixels of a texture differ
by 10-20% more on average.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.fft import idct

from fsqs_image.corruptions import filters
from fsqs_image.corruptions.draws import Draws
from fsqs_image.corruptions.planes import Planes


class Texture(NamedTuple):
    """What random crops of one photograph measure, on the 0-255 scale."""

    mean: tuple[int, int, int]
    between: int  # deviation of a crop's mean grey
    within: tuple[int, int, int]  # deviation of each channel inside a crop
    slope: float  # power falls as frequency ** -slope
    bands: tuple[int, int, int, int]  # percentage of the power in each band that _BAND_EDGES marks off


_BAND_EDGES = (1 / 16, 1 / 8, 1 / 4)  # cycles per pixel
_CHOICES = np.array([0, 1, 1, 2, 3])  # two of the five photographs are the same
_TEXTURES = {
    32: (
        Texture((78, 149, 165), 11, (22, 13, 13), 1.5, (29, 13, 13, 45)),
        Texture((199, 203, 212), 9, (18, 18, 19), 0.9, (12, 9, 19, 60)),
        Texture((144, 159, 172), 10, (26, 26, 27), 0.5, (6, 6, 17, 72)),
        Texture((103, 114, 126), 15, (36, 35, 35), 1.1, (9, 13, 22, 56)),
    ),
    224: (
        Texture((76, 148, 164), 9, (24, 14, 13), 1.8, (55, 7, 16, 22)),
        Texture((198, 202, 211), 6, (20, 20, 21), 1.6, (43, 19, 20, 18)),
        Texture((145, 160, 173), 7, (26, 26, 28), 1.3, (25, 17, 29, 29)),
        Texture((101, 112, 124), 11, (37, 36, 35), 1.7, (43, 16, 17, 23)),
    ),
}


def frost(planes: Planes, draws: Draws, kept: float, added: float) -> Planes:
    """Blend the image with a random frost texture."""
    side = planes.shape[-1]
    chosen = _CHOICES[(len(_CHOICES) * draws.uniform(1)[:, 0]).astype(np.intp)]
    mean, between, within, spectrum = (table[chosen] for table in _tables(side))
    noise = draws.normal(1, side, side)
    offset = noise[:, :, :1, :1]  # the constant term, which the spectrum leaves out
    texture = (mean + between * offset) + within * _inverse_cosine_transform(side)(spectrum * noise)
    return kept * planes + added * texture.clip(0, 255)


@cache
def _tables(side: int) -> tuple[Planes, ...]:
    """The textures' means, deviations and spectra, each stacked so as to broadcast over planes."""
    textures = _TEXTURES[side]
    return (
        np.array([texture.mean for texture in textures], dtype=np.float32).reshape(-1, 3, 1, 1),
        np.array([texture.between for texture in textures], dtype=np.float32).reshape(-1, 1, 1, 1),
        np.array([texture.within for texture in textures], dtype=np.float32).reshape(-1, 3, 1, 1),
        np.array([_spectrum(texture, side) for texture in textures], dtype=np.float32)[:, None],
    )


def _spectrum(texture: Texture, side: int) -> filters.Matrix:
    """The deviation of each cosine coefficient in a field of mean 0 and variance 1."""
    axis = np.arange(side) / (2 * side)
    frequencies = np.hypot(axis[:, None], axis)
    bands = np.searchsorted(_BAND_EDGES, frequencies)
    frequencies[0, 0] = np.inf
    power = frequencies**-texture.slope
    if side == 224:
        # Unshrunk photographs are smooth from pixel to pixel, so the top band's power goes to its coarse end.
        power *= np.minimum(_BAND_EDGES[-1] / frequencies, 1) ** 6
    power *= (np.array(texture.bands) / np.bincount(bands.ravel(), power.ravel()))[bands]
    return np.sqrt(power / power.mean())


@cache
def _inverse_cosine_transform(side: int) -> filters.Filter:
    basis = idct(np.eye(side), axis=0, norm="ortho")
    return filters.Filter([(basis, basis)])
