"""What a head answered."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class Answers:
    """One head's answers to E episodes of Q queries."""

    predictions: NDArray[np.int16] | NDArray[np.int32]
    """[E, Q] class slots"""
    confidence: NDArray[np.float16]
    """[E, Q] the probability of each prediction"""
    seconds: float = 0.0
    """Time in the head. Preparation that heads share counts for the first that needs it."""
