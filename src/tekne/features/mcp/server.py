"""The one owner of a configured server: it starts it on first use, replaces it when it fails, and ends it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, structs

from tekne.config.home import Home
from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import ToolResult
from tekne.contracts.user import User
from tekne.features.mcp.record import Record, ToolListing
from tekne.features.mcp.settings import ServerSettings

if TYPE_CHECKING:
    from mcp import Client

    from tekne.features.mcp.connection import McpConnection
    from tekne.features.mcp.login import McpLogin
    from tekne.features.mcp.requests import Requests

MAX_ERROR_BYTES = 2000


class ServerStatus(Struct, frozen=True):
    name: str
    target: str
    """Its command line or its URL."""
    state: Literal["running", "ok", "failed", "not started", "disabled"]
    """`ok` and `failed` tell how its last use went, in any process."""
    tools: list[str]
    error: str
    checked_at: float


class Server:
    def __init__(
        self, name: str, slug: str, entry: ServerSettings | TekneError, home: Home, mask: Callable[[str], str]
    ) -> None:
        self.name = name
        self.slug = slug
        """Its name as it stands in the names of tools and files."""
        self.toolset = f"mcp-{name}".lower()
        self.entry = entry
        self.settings = entry if isinstance(entry, ServerSettings) else ServerSettings()
        self.token_file = home.path / "mcp-tokens" / f"{slug}.json"
        self.record_file = home.cache / "mcp" / f"{slug}.json"
        self.record = Record.load(self.record_file, self.settings)
        self.failure: TekneError | None = None
        """Why it did not start, the last time that this process tried."""
        self._media = home.cache / "media"
        self._mask = mask
        self._connection: McpConnection | None = None
        self._starting: asyncio.Task[McpConnection | TekneError] | None = None

    @property
    def is_running(self) -> bool:
        return self._connection is not None and self._connection.is_open

    def status(self) -> ServerStatus:
        settings, record = self.settings, self.record
        error = str(self.lack() or record.error)
        state: Any = "failed" if error else "running" if self.is_running else "ok" if record.listing else "not started"
        target = settings.url.partition("?")[0] if settings.is_remote else " ".join([settings.command, *settings.args])
        tools = (
            [each.name for each in record.listing.tools if settings.tools.admits(each.name)] if record.listing else []
        )
        return ServerStatus(
            self.name, self._mask(target), state if settings.enabled else "disabled", tools, error, record.checked_at
        )

    def lack(self) -> TekneError | None:
        """What keeps it from starting, as far as can be told without trying."""
        if isinstance(self.entry, TekneError):
            return self.entry
        return None if find_spec("mcp") else MissingExtraError(f"The MCP server {self.name}", "mcp")

    def login(self) -> "McpLogin":
        if lack := self.lack():
            raise lack
        from tekne.features.mcp.login import McpLogin

        return McpLogin(self.settings, self.token_file)

    async def start(self) -> "McpConnection":
        """Callers share one attempt, and it goes on if they give up waiting."""
        if not self._starting or self._starting.done():
            self._starting = asyncio.create_task(self._connected())
        attempt = self._starting
        await asyncio.wait([attempt])
        outcome = (
            TekneError(f"The MCP server {self.name} was stopped.", "Try again.")
            if attempt.cancelled()
            else attempt.result()
        )
        if isinstance(outcome, TekneError):
            raise outcome
        return outcome

    async def request(self, send: Callable[["Requests"], Awaitable[ToolResult]], user: User | None) -> ToolResult:
        """`user` answers any question that the server asks meanwhile. Raises `TekneError` in the server's own words."""
        connection = await self.start()
        from tekne.features.mcp.connection import NoAnswerError, SessionGoneError
        from tekne.features.mcp.requests import Requests

        def through(client: "Client") -> Awaitable[ToolResult]:
            return send(Requests(client, self._media))

        try:
            try:
                result = await connection.request(through, user)
            except SessionGoneError:
                result = await (await self.start()).request(through, user)
        except NoAnswerError as error:
            raise self._failed(error) from None
        if self.record.error:
            self._remember(error="")
        return result

    async def restart(self) -> ServerStatus:
        """Start it afresh and list its tools. A failure is in the status."""
        await self.stop()
        with suppress(TekneError):
            await self.start()
        return self.status()

    async def stop(self) -> None:
        if self._starting and self._starting.cancel():
            await asyncio.wait([self._starting])
        if self._connection:
            await self._connection.aclose()
        self._connection = self._starting = self.failure = None

    async def _connected(self) -> "McpConnection | TekneError":
        if self._connection:
            if await self._connection.is_usable():
                return self._connection
            await self._connection.aclose()
            self._connection = None
        if lack := self.lack():
            return lack
        from tekne.features.mcp.connection import McpConnection

        self._connection = McpConnection(self.name, self.settings, self.login(), self._listed)
        try:
            await self._connection.ready()
        except TekneError as error:
            self.failure = self._failed(error)
            return self.failure
        return self._connection

    def _listed(self, listing: ToolListing) -> None:
        self.failure = None
        self._remember(listing=listing, error="")

    def _failed(self, error: TekneError) -> TekneError:
        # Masked before it is cut, since half a secret is no longer recognised.
        error = TekneError(cut_middle(self._mask(error.cause), MAX_ERROR_BYTES), error.fix)
        self._remember(error=str(error))
        return error

    def _remember(self, **changes: Any) -> None:
        self.record = structs.replace(self.record, checked_at=time.time(), **changes)
        with suppress(OSError):  # Only the next start is the slower for it.
            self.record.save(self.record_file)
