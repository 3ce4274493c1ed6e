"""The vectors of a pool's class names, in the space of its rows' vectors."""

import numpy as np
from numpy.typing import NDArray

from fsqs.data.class_names import class_texts
from fsqs.data.pool import Pool
from fsqs.encoding.embedding import embed
from fsqs.encoding.encoder import Encoder
from fsqs.errors import FsqsError
from fsqs.system.digests import content_key, digest
from fsqs.tracks import inputs_of


def embed_names(encoder: Encoder, texts: list[str]) -> NDArray[np.float32]:
    """Return the vectors of class names or descriptions, for comparing with those of `encoder`."""
    return embed(encoder.name_encoder(), inputs_of(texts, None), np.arange(len(texts))).vectors


def name_vectors(pool: Pool, encoder: Encoder | None) -> NDArray[np.float32]:
    """Return a vector per class, and then their mean, which stands for all the classes pooled."""
    vectors = embed_names(encoder, class_texts(pool)) if encoder else pool.name_vectors
    assert vectors is not None
    return np.concatenate([vectors, vectors.mean(0, keepdims=True)])


def names_digest(pool: Pool, encoder: Encoder | None) -> str:
    """Hash what decides the names' vectors, or say why there can be none."""
    if encoder:
        return digest([class_texts(pool), encoder.name_encoder().fingerprint()])[:20]
    if pool.name_vectors is None:
        raise FsqsError(
            f"--names needs an encoder that embeds text too, and {pool.name} has none. For ready-made vectors, "
            "pass the names' vectors as fsqs.evaluate(..., names={class: vector})."
        )
    return content_key(pool.name_vectors.tobytes()).hex()[:20]
