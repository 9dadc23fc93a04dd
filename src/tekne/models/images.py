"""Bringing an image within the limits of every vendor, so that a conversation can move between them."""

import io
import warnings

from PIL import Image as Pillow
from PIL import ImageOps

from tekne.contracts.messages import Image

# Anthropic's are the tightest: 2,000 pixels once a request holds over 20 images, and 5 MB in base64.
MAX_SIDE = 2000
MAX_BYTES = 3_750_000
# llama.cpp and LM Studio cannot read WebP, and Gemini cannot read GIF.
_READ_EVERYWHERE = ("PNG", "JPEG")

# It starts at 89 megapixels, which phones pass. Pillow still refuses twice that.
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)


def fitted(image: Image) -> Image:
    """One that cannot be decoded is left for the server to judge."""
    try:
        with Pillow.open(io.BytesIO(image.data), formats=(*_READ_EVERYWHERE, "GIF", "WEBP")) as opened:
            if opened.format in _READ_EVERYWHERE and max(opened.size) <= MAX_SIDE and len(image.data) <= MAX_BYTES:
                return image
            return _encoded(_scaled(opened), lossless=image.media_type != "image/jpeg")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        return image


def _scaled(source: Pillow.Image) -> Pillow.Image:
    source.draft(None, (MAX_SIDE, MAX_SIDE))
    # Saving loses the tag that says which way up a photo is.
    upright = ImageOps.exif_transpose(source)
    if upright.mode == "I;16":
        upright = upright.point(lambda level: level / 256)
    scaled = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    scaled.thumbnail((MAX_SIDE, MAX_SIDE), Pillow.Resampling.LANCZOS)
    return scaled


def _encoded(scaled: Pillow.Image, *, lossless: bool) -> Image:
    if lossless and len(data := _saved(scaled, "PNG")) <= MAX_BYTES:
        return Image("image/png", data)
    opaque = Pillow.alpha_composite(Pillow.new("RGBA", scaled.size, "white"), scaled.convert("RGBA")).convert("RGB")
    # Even noise fits at this quality.
    return Image("image/jpeg", _saved(opaque, "JPEG", quality=85))


def _saved(scaled: Pillow.Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    scaled.save(buffer, kind, **options)
    return buffer.getvalue()
