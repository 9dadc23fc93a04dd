"""Images for a model to look at, and the files that tools produce."""

import hashlib
import mimetypes
import re
from pathlib import Path

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image

MAX_IMAGE_BYTES = 20_000_000
AUDIO_SUFFIXES = (".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wav", ".flac", ".amr", ".webm")

# Vendors refuse an image whose declared type is wrong, and file names often are.
_SIGNATURES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"(?s)RIFF....WEBP"}


def save_media(folder: Path, data: bytes, media_type: str) -> Path:
    """Named by its content, so that saving it again takes no more room."""
    suffix = {"image/webp": ".webp", "audio/wav": ".wav"}.get(media_type) or mimetypes.guess_extension(media_type)
    path = folder / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix or '.bin'}"
    replace_file(path, data)
    return path


def read_image(path: Path) -> Image:
    if not path.is_file():
        raise TekneError(f"There is no image {path}.", "Check the path.")
    with path.open("rb") as file:
        return as_image(file.read(MAX_IMAGE_BYTES + 1), str(path))


def as_image(data: bytes, name: str) -> Image:
    if len(data) > MAX_IMAGE_BYTES:
        raise TekneError(f"{name} is over the limit of {MAX_IMAGE_BYTES:,} bytes.", "Scale it down.")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return Image(f"image/{kind}", data)
    raise TekneError(f"{name} is not a PNG, JPEG, GIF or WebP image.", "Convert it to one of those.")
