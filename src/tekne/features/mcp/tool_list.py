"""Reading a server's list of tools. The SDK refuses the whole list if one entry strays from the specification."""

import logging
from typing import Any

from mcp import types
from mcp.client import MCPMessage, SendNext

from tekne.contracts.text import one_line
from tekne.features.mcp.record import RemoteTool
from tekne.features.mcp.shaping import MAX_DESCRIPTION, plain_schema

log = logging.getLogger(__name__)


async def repair_tool_list(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    """Middleware, which sees the answer before the SDK validates it."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
        return result
    return result | {"tools": list(filter(None, map(repair_tool, tools)))}


def repair_tool(entry: Any) -> dict[str, Any] | None:
    """The fields that Tekne uses, each in its proper form. None for an entry that cannot be called."""
    if not (name := _field(entry, "name", str)):
        log.warning("An MCP tool without a name is left out: %.200r", entry)
        return None
    hints = _field(entry, "annotations", dict)
    return {
        "name": name,
        "description": one_line(_field(entry, "description", str) or _field(entry, "title", str), MAX_DESCRIPTION),
        "inputSchema": plain_schema(_field(entry, "inputSchema", dict)),
        # These relax guards, so only the very value counts.
        "annotations": {
            "readOnlyHint": hints.get("readOnlyHint") is True,
            "openWorldHint": hints.get("openWorldHint") is not False,
        },
    }


def remote_tool(tool: types.Tool) -> RemoteTool:
    hints = tool.annotations or types.ToolAnnotations()
    read_only, reaches_out = bool(hints.read_only_hint), hints.open_world_hint is not False
    return RemoteTool(tool.name, tool.description or "", tool.input_schema, read_only, reaches_out)


def _field(entry: Any, name: str, kind: type) -> Any:
    value = entry.get(name) if isinstance(entry, dict) else None
    return value if isinstance(value, kind) else kind()
