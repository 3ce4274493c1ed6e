"""Reading a reply, and refusing any that could put a wrong vector in the cache."""

import json
from base64 import b64decode
from typing import Any

import numpy as np
from numpy.typing import NDArray


class BadReplyError(Exception):
    """The message says what the server sent. It holds none of the server's words, which might hold a key."""


def read_items(content: bytes) -> list[dict[str, Any]] | None:
    """Return the entries of an embeddings reply, or None if `content` is something else."""
    try:
        items = json.loads(content)["data"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return items if isinstance(items, list) and all(isinstance(item, dict) for item in items) else None


def read_vectors(items: list[dict[str, Any]], count: int) -> NDArray[np.float32]:
    """Return [count, width] finite vectors, in the order of the inputs."""
    if len(items) != count:
        raise BadReplyError(f"{len(items):,} vectors for {count:,} texts")
    rows = [_read_row(item.get("embedding")) for item in _in_order(items)]
    vectors = [row for row in rows if row is not None and row.ndim == 1 and row.size]
    if len(vectors) != count:
        raise BadReplyError("a vector that is null, empty or not a list of numbers")
    if len({len(vector) for vector in vectors}) > 1:
        raise BadReplyError("vectors of different widths")
    with np.errstate(over="ignore"):
        stacked = np.stack(vectors).astype(np.float32, copy=False)
    if not np.isfinite(stacked).all():
        raise BadReplyError("a vector that holds NaN or infinity")
    return stacked


def _in_order(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    indices = [item.get("index") for item in items]
    if all(index is None for index in indices):
        return items
    # Gemini leaves out an index of 0.
    by_index = {
        index or 0: item for index, item in zip(indices, items, strict=True) if index is None or type(index) is int
    }
    if by_index.keys() != set(range(len(items))):
        raise BadReplyError("vectors whose indices don't match the texts")
    return [by_index[index] for index in range(len(items))]


def _read_row(embedding: Any) -> NDArray[Any] | None:
    """Take base64 or a list, since some servers ignore the format that was asked for."""
    try:
        if isinstance(embedding, str):
            return np.frombuffer(b64decode(embedding, validate=True), dtype="<f4")
        row = np.array(embedding)
    except ValueError:
        return None
    return row if row.dtype.kind in "fi" else None
