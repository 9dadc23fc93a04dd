"""The requests that stand behind a server's tools, and their results as something that a model can read."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from mcp import Client, MCPError, types

from tekne.config.media import as_image, save_media
from tekne.contracts.errors import TekneError
from tekne.contracts.messages import Image
from tekne.contracts.tools import ToolResult
from tekne.features.mcp.connection import all_pages

MAX_IMAGES = 4


@dataclass(frozen=True)
class Requests:
    client: Client
    folder: Path
    """Where images and other bytes are saved."""

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        return call_result(await self.client.call_tool(name, arguments), self.folder)

    async def list_resources(self) -> ToolResult:
        found = await all_pages(self.client.list_resources, "resources")
        with suppress(MCPError):  # Many servers with resources do not know this request.
            found += await all_pages(self.client.list_resource_templates, "resource_templates")
        return _listed(found, {"uri", "uri_template", "name", "description", "mime_type"})

    async def read_resource(self, uri: str) -> ToolResult:
        text, images = rendered((await self.client.read_resource(uri)).contents, self.folder)
        return ToolResult(text or "It is empty.", images=images)

    async def list_prompts(self) -> ToolResult:
        return _listed(await all_pages(self.client.list_prompts, "prompts"), {"name", "description", "arguments"})

    async def get_prompt(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        prompt = await self.client.get_prompt(name, {key: str(value) for key, value in arguments.items()})
        parts = [(message.role, *rendered([message.content], self.folder)) for message in prompt.messages]
        images = tuple(image for _, _, images in parts for image in images)
        return ToolResult("\n\n".join(f"{role}: {text}" for role, text, _ in parts) or "It is empty.", images=images)


def _listed(items: list[Any], fields: set[str]) -> ToolResult:
    lines = (msgspec.json.encode(each.model_dump(mode="json", include=fields, exclude_none=True)) for each in items)
    return ToolResult(b"\n".join(lines).decode() or "There are none.")


def call_result(result: types.CallToolResult, folder: Path) -> ToolResult:
    text, images = rendered(result.content, folder)
    data = result.structured_content
    # Most servers repeat the structured result as text, and once is enough.
    if data is not None and not images and not (text and all(leaf in text for leaf in _leaves(data))):
        text = f"{text}\n{msgspec.json.encode(data).decode()}".strip()
    return ToolResult(text or "Done, with no output.", is_error=result.is_error, images=images)


def rendered(blocks: Iterable[Any], folder: Path) -> tuple[str, tuple[Image, ...]]:
    """Bytes are saved in `folder` and named in the text. The first few images are shown as well."""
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
