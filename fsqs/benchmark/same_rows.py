"""Giving the same episodes to files that hold different vectors of the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from fsqs.data.pool import Pool, linked_codes


def with_shared_identities(pools: Sequence[Pool]) -> dict[Pool, Pool]:
    """Where pools have the same labels and domains, make rows that are one item in any of them one in all.

    Two encoders may disagree on which rows are equal, as a cased and an uncased one do. Only the pools that
    change are returned, each with its replacement. Among .npz files alone none does, so that stored cells still fit.
    """
    groups: dict[tuple[object, ...], list[Pool]] = {}
    for pool in pools:
        names = tuple(map(str, (*pool.class_names, *pool.domain_names)))
        groups.setdefault((pool.rows.tobytes(), pool.groups.tobytes(), names), []).append(pool)
    changed: dict[Pool, Pool] = {}
    for group in groups.values():
        stays = all(pool.name.lower().endswith(".npz") for pool in group)
        if not stays and any(not np.array_equal(pool.identities, group[0].identities) for pool in group):
            shared = reduce(linked_codes, (pool.identities for pool in group))
            changed |= {pool: replace(pool, identities=shared) for pool in group}
    return changed
