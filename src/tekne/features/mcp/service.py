"""A home's servers. Conversations and sub-agents of one process share them, so each runs at most once."""

import asyncio
from collections.abc import Callable
from weakref import WeakSet

from tekne.config.loading import Config
from tekne.contracts.errors import Check, TekneError
from tekne.contracts.text import counted, did_you_mean
from tekne.features.mcp.server import Server
from tekne.features.mcp.settings import read_servers
from tekne.features.mcp.shaping import MAX_SERVER_NAME, safe_name
from tekne.runtime.app import App, per_app


class Pool:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.servers: dict[str, Server] = {}
        self._mask = mask
        self._retired: list[Server] = []
        self._holders: WeakSet[object] = WeakSet()

    def configure(self, config: Config) -> None:
        """Servers whose settings are unchanged go on running. `settle` ends the others."""
        before, self.servers = self.servers, {}
        for name, entry in read_servers(config).items():
            slug = safe_name(name, MAX_SERVER_NAME, [each.slug for each in self.servers.values()])
            if name in before and (before[name].entry, before[name].slug) == (entry, slug):
                self.servers[name] = before.pop(name)
            else:
                self.servers[name] = Server(name, slug, entry, config.home, self._mask)
        self._retired += before.values()

    def named(self, name: str) -> Server:
        for known in (name, *(each for each in self.servers if each.lower() == name.lower())):
            if known in self.servers:
                return self.servers[known]
        raise TekneError(f"There is no MCP server {name}.", f"{did_you_mean(name, self.servers)}See `tekne mcp list`.")

    def hold(self, holder: object) -> None:
        """Servers that start keep running until every holder has let go."""
        self._holders.add(holder)

    async def release(self, holder: object) -> None:
        self._holders.discard(holder)
        await (self.settle() if self._holders else self.stop())

    async def settle(self) -> None:
        retired, self._retired = self._retired, []
        await asyncio.gather(*(each.stop() for each in retired))

    async def stop(self) -> None:
        await asyncio.gather(self.settle(), *(each.stop() for each in self.servers.values()))


def servers(app: App) -> Pool:
    """The home's servers, as the settings now describe them."""
    pool = _open_pool(app)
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


@per_app
def _open_pool(app: App) -> Pool:

    return Pool(app.secrets.mask)
