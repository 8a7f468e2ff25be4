"""The copy of an attached image that models and pages are given: upright, opaque, small, and without metadata."""

import math
from dataclasses import dataclass
from io import BytesIO

from PIL import Image, ImageOps

# Named, because Pillow reads some other formats by running a program.
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
MOST_PIXELS_READ = 40_000_000
# Providers scale anything larger down themselves. This area costs about 1,500 tokens.
MOST_SIDE, MOST_PIXELS = 1568, 1_125_000
MOST_PNG_BYTES = 600_000


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: bytes


def picture_of(content: bytes) -> Picture | None:
    """Makes the copy of an image. None for anything but a sound image of a sane size."""
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as image:
            image.draft(None, (MOST_SIDE, MOST_SIDE))
            return _encoded(_fitted(image)) if image.width * image.height <= MOST_PIXELS_READ else None
    except Exception:  # Pillow's decoders raise errors of every kind for a broken file.
        return None


def _fitted(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "I;16":
        # Converting would clip its 16 bits to white.
        image = image.point(lambda value: value / 256)
    scale = min(1, MOST_SIDE / max(image.size), math.sqrt(MOST_PIXELS / (image.width * image.height)))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    small = image.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
    opaque = Image.new("RGB", size, "white")
    opaque.paste(small, mask=small)
    return opaque


def _encoded(image: Image.Image) -> Picture:
    """Saves as PNG, which keeps a screenshot's text sharp, or as JPEG, which keeps a photograph small."""
    png, jpeg = BytesIO(), BytesIO()
    image.save(png, "PNG")
    if png.tell() <= MOST_PNG_BYTES:
        return Picture("image/png", png.getvalue())
    image.save(jpeg, "JPEG", quality=85)
    return Picture("image/jpeg", jpeg.getvalue())
