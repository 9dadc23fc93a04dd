"""A home that has no MCP servers imports nothing more of the feature than this."""

from tekne.contracts.extension import Extension
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.tools.toolsets import ExtraToolset


def extensions(scope: Scope) -> list[Extension]:
    if not scope.app.config.lookup(["mcp_servers"]):
        return []
    from tekne.features.mcp.provider import McpExtension

    return [McpExtension(scope)]


def toolsets(app: App) -> list[ExtraToolset]:
    if not app.config.lookup(["mcp_servers"]):
        return []
    from tekne.features.mcp.service import servers

    configured = servers(app).servers.values()
    return [ExtraToolset(each.toolset, each.status().target, each.settings.enabled, each.lack()) for each in configured]
