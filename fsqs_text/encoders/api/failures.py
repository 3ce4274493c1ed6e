"""What a failed request means, and what the user can do about it."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from enum import Enum, auto

from fsqs.errors import FsqsError, UnavailableError
from fsqs_text.encoders.api.batches import Input
from fsqs_text.encoders.api.endpoint import Endpoint
from fsqs_text.encoders.api.keys import Key

# Servers agree on no status for these: llama.cpp answers 500, TEI 413 or 422, OpenAI 400 or 429.
_TOO_LARGE = re.compile(r"too (large|long|big)|batch size|context (length|size|window)", re.IGNORECASE)
_OVER_A_LIMIT = re.compile(r"too many|at most|\bmax|exceed|limit|(less|more|larger|longer) than", re.IGNORECASE)
_ENCODING = re.compile(r"base64|encoding.format", re.IGNORECASE)
_DIMENSIONS = re.compile(r"dimension|matryoshka", re.IGNORECASE)


class Kind(Enum):
    UNREACHABLE = auto()
    DROPPED = auto()
    TIMEOUT = auto()
    BUSY = auto()
    QUOTA = auto()
    ENCODING = auto()
    DIMENSIONS = auto()
    TOO_LARGE = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Failure:
    kind: Kind
    words: str
    """What the server said, without the key."""
    status: int | None = None
    retry_after: float = 0.0

    @property
    def may_pass(self) -> bool:
        return self.kind in (Kind.UNREACHABLE, Kind.DROPPED, Kind.TIMEOUT, Kind.BUSY)

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"status {self.status}" if self.status else "", self.words]))


def classify(status: int, words: str, sent: Container[str]) -> Kind:
    """Read an error reply to a request that had the fields `sent`."""
    if status == 402 or "billing hard limit" in words.lower():
        return Kind.QUOTA
    if status in (400, 415, 422, 500, 501):
        if "encoding_format" in sent and _ENCODING.search(words):
            return Kind.ENCODING
        if "dimensions" in sent and _DIMENSIONS.search(words):
            return Kind.DIMENSIONS
    if (
        status == 413
        or (status in (400, 422, 429, 500) and _TOO_LARGE.search(words))
        or (status in (400, 422) and _OVER_A_LIMIT.search(words))
    ):
        return Kind.TOO_LARGE
    return Kind.BUSY if status in (408, 409, 429) or status >= 500 else Kind.REFUSED


def explain(failure: Failure, endpoint: Endpoint, key: Key | None, model: str, first: Input) -> FsqsError:
    """Build the error for a request, beginning with the input `first`, that has failed for good."""
    host = endpoint.address
    error = FsqsError
    match failure.kind, failure.status:
        case Kind.UNREACHABLE | Kind.DROPPED, _:
            error = UnavailableError
            cause = f"Can't reach {endpoint.url}"
            remedy = "Check the network and --base-url, and that the server is running."
        case Kind.TIMEOUT, _:
            cause = f"{host} took too long to answer"
            remedy = "Lower batch_size or concurrency, or raise timeout."
        case Kind.BUSY, _:
            cause = f"{host} is busy or failing, and retries didn't help"
            remedy = "Run again later, or with a lower concurrency."
        case Kind.QUOTA, _:
            cause = f"The account at {host} is out of quota or credit"
            remedy = "Check its plan and billing, then run again."
        case Kind.DIMENSIONS, _:
            cause = f"{host} refused the dimensions setting for {model!r}"
            remedy = "Only some models can shorten their vectors, and only to some widths. Leave it out."
        case Kind.TOO_LARGE, _:
            cause = f"The text that starts {first.text[:60]!r} is too long for {host}"
            remedy = f"It has {first.size:,} bytes: set max_bytes lower to cut it, or raise the server's limit."
        case _, 401 | 403 if key is None:
            error = UnavailableError
            cause = f"{host} needs a key"
            remedy = (
                "Put it in an environment variable, and name that with --api-key-env. "
                "By default OPENAI_API_KEY goes only to OpenAI."
            )
        case _, 401 if key:
            cause = f"{host} rejected the key in {key.variable}"
            remedy = "Check that the key is current, and meant for this host."
        case _, 403 if key:
            cause = f"{host} denied access to the key in {key.variable}"
            remedy = f"Check that the key may use {model!r}, and from this network."
        case _, 404 | 405:
            cause = f"Found no model {model!r} at {endpoint.url}/embeddings"
            remedy = "Check the model's name, and --base-url, which usually ends in /v1."
        case _, int(status) if status < 400:
            cause = f"{host} redirected the request"
            remedy = "Redirects aren't followed. If you trust the new address, give it as --base-url."
        case _:
            cause = f"{host} refused the request"
            remedy = f"Check that {model!r} is an embedding model that this server offers."
    return error(f"{cause} ({failure}). {remedy}")
