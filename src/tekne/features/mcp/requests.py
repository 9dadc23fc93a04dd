"""The requests that stand behind a server's tools."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from mcp import Client, MCPError

from tekne.contracts.tools import ToolResult
from tekne.features.mcp.connection import all_pages
from tekne.features.mcp.results import call_result, rendered


@dataclass(frozen=True)
class Requests:
    client: Client
    folder: Path
    """Where pictures and other bytes are saved."""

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
