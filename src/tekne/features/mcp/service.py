"""A home's MCP servers."""

from tekne.contracts.health import Check
from tekne.contracts.text import counted
from tekne.features.mcp.pool import Pool
from tekne.runtime.app import App


def servers(app: App) -> Pool:
    """The home's servers, as the settings now describe them."""
    pool = app.part(_open_pool)
    pool.configure(app.config)
    return pool


async def health_checks(app: App) -> list[Check]:
    """From what was last heard. Starting every server is left to `tekne mcp test`."""
    found = []
    for server in servers(app).servers.values():
        status, test = server.status(), f"Run `tekne mcp test {server.name}`."
        if status.state == "disabled":
            continue
        if lack := server.lack():
            found.append(Check.failed("mcp", lack))
        elif status.error:
            found.append(Check("mcp", "warning", " ".join(status.error.split()), test))
        else:
            known = counted(len(status.tools), "tool") if server.record.listing else "not started yet"
            found.append(Check("mcp", "ok", f"{server.name}: {known}"))
    return found


def _open_pool(app: App) -> Pool:

    return Pool(app.secrets.mask)
