"""Random numbers for a batch, from one generator per image."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fsqs_image.corruptions.planes import Planes


class Draws:
    """Each method returns [images, *shape] float32 values, of which row i depends only on seed i."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._seeds = seeds

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        # Made on first use: seeding costs as much as a whole deterministic corruption.
        return [np.random.Generator(np.random.PCG64(seed)) for seed in self._seeds]

    def normal(self, *shape: int) -> Planes:
        """Standard normal values."""
        values = np.empty((len(self._seeds), *shape), dtype=np.float32)
        for generator, row in zip(self._generators, values, strict=True):
            generator.standard_normal(dtype=np.float32, out=row)
        return values

    def uniform(self, *shape: int) -> Planes:
        """Uniform values on [0, 1)."""
        values = np.empty((len(self._seeds), *shape), dtype=np.float32)
        for generator, row in zip(self._generators, values, strict=True):
            generator.random(dtype=np.float32, out=row)
        return values

    def signed(self, *shape: int) -> Planes:
        """Uniform values on [-1, 1)."""
        return 2 * self.uniform(*shape) - 1
