"""Offering tools to another agent, over stdin and stdout."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from tekne import __version__
from tekne.contracts.tools import Tool, ToolResult


async def serve(
    tools: Sequence[Tool], call: Callable[[str, dict[str, Any]], Awaitable[ToolResult]], instructions: str
) -> None:
    """Until the client closes stdin."""

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(each) for each in tools])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await call(params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.is_error)

    server = Server(
        "tekne", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _described(tool: Tool) -> types.Tool:
    spec = tool.spec
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False)
    return types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters, annotations=hints)
