"""Checkpoints: safetensors files that carry their settings as JSON. Nothing is ever unpickled."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from fsqs.errors import FsqsError, check_version, first_line
from fsqs.system.atomic import atomic_path

VERSION = 1
BEST = "model.safetensors"
STATE = "resume.safetensors"
_KEY = "fsqs"


def save(path: Path, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    """Write tensors and their record atomically."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    content = safetensors.torch.save(plain, {_KEY: json.dumps({"version": VERSION, **record})})
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def read(path: Path) -> bytes:
    """Return a checkpoint's bytes."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise FsqsError(f"Cannot read the checkpoint {path}: {error.strerror}.") from error


def parse(content: bytes, name: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the record."""
    try:
        tensors = safetensors.torch.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        record = json.loads(header["__metadata__"][_KEY])
        version = record["version"]
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise FsqsError(
            f"{name} is damaged, or is not a checkpoint from `fsqs train` ({first_line(error)}). Checkpoints "
            "are safetensors files; pickled ones are never opened. Restore it, or train again."
        ) from error
    check_version(f"The checkpoint {name}", version, VERSION)
    return tensors, record
