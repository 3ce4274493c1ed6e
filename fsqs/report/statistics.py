"""Intervals and tests over episodes, whether they have queries of their own or share them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from fsqs.benchmark.metrics import Scores

LEVEL = 0.05


class Estimate(NamedTuple):
    """A mean, and the half-width of its 95% interval. One value has no interval."""

    mean: float
    ci95: float | None


class Mean(NamedTuple):
    """A mean, its variance, and the degrees of freedom of that variance. With none, there is no interval."""

    value: float
    variance: float
    freedom: float

    @classmethod
    def of(cls, values: Scores) -> Mean:
        """The mean of independent values."""
        variance = values.var(ddof=1) / len(values) if len(values) > 1 else 0
        return cls(float(values.mean()), float(variance), len(values) - 1)

    @classmethod
    def of_shared_queries(
        cls, scores: Sequence[Scores], queries: NDArray[np.int32], support: NDArray[np.int32]
    ) -> Mean:
        """The mean of episodes' `scores` by query. `queries` and `support` are their rows, one episode after another.

        Three things vary: the queries' rows, the draws, and the rows that the draws come from. Draws that have a share
        f of their examples in common show only 1 - f of the variance of new examples, and the rest never averages
        out, as in Nadeau and Bengio (2003).
        """
        draws, episodes = cls.of(np.array([one.mean() for one in scores])), len(scores)
        rows, places = np.unique(queries, return_inverse=True)
        effects = np.bincount(places, np.concatenate([(one - one.mean()) / len(one) for one in scores])) / episodes
        of_rows = cls(draws.value, float(effects @ effects) * len(rows) / max(1, len(rows) - 1), len(rows) - 1)
        if not support.size:
            return of_rows
        uses = np.bincount(support)
        shared = float(uses @ (uses - 1)) / max(1, support.size * (episodes - 1))
        widening = 1 + episodes * shared / (1 - shared) if shared < 1 else 1
        return _summed([cls(0, draws.variance * widening, draws.freedom), of_rows])

    @classmethod
    def across(cls, means: Iterable[tuple[str, Mean]]) -> Mean:
        """The mean of datasets, given each setting's dataset and mean.

        A dataset counts as the mean of its settings. Those share rows, so their errors are taken to add.
        """
        datasets: dict[str, list[Mean]] = {}
        for dataset, mean in means:
            datasets.setdefault(dataset, []).append(mean)
        parts = []
        for settings in datasets.values():
            value, error = np.mean([(one.value, math.sqrt(one.variance)) for one in settings], axis=0) / len(datasets)
            parts.append(cls(float(value), float(error) ** 2, min(one.freedom for one in settings)))
        return _summed(parts)

    @property
    def estimate(self) -> Estimate:
        """Student's interval."""
        if not self.freedom:
            return Estimate(self.value, None)
        return Estimate(self.value, float(stdtrit(self.freedom, 1 - LEVEL / 2)) * math.sqrt(self.variance))

    @property
    def p_value(self) -> float:
        """Of the two-sided t-test against 0. No evidence gives 1."""
        if not self.freedom or abs(self.value) < 1e-12:
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / math.sqrt(self.variance))) if self.variance else 0.0


def _summed(parts: Sequence[Mean]) -> Mean:
    """Add independent terms, with Welch and Satterthwaite's degrees of freedom."""
    variance, freedom = sum(part.variance for part in parts), min(part.freedom for part in parts)
    if freedom and variance:
        freedom = 1 / sum((part.variance / variance) ** 2 / part.freedom for part in parts)
    return Mean(sum(part.value for part in parts), variance, freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust a family of p-values by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
