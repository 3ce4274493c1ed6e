"""The choices that define a training."""

from dataclasses import dataclass
from typing import Literal

from fsqs.errors import FsqsError


@dataclass(frozen=True)
class TrainingSettings:
    """The defaults are those of Bennequin et al. (2021). None takes the dataset's, or the test protocol's."""

    backbone: Literal["conv4", "resnet18"] | None = None
    """None is Conv4 up to 84 pixels, and ResNet-18 above."""
    head: str = "proto"
    """Trained through, if the method is episodic. With either method, it validates."""
    method: Literal["episodic", "erm"] = "episodic"
    batch_norm: Literal["conventional", "transductive"] = "conventional"
    """For validation, and the checkpoint's default. Training always uses each set's own statistics."""
    episodes: int = 40_000
    """ERM sees as many images as this many episodes hold."""
    validate_every: int = 400
    validation_episodes: int = 100
    rate: float = 1e-3
    weight_decay: float = 1e-4
    batch_size: int = 128
    """Of ERM."""
    image_size: int | None = None
    ways: int | None = None
    shots: int | None = None
    queries: int | None = None
    shift: bool | None = None
    imbalance: float | None = None

    def __post_init__(self) -> None:
        least = {
            "episodes": 1,
            "validate_every": 1,
            "validation_episodes": 1,
            "batch_size": 2,
            "image_size": 16,
        }
        for name, bound in {**least, "weight_decay": 0}.items():
            if (value := getattr(self, name)) is not None and value < bound:
                raise FsqsError(f"{name} must be at least {bound}, not {value}.")
        if not self.rate > 0:
            raise FsqsError(f"rate must be above 0, not {self.rate}.")
