"""How well a row fits the classes, in view of the unlabelled rows around it.

Unknown rows lie among other unknown rows, so the neighbours' closeness makes a row's own less noisy. And an unusual row
of a known class is far from everything, where a missing class's rows are close to each other. So a row's familiarity
rises with its closeness and its neighbours', and falls a little with its cosine to those neighbours. More of the
last would hide unknown rows that are scattered over many topics.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from fsqs.classifier.closeness import BLOCK, SAME, Closeness, References, Values
from fsqs.classifier.examples import Examples, Vectors
from fsqs.data.pool import Rows

_FEWEST_ROWS, _MOST_ROWS = 20, 3000
_NEIGHBORS, _NEAREST = 10, 5
_OF_NEIGHBORS, _OF_NONE = 0.5, 4


@dataclass(frozen=True)
class Neighborhoods:
    """For each of some points, its nearest rows in a sample."""

    rows: Rows
    """[N, 10]"""
    density: Values
    """The mean cosine to the nearest five."""

    @classmethod
    def of(cls, points: Vectors, sample: Vectors) -> Neighborhoods:
        """A point is never its own neighbour."""
        nearest = []
        for block in torch.from_numpy(points).split(BLOCK // len(sample)):
            cosines = block @ torch.from_numpy(sample).T
            nearest.append(cosines.masked_fill_(cosines > SAME, -1).topk(_NEIGHBORS))
        values, rows = (torch.cat(parts).numpy() for parts in zip(*nearest, strict=True))
        return cls(rows, values[:, :_NEAREST].mean(1))


@dataclass(frozen=True)
class Familiarity:
    """Scores any row against the references and a fixed sample of unlabelled rows. An empty sample has no say."""

    references: References
    sample: Vectors
    """Rows that are `placed`."""
    of_density: float = 0.15
    """The weight of the cosine to the neighbours."""

    @classmethod
    def among(cls, examples: Examples, rows: Vectors) -> Familiarity:
        """Sample the distinct rows that are no examples by their content, so that their order doesn't matter."""
        references = References.of(examples, centred=True)
        distinct = np.unique([zlib.crc32(row.tobytes()) for row in rows], return_index=True)[1]
        sample = references.placed(rows[distinct[:_MOST_ROWS]])
        sample = sample[~references.closeness(sample).is_example]
        if len(sample) < _FEWEST_ROWS:  # held-out examples alone then set the threshold, and they are part of a centre
            return cls(References.of(examples, centred=False), sample[:0])
        return cls(references, sample)

    @cached_property
    def measured_sample(self) -> Closeness:
        """The sample's closeness to the classes."""
        return self.references.closeness(self.sample)

    def __call__(self, rows: Vectors) -> Values:
        """Score rows [N, D]."""
        return self.score(self.references.closeness(self.references.placed(rows)))

    def score(self, rows: Closeness) -> Values:
        """Score rows that have been measured. One that is nearest to an example of no class loses much."""
        own = rows.best - _OF_NONE * rows.lead_of_none
        if not len(self.sample):
            return own
        return self.combined(own, Neighborhoods.of(rows.points, self.sample), self.measured_sample.best)

    def combined(self, own: Values, around: Neighborhoods, of_sample: Values) -> Values:
        """Combine some points' `own` closeness with that of the sample's rows around them."""
        return own + _OF_NEIGHBORS * of_sample[around.rows].mean(1) - self.of_density * around.density
