"""Queries from classes that the support lacks (Boudiaf et al. 2023)."""

import math

import numpy as np

from fsqs.episodes.draws import Counts, Uniform, shuffled
from fsqs.episodes.protocol import Protocol

UNKNOWN = -1
"""The label of such a query."""


def unknown_counts(protocol: Protocol, room: Counts, uniform: Uniform) -> Counts | None:
    """Spread the unknown queries evenly over some of the classes with `room`, or return None if they don't fit.

    Each gets about as many as a known class does. More classes join if those are too small.
    """
    total, counts = protocol.unknown_queries, np.zeros(len(room), np.int64)
    candidates = np.flatnonzero(room)
    if room.sum() < total:
        return None
    order = candidates[list(shuffled(len(candidates), uniform))]
    enough = int(np.searchsorted(room[order].cumsum(), total)) + 1
    chosen = order[: max(enough, math.ceil(total / protocol.queries))]
    for place, label in enumerate(chosen[np.argsort(room[chosen], kind="stable")]):
        counts[label] = min(room[label], (total - counts.sum()) // (len(chosen) - place))
    return counts
