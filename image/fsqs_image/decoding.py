"""From an image file of any common kind to upright 8-bit RGB."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from fsqs.errors import FsqsError, first_line

Pixels = NDArray[np.uint8]
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})


def decode(content: bytes, name: str) -> Pixels:
    """Return [H, W, 3]. EXIF rotation is applied, transparency shows white, and 16 bits are scaled to 8."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        image = ImageOps.exif_transpose(image)
        if image.mode[0] in "IF":
            values = np.asarray(image, np.float32)
            white = 65535 if image.mode[0] == "I" else 1 if values.max() <= 1 else 255
            image = Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB"))
    except Exception as error:  # Pillow's decoders raise many kinds
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else first_line(error)
        raise FsqsError(f"Cannot read the image {name}: {cause}. Repair it or remove it.") from error


def square(pixels: Pixels, side: int) -> Pixels:
    """Crop to the central square and resize it, so that nothing is stretched."""
    if pixels.shape[:2] == (side, side):
        return pixels
    return np.asarray(ImageOps.fit(Image.fromarray(pixels), (side, side), Image.Resampling.BILINEAR))


def as_png(pixels: Pixels) -> bytes:
    """Encode an image without loss, and quickly."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG", compress_level=1)
    return content.getvalue()


def stretched(pixels: Pixels, side: int) -> Pixels:
    """Stretch to a square as FewShiftBed does with OpenCV: bilinearly, and without smoothing first."""
    image = Image.fromarray(pixels)
    whole = (0, 0, *image.size)
    return np.asarray(image.transform((side, side), Image.Transform.EXTENT, whole, Image.Resampling.BILINEAR))
