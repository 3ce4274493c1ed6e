"""Random draws from a stream of uniform numbers, whose sequence Python keeps from version to version."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

Uniform = Callable[[], float]
Counts = NDArray[np.int64]
MAX_REDRAWS = 1000


def shuffled(count: int, uniform: Uniform) -> Iterator[int]:
    """Yield 0..count-1 in random order, at a cost that grows only with how many are taken."""
    moved: dict[int, int] = {}
    for step in range(count):
        pick = step + int(uniform() * (count - step))
        yield moved.get(pick, pick)
        moved[pick] = moved.get(step, step)


def some(size: int, count: int, uniform: Uniform) -> list[int]:
    """Draw `size` of 0..count-1, in random order."""
    return list(islice(shuffled(count, uniform), size))


def dirichlet_counts(concentration: float, classes: int, total: int, uniform: Uniform) -> Counts:
    """Draw proportions and round them, by largest remainder, to counts that sum to `total`."""
    from scipy.special import gammaincinv

    concentration = min(max(concentration, 1e-300), 1e30)  # beyond these, floats overflow and no draw changes
    # Gamma(a) is Gamma(a + 1) times U^(1/a); in logarithms, a tiny concentration doesn't underflow.
    first, second = np.array([1 - uniform() for _ in range(2 * classes)]).reshape(2, classes)
    logs = np.log(gammaincinv(concentration + 1, first * (1 - 1e-16))) + np.log(second) / concentration
    weights = np.exp(logs - logs.max())
    exact = total * weights / weights.sum()
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts
