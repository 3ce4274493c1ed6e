"""Fitting texts into requests."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

MAX_REQUEST_BYTES = 300_000  # OpenAI's limit in tokens, each of which covers at least one byte


class Input(NamedTuple):
    """A text as it is sent."""

    position: int
    text: str
    size: int
    truncated: bool


def prepare(texts: Iterable[str], prefix: str, max_bytes: int) -> list[Input]:
    """Prefix each text, and cut it to `max_bytes` of UTF-8 at a character boundary."""
    inputs = []
    for position, text in enumerate(texts):
        whole = (prefix + text).encode(errors="replace")  # a lone surrogate has no UTF-8 form
        kept = whole[:max_bytes].decode(errors="ignore")
        inputs.append(Input(position, kept, len(kept.encode()), len(whole) > max_bytes))
    return inputs


def take_batch(waiting: deque[Input], batch_size: int) -> list[Input]:
    """Remove from the front of `waiting` as many inputs as fit in a request, and at least one."""
    batch = [waiting.popleft()]
    size = batch[0].size
    while waiting and len(batch) < batch_size and size + waiting[0].size <= MAX_REQUEST_BYTES:
        size += waiting[0].size
        batch.append(waiting.popleft())
    return batch


def count_requests(inputs: Iterable[Input], batch_size: int) -> int:
    """Count the requests that `inputs` need, if the server accepts them all."""
    waiting, count = deque(inputs), 0
    while waiting:
        take_batch(waiting, batch_size)
        count += 1
    return count
