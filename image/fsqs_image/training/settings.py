"""The choices that define a training."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge

from fsqs.system.settings import NonNegative, Positive, PositiveInt, Validated


@dataclass(frozen=True)
class TrainingSettings(Validated):
    """The defaults are those of Bennequin et al. (2021). None takes the dataset's, or the test protocol's."""

    backbone: Literal["conv4", "resnet18"] | None = None
    """None is Conv4 up to 84 pixels, and ResNet-18 above."""
    head: str = "proto"
    """Trained through, if the method is episodic. With either method, it validates."""
    method: Literal["episodic", "erm"] = "episodic"
    batch_norm: Literal["conventional", "transductive"] = "conventional"
    """For validation, and the checkpoint's default. Training always uses each set's own statistics."""
    episodes: PositiveInt = 40_000
    """ERM sees as many images as this many episodes hold."""
    validate_every: PositiveInt = 400
    validation_episodes: PositiveInt = 100
    rate: Positive = 1e-3
    weight_decay: NonNegative = 1e-4
    batch_size: Annotated[int, Ge(2)] = 128
    """Of ERM."""
    image_size: Annotated[int, Ge(16)] | None = None
    ways: int | None = None
    shots: int | None = None
    queries: int | None = None
    shift: bool | None = None
    imbalance: float | None = None
