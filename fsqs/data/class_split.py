"""Splitting a dataset's classes into a half to tune on and a half to test on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fsqs.data.pool import Pool
from fsqs.errors import FsqsError, unknown_name
from fsqs.system.digests import digest

HALVES = ("val", "test")


def half_of_classes(pool: Pool, half: str, seed: int, set_aside: Collection[str] = ()) -> Pool:
    """Keep the rows of one half of the classes. With an odd number, `test` has one more.

    The halves depend only on the classes' names and `seed`. An item that stands in both is left out of `val`.
    The classes that are `set_aside` to be unknown go to `test`.
    """
    if half not in HALVES:
        raise unknown_name("class split", half, HALVES)
    present = np.unique(pool.labels).tolist()
    if len(present) < 4:
        raise FsqsError(
            f"{pool.name} has {len(present)} classes, too few to split into two halves. Tune on another dataset, "
            "named with --validation."
        )
    ranked = sorted(present, key=lambda label: digest([seed, str(pool.class_names[label])]))
    unknown = [label for label in present if str(pool.class_names[label]) in set_aside]
    tested = np.isin(pool.labels, ranked[len(ranked) // 2 :] + unknown)
    kept = pool.select(tested if half == "test" else ~np.isin(pool.identities, pool.identities[tested]))
    return replace(without_empty_classes(kept), class_split=f"{half} classes" + (f" of seed {seed}" if seed else ""))


def without_empty_classes(pool: Pool) -> Pool:
    """Forget the classes that have no rows."""
    present, labels = np.unique(pool.labels, return_inverse=True)
    names = tuple(pool.class_names[label] for label in present)
    vectors = None if pool.name_vectors is None else pool.name_vectors[present]
    return replace(pool, labels=labels, class_names=names, name_vectors=vectors)
