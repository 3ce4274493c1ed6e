"""Which domains and classes of a pool can fill an episode. An impossible protocol is refused here."""

from collections import defaultdict

import numpy as np

from fsqs.data.pool import Pool, Rows
from fsqs.episodes.protocol import Protocol
from fsqs.errors import FsqsError
from fsqs.system.wording import counted


class Eligibility:
    """A pool's distinct items by domain and class, and the pairs of domains that an episode can use."""

    def __init__(self, pool: Pool, protocol: Protocol) -> None:
        self.pool, self.protocol = pool, protocol
        domains, classes = len(pool.domain_names), len(pool.class_names)
        if protocol.shift and domains < 2:
            raise FsqsError(f"{pool.name} has no domains to shift between. Leave out --shift.")
        self._order = pool.distinct_rows()
        self._starts = np.searchsorted(pool.groups[self._order], np.arange(domains * classes + 1))
        self.counts = np.diff(self._starts).reshape(domains, classes)
        self._supports = (self.counts >= protocol.shots) & self._allowed(protocol.support_domains)
        self._queries = (self.counts >= protocol.queries) & self._allowed(protocol.query_domains)
        self._blocked: dict[tuple[int, int], list[int]] = defaultdict(list)
        if protocol.shift:
            self.pairs, usable = self._shifted_pairs()
        else:
            self._queries &= self._supports & (self.counts >= protocol.shots + protocol.queries)
            alone = np.flatnonzero(self._queries.sum(1) >= protocol.ways)
            self.pairs, usable = np.stack([alone, alone], axis=1), self._queries.any(0)
        self.left_out = np.flatnonzero(~usable)
        self._check()

    def items(self, domain: int, label: int) -> Rows:
        """Return the positions in the pool of one group's distinct items."""
        group = domain * self.counts.shape[1] + label
        return self._order[self._starts[group] : self._starts[group + 1]]

    def classes(self, source: int, target: int) -> list[int]:
        """Return the classes that can fill an episode from these two domains, whatever the support takes."""
        usable = self._supports[source] & self._queries[target]
        usable[self._blocked.get((source, target), [])] = False
        return np.flatnonzero(usable).tolist()

    def _allowed(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([not names or str(name) in names for name in self.pool.domain_names])[:, None]

    def _shifted_pairs(self) -> tuple[Rows, np.ndarray]:
        """Find the pairs of different domains that share enough classes, and the classes that some pair has."""
        self._block_shared_items()
        shared = self._supports.astype(np.float32) @ self._queries.T.astype(np.float32)
        uses = self._supports.sum(0) * self._queries.sum(0) - (self._supports & self._queries).sum(0)
        for pair, labels in self._blocked.items():
            shared[pair] -= len(labels)
            uses[labels] -= 1
        np.fill_diagonal(shared, 0)
        return np.argwhere(shared >= self.protocol.ways), uses > 0

    def _block_shared_items(self) -> None:
        """Block a class where the support could take so many of the target's items that too few remain."""
        shots, queries = self.protocol.shots, self.protocol.queries
        classes = self.counts.shape[1]
        tight = np.flatnonzero(self._queries & (self.counts < shots + queries))
        if not len(tight):
            return
        from scipy.sparse import csr_array

        items = self.pool.identities[self._order] * classes + self.pool.labels[self._order]
        columns = np.unique(items, return_inverse=True)[1]
        members = csr_array((np.ones(len(items), np.int32), columns, self._starts))
        overlap = (members[tight] @ members.T).tocoo()
        targets, sources = tight[overlap.row], overlap.col
        short = self.counts.flat[targets] - np.minimum(shots, overlap.data) < queries
        short &= self._supports.flat[sources] & (sources != targets)
        for source, target in zip(sources[short].tolist(), targets[short].tolist(), strict=True):
            self._blocked[source // classes, target // classes].append(target % classes)

    def _check(self) -> None:
        pool, protocol = self.pool, self.protocol
        if protocol.ways > len(pool.class_names):
            raise FsqsError(
                f"{protocol.ways} ways need {protocol.ways} classes, and {pool.name} has "
                f"{len(pool.class_names)}. {'Lower --ways' if protocol.ways > 2 else 'Add another class'}."
            )
        sources, targets = (np.flatnonzero(self._allowed(names)) for names in self._sides())
        if not ((sources[:, None] != targets) == protocol.shift).any():
            raise FsqsError(
                "--support-domains and --query-domains must allow two different domains with --shift, and "
                "share one with --no-shift."
            )
        if len(self.pairs) and (pool.drop_small_classes or not len(self.left_out)):
            return
        needed = protocol.shots + protocol.queries
        shots, queries = counted(protocol.shots, "shot"), counted(protocol.queries, "query", "queries")
        need = f"{needed} distinct rows ({shots} and {queries})"
        if len(pool.domain_names) > 1:
            need += ", from two different domains" if protocol.shift else " within one domain"
        ways_out = "Lower --shots or --queries"
        if pool.per_class and pool.per_class < needed:
            ways_out += f", or raise --per-class from {pool.per_class}"
        elif len(pool.domain_names) > 1 and protocol.shift:
            ways_out += ", try --no-shift"
        if len(self.left_out) and not pool.drop_small_classes:
            sizes = ", ".join(map(self._describe, self.left_out[:5]))
            more = f", and {len(self.left_out) - 5} more are too small" if len(self.left_out) > 5 else ""
            raise FsqsError(
                f"Each class of {pool.name} needs {need}, but {sizes}{more}. {ways_out}, add rows, or leave "
                "such classes out with --drop-small-classes."
            )
        raise FsqsError(
            f"{pool.name} can't fill {protocol.ways} ways: too few classes have {need}. The largest has "
            f"{self.counts.max()}. {ways_out}, or lower --ways."
        )

    def _sides(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.protocol.support_domains, self.protocol.query_domains

    def _describe(self, label: int) -> str:
        largest = np.sort(self.counts[:, label])[::-1][:2]
        size = f"{largest[0]}" if len(largest) == 1 else f"{largest[0]} and {largest[1]} in its largest domains"
        return f"class {self.pool.class_names[label]!r} has {size}"
