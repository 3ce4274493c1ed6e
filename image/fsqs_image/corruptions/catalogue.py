"""The corruptions by name, and the one function that applies them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fsqs.errors import FsqsError, unknown_name
from fsqs_image.corruptions import blur, digital, frost, noise, spatter, tone, weather
from fsqs_image.corruptions.draws import Draws
from fsqs_image.corruptions.parameters import check_size, settings
from fsqs_image.corruptions.planes import Planes, to_images, to_planes

# Each takes planes, their draws, and then its settings.
_CORRUPTIONS: dict[str, Callable[..., Planes]] = {
    "gaussian_noise": noise.gaussian_noise,
    "shot_noise": noise.shot_noise,
    "impulse_noise": noise.impulse_noise,
    "speckle_noise": noise.speckle_noise,
    "gaussian_blur": blur.gaussian_blur,
    "defocus_blur": blur.defocus_blur,
    "glass_blur": blur.glass_blur,
    "motion_blur": blur.motion_blur,
    "zoom_blur": blur.zoom_blur,
    "snow": weather.snow,
    "frost": frost.frost,
    "fog": weather.fog,
    "brightness": tone.brightness,
    "contrast": tone.contrast,
    "saturate": tone.saturate,
    "elastic": digital.elastic,
    "pixelate": digital.pixelate,
    "jpeg": digital.jpeg,
    "spatter": spatter.spatter,
}
NAMES: tuple[str, ...] = tuple(_CORRUPTIONS)

# Chunks this small bound the memory, and keep the intermediate arrays in the processor's cache.
_CHUNK_PIXELS = 16 * 32 * 32


def corrupt(images: NDArray[np.uint8], name: str, severity: int, seeds: Sequence[int]) -> NDArray[np.uint8]:
    """Corrupt [N, S, S, 3] RGB images, S being 32 or 224, at a severity from 1 to 5. Returns a new array.

    Result i depends only on image i, the name, the severity and `seeds[i]`, a non-negative integer: it is
    the same in any batch. Another processor or BLAS may round a few values to the next level.
    """
    if name not in _CORRUPTIONS:
        raise unknown_name("corruption", str(name), NAMES)
    _check_images(images)
    _check_seeds(seeds, len(images))
    side = images.shape[1]
    arguments = settings(name, severity, side)

    corrupted = np.empty(images.shape, dtype=np.uint8)
    step = max(1, _CHUNK_PIXELS // side**2)
    for start in range(0, len(images), step):
        chunk = slice(start, start + step)
        planes = _CORRUPTIONS[name](to_planes(images[chunk]), Draws(seeds[chunk]), *arguments)
        corrupted[chunk] = to_images(planes)
    return corrupted


def _check_images(images: object) -> None:
    if not isinstance(images, np.ndarray) or images.dtype != np.uint8:
        found = images.dtype if isinstance(images, np.ndarray) else type(images).__name__
        raise FsqsError(f"Images must be a NumPy array of uint8, on the 0-255 scale, not {found}.")
    if images.ndim != 4 or images.shape[3] != 3 or images.shape[1] != images.shape[2]:
        raise FsqsError(f"Images must be square RGB, of shape [N, S, S, 3], not {list(images.shape)}.")
    check_size(images.shape[1])


def _check_seeds(seeds: Sequence[int], count: int) -> None:
    if len(seeds) != count:
        raise FsqsError(f"Got {len(seeds)} seeds for {count} images. Give one seed per image.")
    for seed in seeds:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise FsqsError(f"A seed must be a non-negative integer, not {seed!r}.")
