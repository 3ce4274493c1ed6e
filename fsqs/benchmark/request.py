"""What the flags or a suite ask for, before any data is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fsqs.benchmark.cell import MissingCell
from fsqs.heads.framework.registry import HeadSpec
from fsqs.system.digests import digest
from fsqs.system.hardware import Hardware
from fsqs.tracks import DataRequest


@dataclass(frozen=True)
class Request:
    """Some heads on one dataset, protocol and encoder."""

    data: DataRequest
    protocol: Mapping[str, Any]
    """What was set. The dataset decides the rest."""
    encoder: str | None
    """As reports name it. None is the modality's default."""
    heads: tuple[HeadSpec, ...]
    hardware: Hardware
    encoder_path: str | None = None
    """`encoder` with its folder resolved, where a suite names one beside itself."""
    model: Mapping[str, Any] | None = None
    """How to train the encoder, if a suite defines it."""

    def gap_key(self, head: HeadSpec) -> str:
        """Name a cell by what was asked for."""
        data = {key: value for key, value in vars(self.data).items() if key not in ("data_dir", "download")}
        protocol = {key: value for key, value in self.protocol.items() if key != "episodes"}
        return digest([data, protocol, self.encoder, head.name])[:20]

    def gap(self, head: HeadSpec, failed: bool, reason: str) -> MissingCell:
        """Record that one of the cells has no result."""
        return MissingCell(self.gap_key(head), self.data.source, self.encoder or "default", head.name, failed, reason)
