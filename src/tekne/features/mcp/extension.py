"""Wiring MCP servers. A home that has none imports nothing of them."""

from collections.abc import Sequence

from tekne.contracts.extension import Extension, Request
from tekne.contracts.messages import Attachment, Message
from tekne.contracts.tools import ToolProvider
from tekne.features.mcp.service import servers
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.tools.finding import ranked, signature
from tekne.tools.toolsets import ExtraToolset

MAX_SUGGESTED = 3
MAX_SUGGESTED_BYTES = 600


class McpExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        from tekne.mcp.provider import McpToolProvider

        self._scope = scope
        self._pool = pool = servers(scope.app)
        self._providers = [McpToolProvider(pool, each, scope.user) for each in pool.servers.values()]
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
        for each in ranked(tools, request.text, min_terms=2)[:MAX_SUGGESTED]:
            if (line := signature(each.spec)) not in said and (room := room - len(line.encode())) >= 0:
                lines.append(line)
        return [Attachment("tools", "", f"[tool_call can run: {'; '.join(lines)}]")] if lines else []

    async def aclose(self) -> None:
        await self._pool.release(self)


def extensions(scope: Scope) -> list[Extension]:
    return [McpExtension(scope)] if scope.app.config.lookup(["mcp_servers"]) else []


def toolsets(app: App) -> list[ExtraToolset]:
    configured = servers(app).servers.values() if app.config.lookup(["mcp_servers"]) else ()
    return [ExtraToolset(each.toolset, each.status().target, each.settings.enabled, each.lack()) for each in configured]
