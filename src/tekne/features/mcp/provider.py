"""MCP servers and their tools, as one conversation is offered them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolProvider, ToolResult, ToolSpec, tool
from tekne.contracts.user import User
from tekne.features.mcp.record import RemoteTool, ToolListing
from tekne.features.mcp.server import Server
from tekne.features.mcp.service import Pool, servers
from tekne.features.mcp.shaping import MAX_NAME, safe_name, typed_arguments
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.tools.toolbox import ranked_tools

if TYPE_CHECKING:
    from tekne.features.mcp.requests import Requests

MAX_SUGGESTED = 3

PATIENCE_SECONDS = 15
"""How long a search waits for a server that it did not name."""


class McpToolProvider:
    """It finds its server afresh at each use, since another conversation may have reloaded the settings."""

    def __init__(self, app: App, pool: Pool, server: Server, user: User | None) -> None:
        self.toolset = server.toolset
        self._app = app
        self._pool = pool
        self._name = server.name
        self._prefix = f"mcp__{server.slug}__"
        self._user = user
        self._built: tuple[Server, ToolListing, list[Tool]] | None = None

    @property
    def server(self) -> Server | None:
        server = self._pool.servers.get(self._name)
        return server if server and server.settings.enabled else None

    @property
    def status(self) -> str:
        if not (server := self.server):
            return "turned off"
        return one_line(server.status().error, 300) or ("running" if server.is_running else "not started")

    def tools(self) -> Sequence[Tool]:
        if not (server := self.server) or not (listing := server.record.listing):
            return []
        if not self._built or self._built[0] is not server or self._built[1] is not listing:
            tools: dict[str, Tool] = {}
            for each in self._offered(server, listing):
                name = safe_name(each.spec.name, MAX_NAME - len(self._prefix), tools)
                tools[name] = replace(each, spec=replace(each.spec, name=self._prefix + name))
            self._built = server, listing, list(tools.values())
        return self._built[2]

    def is_meant_by(self, text: str) -> bool:
        names = (self._name, self._prefix.removeprefix("mcp"))
        return any(_words(name) in _words(text) for name in names)

    async def load(self, *, meant: bool) -> None:
        self._pool.configure(self._app.config)
        if not (server := self.server) or server.record.listing:
            return
        if server.failure and not meant:
            raise server.failure
        try:
            await asyncio.wait_for(server.start(), None if meant else PATIENCE_SECONDS)
        except TimeoutError:
            cause = f"The MCP server {self._name} is still starting, so its tools are not among these."
            raise TekneError(cause, f"Search for {self.toolset} to wait for it.") from None

    async def list_resources(self) -> ToolResult:
        """List the documents and data that this server offers."""
        return await self._request(lambda requests: requests.list_resources())

    async def read_resource(self, uri: str) -> ToolResult:
        """Read one of this server's resources."""
        return await self._request(lambda requests: requests.read_resource(uri))

    async def list_prompts(self) -> ToolResult:
        """List this server's prompt templates."""
        return await self._request(lambda requests: requests.list_prompts())

    async def get_prompt(self, name: str, arguments: dict[str, Any] | None = None) -> ToolResult:
        """Fill in one of this server's prompt templates."""
        return await self._request(lambda requests: requests.get_prompt(name, arguments or {}))

    def _offered(self, server: Server, listing: ToolListing) -> Iterator[Tool]:
        wanted, remote = server.settings.tools, server.settings.is_remote
        yield from (self._tool(each, remote) for each in listing.tools if wanted.admits(each.name))
        helpers: list[Callable[..., Awaitable[ToolResult]]] = []
        if listing.has_resources and wanted.resources:
            helpers += self.list_resources, self.read_resource
        if listing.has_prompts and wanted.prompts:
            helpers += self.list_prompts, self.get_prompt
        yield from (tool(each, self.toolset, read_only=True, listed=False, outward=True) for each in helpers)

    def _tool(self, remote: RemoteTool, is_remote: bool) -> Tool:
        async def run(arguments: dict[str, Any]) -> ToolResult:
            typed = typed_arguments(arguments, remote.parameters)
            return await self._request(lambda requests: requests.call_tool(remote.name, typed))

        spec = ToolSpec(remote.name, remote.description, remote.parameters)
        stays_here = remote.read_only and not remote.reaches_out and not is_remote
        return Tool(spec, run, self.toolset, read_only=remote.read_only, listed=False, outward=not stays_here)

    async def _request(self, send: Callable[["Requests"], Awaitable[ToolResult]]) -> ToolResult:
        try:
            await self._pool.settle()
            result = await self._pool.named(self._name).request(send, self._user)
        except TekneError as error:
            result = ToolResult(f"Error: {error}", is_error=True)
        return replace(result, untrusted=True, note=one_line(result.text, 200) if result.is_error else "")


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])


MAX_SUGGESTED_BYTES = 600


class McpExtension(Extension):
    def __init__(self, scope: Scope) -> None:

        self._scope = scope
        self._pool = pool = servers(scope.app)
        self._providers = [McpToolProvider(scope.app, pool, each, scope.user) for each in pool.servers.values()]
        pool.hold(self)

    def tool_providers(self) -> Sequence[ToolProvider]:
        return [each for each in self._providers if each.server]

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        """The tools that the request seems to call for, which saves the model a search."""
        if self._scope.model.info.is_compact:
            return ()  # Compact mode offers them in its own form.
        tools = [each for provider in self._scope.toolbox.tool_providers for each in provider.tools()]
        said = "\n".join(each.text for message in history for each in message.attachments if each.kind == "tools")
        lines, room = [], self._scope.model.info.budget(0.03, MAX_SUGGESTED_BYTES)
        for each in ranked_tools(tools, request.text, min_terms=2)[:MAX_SUGGESTED]:
            if (line := signature(each.spec)) not in said and (room := room - len(line.encode())) >= 0:
                lines.append(line)
        return [Attachment("tools", "", f"[tool_call can run: {'; '.join(lines)}]")] if lines else []

    async def aclose(self) -> None:
        await self._pool.release(self)


def signature(spec: ToolSpec) -> str:
    """As in `read(path: string, lines?: integer)`. It holds names alone, so no outsider's sentence gets in."""
    required = spec.parameters.get("required", ())
    parameters = (
        f"{name[:40]}{'' if name in required else '?'}: {_type_of(schema)}"
        for name, schema in spec.parameters.get("properties", {}).items()
        if name.replace("-", "_").isidentifier()
    )
    return f"{spec.name}({', '.join(parameters)})"


def _type_of(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return str(kind) if kind in ("string", "number", "integer", "boolean", "array", "object") else "any"
