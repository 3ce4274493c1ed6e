"""A frozen pretrained image model, from the hub or a folder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from fsqs.encoding.encoder import Encoded
from fsqs.encoding.model_encoder import ModelEncoder
from fsqs.errors import FsqsError
from fsqs_image.decoding import Pixels

_BATCH = {"cpu": 16, "cuda": 256}


@dataclass(frozen=True)
class PretrainedEncoder(ModelEncoder):
    """The class token of a transformer that has one, and else the mean over positions."""

    image_size: int | None = None
    """Shrinks the processed images to this side, for speed. None is the model's own."""

    def __post_init__(self) -> None:
        if self.image_size is not None and self.image_size < 16:
            raise FsqsError(f"image_size must be at least 16, not {self.image_size}.")

    def fingerprint(self) -> dict[str, Any]:
        return {
            **self.files.fingerprint(),
            "image_size": self.image_size,
            "precision": self.hardware.precision,
        }

    def encode(self, inputs: Sequence[Pixels]) -> Iterator[Encoded]:
        processor, model = self.loaded
        has_class_token = any("cls_token" in name or "class_embedding" in name for name in model.state_dict())
        device = self.hardware.torch_device()
        for start in range(0, len(inputs), _BATCH[device.type]):
            images = [Image.fromarray(image) for image in inputs[start : start + _BATCH[device.type]]]
            pixels = processor(images, return_tensors="pt")["pixel_values"].to(device)
            if self.image_size:
                pixels = torch.nn.functional.interpolate(pixels, self.image_size, mode="bilinear", antialias=True)
            with torch.inference_mode():
                states = model(pixels.to(model.dtype, memory_format=torch.channels_last)).last_hidden_state.float()
            vectors = states.mean((2, 3)) if states.ndim == 4 else states[:, 0] if has_class_token else states.mean(1)
            yield Encoded(range(start, start + len(images)), vectors.cpu().numpy())

    def load(self) -> tuple[Any, Any]:
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        with self.files.loading():
            source, revision = self.files.location()
            options = {"revision": revision, "trust_remote_code": False}
            model = self.files.load_model(dtype=self.hardware.torch_dtype(), use_safetensors=True)
            model = getattr(model, "vision_model", model)
            if model.main_input_name != "pixel_values":
                raise FsqsError(f"{self.files.source} is not an image model. See `fsqs list encoders`.")
            if self.image_size:
                try:
                    model(torch.zeros(1, 3, self.image_size, self.image_size, dtype=model.dtype))
                except (ValueError, RuntimeError) as error:
                    raise FsqsError(f"{self.files.source} takes only its own size. Leave out image_size.") from error
            # Pillow's resizing, whether or not torchvision is installed, so that vectors don't depend on that.
            processor = AutoImageProcessor.from_pretrained(source, backend="pil", **options)
        return processor, model.to(self.hardware.torch_device()).eval()
