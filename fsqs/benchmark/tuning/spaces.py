"""The values that tuning tries for each built-in head. A head that isn't here has nothing to tune."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Space = Mapping[str, Sequence[Any]]


def _between(low: float, high: float, count: int) -> list[float]:
    """Space values evenly on a log scale, to two digits."""
    return [float(f"{value:.2g}") for value in np.geomspace(low, high, count)]


_TEMPERATURES = [2.0, 3.0, 5.0, 10.0, 15.0, 20.0, 30.0]
_DESCENT: Space = {
    "temperature": _TEMPERATURES,
    "rate": [0.03, 0.1, 0.3, 1.0],
    "steps": [10, 20, 50, 100],
    "standardize": [True, False],
}
_WEIGHTS = [0.1, 0.3, 1.0, 3.0]

SPACES: Mapping[str, Space] = {
    "matching": {"temperature": _between(1, 100, 40)},
    "ce": _DESCENT,
    "logistic": {"C": _between(0.01, 1000, 40)},
    "tp": {"epsilon": _between(0.01, 1, 40)},
    "pt-map": {"temperature": _TEMPERATURES, "rate": [0.1, 0.2, 0.4], "rounds": [3, 10, 20], "beta": [0.5, 0.75, 1.0]},
    "propagation": {
        "alpha": [0.1, 0.3, 0.5, 0.7, 0.9],
        "neighbors": [3, 5, 10, 20, 40],
        "temperature": [2.0, 4.0, 8.0, 16.0],
    },
    "soft-kmeans": {"temperature": _TEMPERATURES, "rounds": [1, 2, 3, 5, 10, 20]},
    "bd-cspn": {"temperature": _between(1, 50, 40)},
    "laplacianshot": {"weight": [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5], "neighbors": [1, 2, 3, 5, 10]},
    "paddle": {"temperature": [0.3, 1.0, 3.0, 10.0], "weight": [0.0, 0.3, 1.0, 3.0], "rounds": [2, 10, 100]},
    "self-training": _DESCENT,
    "entropy": {**_DESCENT, "weight": _WEIGHTS},
    "tim": {**_DESCENT, "weight": [0.03, 0.1, 0.3, 0.5, 1.0]},
    "alpha-tim": {**_DESCENT, "weight": _WEIGHTS, "alpha": [2.0, 5.0, 7.0, 10.0]},
    "fisher-rao": {**_DESCENT, "weight": _WEIGHTS},
    "oslo": {"temperature": _TEMPERATURES, "inlier_temperature": [5.0, 10.0, 20.0, 40.0], "rounds": [1, 2, 3, 5]},
    "protolp": {"temperature": _TEMPERATURES, "weight": _WEIGHTS, "mix": [0.2, 0.4, 0.6, 0.8], "beta": [0.5, 1.0]},
    "bavardage": {"temperature": [10.0, 30.0, 50.0, 100.0], "whitening": [10.0, 30.0, 100.0], "rounds": [1, 2, 5, 10]},
    "stata": {"temperature": [10.0, 20.0, 50.0, 100.0], "alpha": [0.3, 1.0, 3.0], "weight": [0.0, 0.3, 1.0, 3.0]},
}
