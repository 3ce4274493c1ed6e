"""Sentence-transformers and masked language models, run on this machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fsqs.encoding.encoder import Encoded
from fsqs.encoding.model_encoder import ModelEncoder
from fsqs.errors import FsqsError
from fsqs_text.encoders.loading import LoadedModel, load_plain, load_sentence_transformer

_TOKEN_BUDGET = {"cpu": 1536, "cuda": 32768}
_WINDOW = 20_000  # texts tokenised and sorted together


@dataclass(frozen=True)
class LocalEncoder(ModelEncoder):
    """A hub model or a folder. Texts of like token length are batched, so next to nothing is padding."""

    pooling: Literal["mean", "first"] | None = None
    """None is a sentence-transformer's own pipeline, and the masked mean for other models."""
    prefix: str = ""
    max_length: int | None = None

    def __post_init__(self) -> None:
        if self.max_length is not None and self.max_length < 4:
            raise FsqsError(f"max_length must be at least 4 tokens, not {self.max_length}.")

    def fingerprint(self) -> dict[str, Any]:
        settings = {"pooling": self.pooling, "prefix": self.prefix, "max_length": self.max_length}
        return {**self.files.fingerprint(), **settings, "precision": self.hardware.precision}

    def encode(self, inputs: Sequence[str]) -> Iterator[Encoded]:
        import torch

        model, device = self.loaded, self.hardware.torch_device()
        for start in range(0, len(inputs), _WINDOW):
            window = [(self.prefix or model.prompt) + text for text in inputs[start : start + _WINDOW]]
            tokens, truncated = _tokenize(model, window)
            lengths = np.array([len(ids) for ids in tokens["input_ids"]])
            for batch in _batches(lengths, _TOKEN_BUDGET[device.type]):
                padded = model.tokenizer.pad({key: [rows[i] for i in batch] for key, rows in tokens.items()})
                with torch.inference_mode():
                    features = {key: torch.from_numpy(np.array(ids)).to(device) for key, ids in padded.items()}
                    vectors = model.forward(features).float().cpu().numpy()
                yield Encoded([start + i for i in batch], vectors, [truncated[i] for i in batch])

    def load(self) -> LoadedModel:
        with self.files.loading():
            if self.pooling is None and self.files.has("modules.json"):
                return load_sentence_transformer(self.files, self.hardware, self.max_length)
            return load_plain(self.files, self.hardware, self.max_length, self.pooling)


def _tokenize(model: LoadedModel, texts: list[str]) -> tuple[dict[str, list[list[int]]], list[bool]]:
    """Tokenise within the limit, and say which texts went past it."""
    tokens = dict(model.tokenizer(texts, truncation=True, max_length=model.max_length))
    truncated = [
        len(ids) == model.max_length
        and len(model.tokenizer(text, truncation=True, max_length=len(ids) + 1)["input_ids"]) > len(ids)
        for text, ids in zip(texts, tokens["input_ids"], strict=True)
    ]
    return tokens, truncated


def _batches(lengths: np.ndarray, budget: int) -> Iterator[list[int]]:
    """Group texts by length, under a token budget. Lengths mix only to fill a batch that is very small."""
    batch: list[int] = []
    for index in np.argsort(-lengths, kind="stable").tolist():
        if batch:
            size = len(batch) * lengths[batch[0]]
            if size + lengths[batch[0]] > budget or (lengths[index] < lengths[batch[0]] and size >= budget / 6):
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch
