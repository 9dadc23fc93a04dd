"""Having an image made."""

import base64
from typing import Any

from msgspec import Struct

from tekne.config.loading import Config
from tekne.config.media import as_image
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.features.media.meter import MediaMeter
from tekne.features.media.prices import MediaTokens, priced
from tekne.features.media.providers import image_service
from tekne.net.fetch import ask_service, decoded, download
from tekne.net.policy import NetworkPolicy
from tekne.net.settings import NetworkSettings

PAINT_SECONDS = 300
_SIZES = {
    "fal": {"landscape": "landscape_16_9", "square": "square_hd", "portrait": "portrait_16_9"},
    "openai": {"landscape": "1536x1024", "square": "1024x1024", "portrait": "1024x1536"},
}


class _Made(Struct):
    url: str | None = None
    b64_json: bytes | None = None


class _Answer(Struct):
    data: list[_Made] = []
    images: list[_Made] = []
    usage: MediaTokens | None = None


async def generate_image(config: Config, meter: MediaMeter, prompt: str, shape: str, source: Image | None) -> Image:
    service = image_service(config)
    name = service.name
    model, size = service.model, _SIZES[name][shape]
    fields = {"model": model, "prompt": prompt, "size": size}
    request: dict[str, Any]
    if name == "fal" and source:
        raise TekneError("Changing an image needs the provider openai.", "Leave out image_url, and describe it.")
    if name == "fal":
        path, request = model, {"json": {"prompt": prompt, "image_size": size}}
    elif source:
        file = (source.media_type.replace("/", "."), source.data, source.media_type)
        path, request = "images/edits", {"data": fields, "files": {"image": file}}
    else:
        path, request = "images/generations", {"json": fields}
    url = f"{service.base_url}/{path}"
    meter.require_budget()
    answer = decoded(
        name, await ask_service(name, "POST", url, PAINT_SECONDS, headers=service.headers, **request), _Answer
    )
    meter.record("image_gen", service, priced(service, answer.usage, 1))
    made = next(iter(answer.data or answer.images), _Made())
    if made.url and not made.b64_json:
        return await image_at(config, made.url)
    if not made.b64_json:
        raise TekneError(f"{name} sent no image.", "It may have declined the prompt. Reword it.")
    return as_image(made.b64_json, f"What {name} sent")


async def image_at(config: Config, address: str) -> Image:
    """From the web, or from within a `data:` URL."""
    if not address.startswith("data:"):
        return as_image((await download(address, NetworkPolicy(config.read(NetworkSettings)))).data, address)
    try:
        return as_image(base64.b64decode(address.partition(",")[2]), "That URL")
    except ValueError:
        raise TekneError("That `data:` URL is not valid base64.", "Give a file's path instead.") from None
