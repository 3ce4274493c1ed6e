"""The one sampler: (pool, protocol) -> arrays of row numbers.

Episode i has its own stream of `random.Random.random`, whose sequence Python keeps from version to version.
So it depends on nothing but the pool, the protocol, the seed and i.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsqs.data.pool import Pool
from fsqs.episodes.eligibility import Eligibility
from fsqs.episodes.protocol import Protocol
from fsqs.errors import FsqsError

Uniform = Callable[[], float]
Numbers = NDArray[np.int32]
MAX_REDRAWS = 1000


@dataclass(frozen=True)
class Episodes:
    """E episodes of K ways, S support rows and Q queries. A label is a slot in the episode's `classes`."""

    support: Numbers
    """[E, S] row numbers"""
    support_labels: Numbers
    query: Numbers
    """[E, Q] row numbers"""
    query_labels: Numbers
    classes: Numbers
    """[E, K] positions in the pool's class names"""
    domains: Numbers
    """[E, 2] the support's and the queries' positions in the pool's domain names"""
    refused: Numbers
    """[E] how many skewed draws wanted more rows than a class has"""

    def __len__(self) -> int:
        return len(self.support)

    def __getitem__(self, part: slice) -> Episodes:
        return Episodes(**{name: array[part] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, Numbers]:
        """Return the fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def ways(self) -> int:
        """The number of classes in each episode."""
        return self.classes.shape[1]

    def rows(self) -> NDArray[np.int64]:
        """Return, sorted, the rows that any episode touches."""
        return np.union1d(np.unique(self.support), np.unique(self.query)).astype(np.int64)


class Sampler:
    """Draws episodes from a pool. Making one refuses a protocol that the pool can't meet."""

    def __init__(self, pool: Pool, protocol: Protocol) -> None:
        self.pool, self.protocol = pool, protocol
        self.eligible = Eligibility(pool, protocol)

    def draw(self, numbers: Sequence[int] | None = None) -> Episodes:
        """Draw the episodes with these numbers: by default, the protocol's first `episodes`."""
        numbers = range(self.protocol.episodes) if numbers is None else numbers
        arrays: list[Numbers] = []
        for place, number in enumerate(numbers):
            parts = self._episode(random.Random(f"{self.protocol.seed}/{number}").random)
            arrays = arrays or [np.empty((len(numbers), *np.shape(part)), np.int32) for part in parts]
            for array, part in zip(arrays, parts, strict=True):
                array[place] = part
        return Episodes(*arrays)

    def _episode(self, uniform: Uniform) -> tuple[Any, ...]:
        protocol, refused = self.protocol, 0
        for _ in range(MAX_REDRAWS):
            source, target = self.eligible.pairs[int(uniform() * len(self.eligible.pairs))].tolist()
            usable = self.eligible.classes(source, target)
            classes = [usable[index] for index in islice(_shuffled(len(usable), uniform), protocol.ways)]
            taken: set[int] = set()
            support = self._take(source, classes, [protocol.shots] * protocol.ways, taken, uniform)
            counts, redraws = self._query_counts(target, classes, taken, uniform)
            refused += redraws
            query = self._take(target, classes, counts, taken, uniform)
            # A class runs short only when the same items stand under another label too.
            if support and query:
                return *support, *query, classes, (source, target), refused
        raise FsqsError(
            f"{self.pool.name} can't fill an episode, as its classes share {self.pool.conflicts()} items. "
            "Remove the rows that are repeated under different labels, or lower --shots or --queries."
        )

    def _take(
        self, domain: int, classes: list[int], counts: list[int], taken: set[int], uniform: Uniform
    ) -> tuple[np.ndarray, list[int]] | None:
        """Draw rows whose items aren't yet `taken`, in shuffled order. None if a class runs short."""
        chosen = []
        identity_of = self.pool.identities.item
        for slot, (label, count) in enumerate(zip(classes, counts, strict=True)):
            items = self.eligible.items(domain, label)
            positions = map(items.item, _shuffled(len(items), uniform))
            for position in islice((p for p in positions if identity_of(p) not in taken), count):
                taken.add(identity_of(position))
                chosen.append((uniform(), position, slot))
        if len(chosen) < sum(counts):
            return None
        chosen.sort()
        return self.pool.rows[[position for _, position, _ in chosen]], [slot for _, _, slot in chosen]

    def _query_counts(
        self, domain: int, classes: list[int], taken: set[int], uniform: Uniform
    ) -> tuple[list[int], int]:
        """Share out the queries. Skewed shares are redrawn until they fit, keeping the classes."""
        protocol = self.protocol
        if protocol.imbalance is None:
            return [protocol.queries] * protocol.ways, 0
        identities = (self.pool.identities[self.eligible.items(domain, label)].tolist() for label in classes)
        room = np.array([len(items) - len(taken.intersection(items)) for items in identities])
        for refused in range(MAX_REDRAWS):
            counts = _dirichlet_counts(protocol.imbalance, protocol.ways, protocol.queries, uniform)
            if (counts <= room).all():
                return counts.tolist(), refused
        raise FsqsError(
            f"{MAX_REDRAWS} draws in a row from Dirichlet({protocol.imbalance:g}) wanted more rows than the "
            f"classes of {self.pool.name} have ({room.min()} to {room.max()} left for "
            f"{protocol.ways * protocol.queries} queries). Raise --imbalance or --per-class, or lower --queries."
        )


def _shuffled(count: int, uniform: Uniform) -> Iterator[int]:
    """Yield 0..count-1 in random order, at a cost that grows only with how many are taken."""
    moved: dict[int, int] = {}
    for step in range(count):
        pick = step + int(uniform() * (count - step))
        yield moved.get(pick, pick)
        moved[pick] = moved.get(step, step)


def _dirichlet_counts(concentration: float, ways: int, queries: int, uniform: Uniform) -> NDArray[np.int64]:
    """Draw proportions and round them, by largest remainder, to counts that sum to `ways * queries`."""
    from scipy.special import gammaincinv

    concentration = min(max(concentration, 1e-300), 1e30)  # beyond these, floats overflow and no draw changes
    # Gamma(a) is Gamma(a + 1) times U^(1/a); in logarithms, a tiny concentration doesn't underflow.
    first, second = np.array([1 - uniform() for _ in range(2 * ways)]).reshape(2, ways)
    logs = np.log(gammaincinv(concentration + 1, first * (1 - 1e-16))) + np.log(second) / concentration
    weights = np.exp(logs - logs.max())
    exact = ways * queries * weights / weights.sum()
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: ways * queries - counts.sum()]] += 1
    return counts
