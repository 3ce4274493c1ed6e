"""Benchmark few-shot classifiers. The names here load on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsqs.errors import FsqsError, UnavailableError
from fsqs.version import __version__

if TYPE_CHECKING:
    from fsqs.api import draw_episodes, embed, evaluate, load_dataset, load_encoder, run
    from fsqs.data.pool import Inputs, Pool
    from fsqs.encoding.encoder import Encoded, Encoder
    from fsqs.estimator import FewShotClassifier
    from fsqs.heads.framework.base import EpisodeHead, Head
    from fsqs.heads.framework.catalogue import Traits
    from fsqs.heads.framework.conformance import HeadCheckError, check_head
    from fsqs.heads.framework.registry import head
    from fsqs.heads.framework.task import Task
    from fsqs.heads.gradient import GradientHead
    from fsqs.report.results import Results
    from fsqs.system.hardware import Hardware
    from fsqs.tracks import DataRequest, Flag, Track

_HOMES = {
    "DataRequest": "tracks",
    "Hardware": "system.hardware",
    "Traits": "heads.framework.catalogue",
    "Encoded": "encoding.encoder",
    "Encoder": "encoding.encoder",
    "EpisodeHead": "heads.framework.base",
    "FewShotClassifier": "estimator",
    "GradientHead": "heads.gradient",
    "Head": "heads.framework.base",
    "HeadCheckError": "heads.framework.conformance",
    "Inputs": "data.pool",
    "Pool": "data.pool",
    "Results": "report.results",
    "Task": "heads.framework.task",
    "Track": "tracks",
    "check_head": "heads.framework.conformance",
    "Flag": "tracks",
    "draw_episodes": "api",
    "embed": "api",
    "evaluate": "api",
    "load_dataset": "api",
    "load_encoder": "api",
    "run": "api",
    "head": "heads.framework.registry",
}

__all__ = [
    "DataRequest",
    "Encoded",
    "Encoder",
    "EpisodeHead",
    "FewShotClassifier",
    "Flag",
    "FsqsError",
    "GradientHead",
    "Hardware",
    "Head",
    "HeadCheckError",
    "Inputs",
    "Pool",
    "Results",
    "Task",
    "Track",
    "Traits",
    "UnavailableError",
    "__version__",
    "check_head",
    "draw_episodes",
    "embed",
    "evaluate",
    "head",
    "load_dataset",
    "load_encoder",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsqs' has no attribute {name!r}")
    return getattr(import_module(f"fsqs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
