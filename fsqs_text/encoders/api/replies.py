"""Reading a reply, and refusing any that could put a wrong vector in the cache."""

from base64 import b64decode
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ValidationError

_Base64 = Annotated[str, AfterValidator(lambda text: np.frombuffer(b64decode(text, validate=True), "<f4"))]
_BAD_INDICES = "vectors whose indices don't match the texts"
_BAD_VECTOR = "a vector that is null, empty or not a list of numbers"


class _Item(BaseModel, strict=True):
    embedding: _Base64 | list[float]  # some servers ignore the format that was asked for
    index: int | None = None


class _Reply(BaseModel):
    data: list[_Item]


def read_vectors(content: bytes, count: int) -> NDArray[np.float32] | str:
    """Return [count, width] finite vectors in the order of the inputs, or else say what the server sent."""
    try:
        items = _Reply.model_validate_json(content).data
    except ValidationError as error:
        faults: dict[object, str] = {("index",): _BAD_INDICES, ("embedding",): _BAD_VECTOR}
        return faults.get(error.errors()[0]["loc"][2:3], "something other than embeddings")
    if len(items) != count:
        return f"{len(items):,} vectors for {count:,} texts"
    if any(item.index is not None for item in items):
        items.sort(key=lambda item: item.index or 0)  # Gemini leaves out an index of 0
        if [item.index or 0 for item in items] != list(range(count)):
            return _BAD_INDICES
    widths = {len(item.embedding) for item in items}
    if 0 in widths or len(widths) > 1:
        return _BAD_VECTOR if 0 in widths else "vectors of different widths"
    with np.errstate(over="ignore"):
        vectors = np.array([item.embedding for item in items], np.float32)
    return vectors if np.isfinite(vectors).all() else "a vector that holds NaN or infinity"
