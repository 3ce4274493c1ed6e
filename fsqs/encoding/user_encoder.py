"""An encoder from a user's Python file."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsqs.data.pool import Pool
from fsqs.data.vectors import as_array
from fsqs.encoding.encoder import Encoded, Encoder
from fsqs.errors import FsqsError
from fsqs.system.hardware import Hardware
from fsqs.system.settings import build
from fsqs.system.user_code import UserFile, describe_failure

if TYPE_CHECKING:
    from fsqs.encoding.sources import TaskSource
    from fsqs.heads.framework.base import Head

_BATCH = 64


@dataclass(frozen=True)
class UserEncoder(Encoder):
    """`my_file.py:Name`, where Name is an `Encoder`, its class, or a function from a list of inputs to their vectors.

    The file's source is part of the fingerprint, so an edit is never answered from the cache. It travels in pickles.
    """

    file: UserFile
    name: str
    settings: Mapping[str, Any]
    hardware: Hardware

    @cached_property
    def inner(self) -> Encoder:
        """The user's own encoder."""
        found = self.file.attribute(self.name, "encoder")
        with self._blaming_the_file():
            if isinstance(found, type) and issubclass(found, Encoder):
                fixed = {"hardware": self.hardware} if "hardware" in inspect.signature(found).parameters else {}
                return build(found, self.name, self.settings, **fixed)
        if inspect.isfunction(found):
            return _FunctionEncoder(found, self.settings)
        if not isinstance(found, Encoder):
            raise FsqsError(f"{self.name} in {self.file.path} must be an fsqs.Encoder, or a function of a list.")
        if self.settings:
            raise FsqsError(f"{self.name} in {self.file.path} is already made, so it takes no settings.")
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "inner"}

    def fingerprint(self) -> dict[str, Any]:
        with self._blaming_the_file():
            own = self.inner.fingerprint()
        precision = {"precision": self.hardware.precision} if hasattr(self.inner, "hardware") else {}
        return {"model": self.name, "code": self.file.digest(), "settings": self.settings, "own": own, **precision}

    def encode(self, inputs: Sequence[Any]) -> Iterator[Encoded]:
        with self._blaming_the_file():
            for batch in self.inner.encode(inputs):
                if not isinstance(batch, Encoded):
                    raise FsqsError(f"{self.name}.encode must yield fsqs.Encoded(positions, vectors).")
                vectors = np.asarray(as_array(batch.vectors), np.float32)
                if vectors.ndim != 2 or len(vectors) != len(batch.positions) or not vectors.size:
                    raise FsqsError(
                        f"{self.name} gave an array of shape {vectors.shape} for {len(batch.positions)} inputs. "
                        "Return one vector for each."
                    )
                yield Encoded(batch.positions, vectors, batch.truncated, batch.unreadable)

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except FsqsError:
            raise
        except Exception as error:
            raise FsqsError(f"The encoder {self.name} failed: {describe_failure(error, self.file.path)}") from error

    @property
    def transductive(self) -> bool:
        return self.inner.transductive

    @property
    def tunable(self) -> bool:
        return self.inner.tunable

    def describe_work(self, inputs: Sequence[Any]) -> str:
        return self.inner.describe_work(inputs)

    def check(self, pool: Pool) -> None:
        self.inner.check(pool)

    def name_encoder(self) -> Encoder:
        if type(self.inner).name_encoder is Encoder.name_encoder:
            return super().name_encoder()
        return self.inner.name_encoder()

    def trained_head(self) -> "Head":
        return self.inner.trained_head()

    def task_source(self, pool: Pool) -> "TaskSource":
        return self.inner.task_source(pool)

    def unload(self) -> None:
        if "inner" in vars(self):
            self.inner.unload()


@dataclass(frozen=True)
class _FunctionEncoder(Encoder):
    function: Callable[..., Any]
    settings: Mapping[str, Any]

    def fingerprint(self) -> dict[str, Any]:
        return {}

    def encode(self, inputs: Sequence[Any]) -> Iterator[Encoded]:
        for start in range(0, len(inputs), _BATCH):
            batch = list(inputs[start : start + _BATCH])
            yield Encoded(range(start, start + len(batch)), self.function(batch, **self.settings))
