"""The `[tuning]` table of a suite, which flags and keywords give too."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fsqs.benchmark.grid import Many


class Tuning(BaseModel):
    """How heads are tuned. `fsqs.tune` documents each key."""

    model_config = ConfigDict(extra="forbid", strict=True)

    trials: Annotated[int, Field(ge=1, le=10_000)] = 20
    validation: Many[Any] | None = None
    validation_episodes: Annotated[int, Field(ge=1)] = 300
    metric: Literal["f1", "accuracy"] = "f1"
    search: dict[str, dict[str, Any]] = {}
    search_seed: Annotated[int, Field(ge=0)] = 0
    one_choice: bool = False
    drop_overlap: bool = False
    same_classes: bool = False
