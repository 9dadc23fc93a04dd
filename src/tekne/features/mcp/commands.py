"""`/reload-mcp`"""

import asyncio

from tekne.contracts.text import counted, one_line
from tekne.features.mcp.service import servers
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand


async def reload_mcp(chat: Chat, rest: str) -> Answer:
    await chat.reload()
    pool = servers(chat.app)
    await pool.stop()
    offered = (each for each in pool.servers.values() if each.toolset in chat.scope.toolbox.toolsets)
    statuses = await asyncio.gather(*(each.restart() for each in offered))
    lines = [f"- **{each.name}**: {one_line(each.error, 600) or counted(len(each.tools), 'tool')}" for each in statuses]
    return "\n".join(lines) or "This conversation has no MCP servers. `tekne mcp add` adds one."


COMMANDS = (
    SlashCommand(
        "reload-mcp", "Read the settings again and restart the MCP servers.", reload_mcp, aliases=("reload_mcp",)
    ),
)
