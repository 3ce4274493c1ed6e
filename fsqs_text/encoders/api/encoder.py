"""The encoder and its settings."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from fsqs.encoding.encoder import Encoded, Encoder
from fsqs.errors import FsqsError
from fsqs.system.wording import counted
from fsqs_text.encoders.api.batches import count_requests, prepare
from fsqs_text.encoders.api.dispatch import Dispatcher
from fsqs_text.encoders.api.endpoint import Endpoint
from fsqs_text.encoders.api.keys import check_variable_name, choose_key
from fsqs_text.encoders.api.sender import Sender

MAX_INPUTS = 2048  # OpenAI's limit for a request
BYTES_PER_TOKEN = 4  # typical of English


@dataclass(frozen=True)
class ApiEncoder(Encoder):
    """Embed texts through an OpenAI-compatible API. It holds no key: `encode` reads one from the environment.

    Sizes are in UTF-8 bytes, which bound the tokens without a tokeniser.
    """

    model: str
    base_url: str | None = None
    """By default OPENAI_BASE_URL if that is set, or else OpenAI."""
    api_key_env: str | None = None
    """The variable that holds the key. By default OpenAI gets OPENAI_API_KEY, and other hosts get none."""
    dimensions: int | None = None
    """Ask for vectors of this width, from a model that can shorten its own."""
    prefix: str = ""
    """Put before every text."""
    max_bytes: int = 8000
    """Longer inputs, counting the prefix, are cut. The default is within OpenAI's 8,192 tokens."""
    batch_size: int = 64
    """The most inputs in a request."""
    concurrency: int = 16
    """The most requests under way, and so the most that a killed process can lose."""
    retries: int = 8
    """How often to repeat a request after a passing failure."""
    backoff: float = 0.5
    """Seconds before the first retry, doubling for each later one."""
    max_wait: float = 120.0
    """Stop if the server asks for a longer wait than this many seconds."""
    timeout: float = 300.0
    """Seconds of silence after which a request has failed."""

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise FsqsError("An API encoder needs a model's name, as in openai:text-embedding-3-small.")
        if not isinstance(self.prefix, str):
            raise FsqsError(f"prefix must be text, not {self.prefix!r}.")
        if self.base_url is not None:
            Endpoint.resolve(self.base_url)
        if self.api_key_env is not None:
            check_variable_name(self.api_key_env)
        if self.dimensions is not None:
            self._check_range("dimensions", 1)
        # The prefix must leave room for one character, of up to 4 bytes.
        self._check_range("max_bytes", len(self.prefix.encode(errors="replace")) + 4)
        self._check_range("batch_size", 1, MAX_INPUTS)
        self._check_range("concurrency", 1, 256)
        self._check_range("retries", 0, 1000)
        self._check_range("backoff", 0, 86_400, whole=False)
        self._check_range("max_wait", 0, 86_400, whole=False)
        self._check_range("timeout", 0.001, 86_400, whole=False)

    def _check_range(self, name: str, low: float, high: float = math.inf, whole: bool = True) -> None:
        value = getattr(self, name)
        is_number = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            kind = "a whole number" if whole else "a number of seconds"
            bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise FsqsError(f"{name} must be {kind} {bounds}, not {value!r}.")

    def fingerprint(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "endpoint": Endpoint.resolve(self.base_url).url,
            "dimensions": self.dimensions,
            "prefix": self.prefix,
            "max_bytes": self.max_bytes,
        }

    def portable(self) -> ApiEncoder:
        """Fix the endpoint, which another machine's environment could change. The key doesn't travel."""
        return replace(self, base_url=Endpoint.resolve(self.base_url).url)

    def describe_work(self, inputs: Sequence[str]) -> str:
        prepared = prepare(inputs, self.prefix, self.max_bytes)
        size = sum(item.size for item in prepared)
        cut = sum(item.truncated for item in prepared)
        return (
            f"{counted(len(prepared), 'text')} to send to {Endpoint.resolve(self.base_url).address}: "
            f"about {counted(math.ceil(size / BYTES_PER_TOKEN), 'token')} (at most {size:,}), "
            f"in {counted(count_requests(prepared, self.batch_size), 'request')}"
            + (f"; {cut:,} cut to {self.max_bytes:,} bytes" if cut else "")
        )

    def encode(self, inputs: Sequence[str]) -> Generator[Encoded, None, None]:
        """Yield each reply as it arrives. After a failure or Ctrl-C, yield those in hand, then raise."""
        if len(inputs) == 0:
            return
        endpoint = Endpoint.resolve(self.base_url)
        key = choose_key(endpoint, self.api_key_env)
        prepared = prepare(inputs, self.prefix, self.max_bytes)

        from fsqs_text.encoders.api.connection import Connection  # imports openai, which is slow

        with closing(Connection(endpoint, key, self.timeout)) as connection:
            yield from Dispatcher(Sender(self, connection), prepared, self.batch_size, self.concurrency).run()
