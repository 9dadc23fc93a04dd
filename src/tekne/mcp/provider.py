"""A server's tools, as one conversation is offered them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.tools import Tool, ToolResult, ToolSpec, tool
from tekne.contracts.user import User
from tekne.mcp.pool import Pool
from tekne.mcp.record import RemoteTool, ToolListing
from tekne.mcp.server import Server
from tekne.mcp.shaping import MAX_NAME, safe_name, typed_arguments

if TYPE_CHECKING:
    from tekne.mcp.requests import Requests

PATIENCE_SECONDS = 15
"""How long a search waits for a server that it did not name."""


class McpToolProvider:
    """It finds its server afresh at each use, since another conversation may have reloaded the settings."""

    def __init__(self, pool: Pool, server: Server, user: User | None) -> None:
        self.toolset = server.toolset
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
