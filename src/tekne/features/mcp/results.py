"""What a server sends back, as something that a model can read."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from mcp import types

from tekne.config.media import as_image, save_media
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.contracts.tools import ToolResult

MAX_IMAGES = 4


def call_result(result: types.CallToolResult, folder: Path) -> ToolResult:
    text, images = rendered(result.content, folder)
    data = result.structured_content
    # Most servers repeat the structured result as text, and once is enough.
    if data is not None and not images and not (text and all(leaf in text for leaf in _leaves(data))):
        text = f"{text}\n{msgspec.json.encode(data).decode()}".strip()
    return ToolResult(text or "Done, with no output.", is_error=result.is_error, images=images)


def rendered(blocks: Iterable[Any], folder: Path) -> tuple[str, tuple[Image, ...]]:
    """Bytes are saved in `folder` and named in the text. The first few pictures are shown as well."""
    lines: list[str] = []
    images: list[Image] = []
    for block in blocks:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                lines.append(text)
            case types.ResourceLink() as link:
                lines.append(f"[Resource {link.name}: {link.uri}] {link.description or ''}".strip())
            case other:
                data = base64.b64decode(other.blob if isinstance(other, types.BlobResourceContents) else other.data)
                kind = other.mime_type or "application/octet-stream"
                if kind.startswith("text/"):
                    lines.append(data.decode(errors="replace"))
                    continue
                lines.append(f"[{kind}, saved as {save_media(folder, data, kind)}]")
                try:
                    images.append(as_image(data, "It"))
                except TekneError:
                    continue
    return "\n".join(lines), tuple(images[:MAX_IMAGES])


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _leaves(each)
    else:
        yield data if isinstance(data, str) else msgspec.json.encode(data).decode()
