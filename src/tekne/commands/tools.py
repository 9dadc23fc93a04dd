"""Commands about tools."""

import asyncio

from tekne.app.chat import Chat
from tekne.app.features.mcp import servers
from tekne.commands.command import Answer, SlashCommand
from tekne.contracts.text import counted, one_line


async def tools(chat: Chat, rest: str) -> Answer:
    toolbox = chat.scope.toolbox
    names: dict[str, list[str]] = {provider.toolset: [] for provider in toolbox.tool_providers}
    for name, each in toolbox.tools.items():
        names.setdefault(each.toolset, []).append(f"`{name}`")
    notes = {each.toolset: str(need) for each, need in toolbox.lacking}
    for server in servers(chat.app).servers.values():
        if server.toolset in names:
            status = server.status()
            notes[server.toolset] = one_line(status.error, 300) or ("running" if server.is_running else "not started")
    lines = []
    for toolset in sorted(names.keys() | notes.keys()):
        note = f" ({notes[toolset]})" if toolset in notes else ""
        lines.append(f"- **{toolset}**{note}: {', '.join(names.get(toolset, ()))}".removesuffix(": "))
    return "\n".join(lines) or "The model has no tools here."


async def reload_mcp(chat: Chat, rest: str) -> Answer:
    await chat.reload()
    pool = servers(chat.app)
    await pool.stop()
    offered = (each for each in pool.servers.values() if each.toolset in chat.scope.toolbox.toolsets)
    statuses = await asyncio.gather(*(each.restart() for each in offered))
    lines = [f"- **{each.name}**: {one_line(each.error, 600) or counted(len(each.tools), 'tool')}" for each in statuses]
    return "\n".join(lines) or "This conversation has no MCP servers. `tekne mcp add` adds one."


COMMANDS = (
    SlashCommand("tools", "List the tools that the model has.", tools, aliases=("toolsets",)),
    SlashCommand(
        "reload-mcp", "Read the settings again and restart the MCP servers.", reload_mcp, aliases=("reload_mcp",)
    ),
)
