"""One connection to a server, from its start to its end."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Self, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.client import oauth
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.user import User
from tekne.contracts.version import __version__
from tekne.features.mcp import transports
from tekne.features.mcp.login import McpLogin
from tekne.features.mcp.questions import fill_in
from tekne.features.mcp.record import ToolListing
from tekne.features.mcp.settings import ServerSettings
from tekne.features.mcp.tool_list import remote_tool, repair_tool_list

MAX_PAGES = 100
MAX_TOOLS = 2000
PROBE_SECONDS = 3
NO_START = "did not start"

T = TypeVar("T")

log = logging.getLogger(__name__)


class SessionGoneError(TekneError):
    """The server has forgotten this connection and did nothing, so the request may be sent again."""


class NoAnswerError(TekneError):
    """The server died, hung or could not be reached."""


class McpConnection:
    """The SDK's contexts must be left by the task that entered them, so one task holds them for all callers."""

    def __init__(
        self, name: str, settings: ServerSettings, login: McpLogin, listed: Callable[[ToolListing], None]
    ) -> None:
        self._name = name
        self._settings = settings
        self._login = login
        self._listed = listed
        self._words = transports.LastWords(name)
        self._calls: dict[asyncio.Timeout, User | None] = {}
        self._ready = asyncio.Event()
        self._stale = asyncio.Event()
        self._relisting = asyncio.Lock()
        self._ended = False
        self._suspect = False
        self._failure: Exception | None = None
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._hold())

    @property
    def is_open(self) -> bool:
        return self._ready.is_set() and not self._ended

    async def ready(self) -> None:
        """Wait until it has listed its tools. A failure is raised once the server has ended."""
        try:
            async with asyncio.timeout(self._settings.connect_timeout):
                await self._ready.wait()
        except TimeoutError:
            await self.aclose()
            cause = f"was not ready after {self._settings.connect_timeout:g} s"
            raise self._error(cause, "Raise its connect_timeout if it is only slow.") from None
        if self._task.done():
            raise self._explain(self._failure or ConnectionClosedError(0, ""), NO_START)

    async def is_usable(self) -> bool:
        """After a time-out, a server that was only slow keeps its state and one that is stuck is replaced."""
        if self._suspect and not self._ended and not self._calls:
            try:
                with suppress(MCPError):
                    await asyncio.wait_for(self._client.list_tools(), PROBE_SECONDS)
                self._suspect = False
            except TimeoutError:
                return False
        return not self._ended

    async def request(self, send: Callable[[Client], Awaitable[T]], user: User | None) -> T:
        clock = asyncio.timeout(self._settings.timeout)
        self._calls[clock] = user
        try:
            async with clock:
                result = await send(self._client)
        except TimeoutError:
            self._suspect = True
            fix = "It may still have acted. Check before repeating the call; the user can raise its `timeout`."
            raise self._error(f"did not answer in {self._settings.timeout:g} s", fix) from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            await self.aclose()
            raise self._explain(self._failure or error, "stopped") from None
        except Exception as error:
            if self._words.deny_the_session:
                await self.aclose()
            raise self._explain(error, "refused the call") from None
        finally:
            del self._calls[clock]
        # A call that changes the tools should see them changed as soon as it returns.
        await self._relist()
        return result

    async def aclose(self) -> None:
        self._ended = True
        self._scope.cancel()
        await asyncio.wait([self._task])

    async def _hold(self) -> None:
        try:
            with self._scope:
                await self._connect()
        except Exception as error:
            self._failure = error
        finally:
            self._ended = True
            self._ready.set()

    async def _connect(self) -> None:
        settings, words = self._settings, self._words
        if not settings.is_remote:
            return await self._serve(transports.child(settings, words))
        has_key = any(name.lower() == "authorization" for name in settings.headers)
        auth = None if has_key else self._login.auth()
        if settings.type != "sse":
            try:
                return await self._serve(transports.streamable(settings, words, auth))
            except Exception:
                # The specification's way to find a server that speaks only the older protocol.
                if self._ready.is_set() or words.status not in (400, 404, 405):
                    raise
        return await self._serve(transports.sse(settings, words, auth))

    async def _serve(self, transport: AbstractAsyncContextManager[Any]) -> None:
        client = Client(
            self._watched(transport),
            client_info=types.Implementation(name="tekne", version=__version__),
            message_handler=self._hear,
            elicitation_callback=self._ask,
            elicitation_capabilities=types.ElicitationCapability(),
            # The model can use a result that strays from the server's own schema.
            validate_tool_results=False,
            middleware=[repair_tool_list],
            cache=None,
        )
        async with client as self._client, anyio.create_task_group() as group:
            self._listed(await self._listing())
            group.start_soon(self._subscribe)
            self._ready.set()
            while True:
                await self._stale.wait()
                await self._relist()
                await asyncio.sleep(1)  # A server may announce a change at every listing.

    @asynccontextmanager
    async def _watched(self, transport: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
        def ended() -> None:
            self._ended = True

        async with transport as (reading, writing):
            yield _Watched(reading, ended), writing

    async def _listing(self) -> ToolListing:
        offers = self._client.server_capabilities
        tools = await all_pages(self._client.list_tools, "tools") if offers.tools is not None else []
        if len(tools) > MAX_TOOLS:
            raise TekneError(f"It lists over {MAX_TOOLS:,} tools.", "Have it offer fewer.")
        return ToolListing([*map(remote_tool, tools)], offers.resources is not None, offers.prompts is not None)

    async def _relist(self) -> None:
        async with self._relisting:
            if self._stale.is_set():
                self._stale.clear()
                try:
                    self._listed(await asyncio.wait_for(self._listing(), self._settings.connect_timeout))
                except Exception as error:
                    log.warning("%s keeps its old list of tools: %r", self._name, error)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _subscribe(self) -> None:
        """From the protocol of July 2026 on, notices come only to those who ask."""
        if (tools := self._client.server_capabilities.tools) and tools.list_changed:
            with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
                async with self._client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._stale.set()

    async def _ask(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        """A question does not say which call it belongs to, so it is put only when one user is calling."""
        clocks, users = list(self._calls), list(self._calls.values())
        if not users or not (user := users[0]) or any(each is not user for each in users) or params.mode != "form":
            return types.ElicitResult(action="cancel")
        for clock in clocks:
            clock.reschedule(None)
        try:
            answers = await fill_in(user, self._name, params.message, params.requested_schema)
        finally:
            for clock in self._calls.keys() & clocks:
                clock.reschedule(asyncio.get_running_loop().time() + self._settings.timeout)
        return (
            types.ElicitResult(action="decline")
            if answers is None
            else types.ElicitResult(action="accept", content=answers)
        )

    def _explain(self, error: BaseException, what: str) -> TekneError:
        while isinstance(error, BaseExceptionGroup) or isinstance(error.__cause__, oauth.OAuthError):
            error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error
        test = f"`tekne mcp test {self._name}` tries it again, and `tekne logs` has what it wrote."
        match error:
            case TekneError():
                return NoAnswerError(f"The MCP server {self._name} {what}. {error.cause}", error.fix)
            case oauth.AuthorizationRequiredError():
                self._login.note(error)
                fix = f"Run `tekne mcp login {self._name}`, or give it a key in `headers`."
                return self._error(
                    "needs more rights" if error.reason == "insufficient_scope" else "needs a login", fix
                )
            case _ if self._words.status in (401, 403):
                return self._error("refused the credentials", "Check the key in its `headers`.")
            case _ if isinstance(error, SessionNotFoundError) or (what != NO_START and self._words.deny_the_session):
                return SessionGoneError(f"The MCP server {self._name} dropped the session.", "Call it again.")
            case ConnectionClosedError():
                return self._error(what, test if what == NO_START else "It starts afresh at the next call.")
            case MCPError() if not self._ended:
                http = f" {self._words}" if self._words.status else ""
                return TekneError(f"The MCP server {self._name} {what}: {error.message}{http}")
            case _:
                return self._error(f"{what} ({one_line(str(error) or type(error).__name__, 500)})", test)

    def _error(self, what: str, fix: str) -> NoAnswerError:
        said = f" It said:\n{self._words}\n" if str(self._words) else ""
        return NoAnswerError(f"The MCP server {self._name} {what}.{said}", fix)


async def all_pages(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items: list[Any] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await list_page(cursor=cursor)
        items += getattr(page, field)
        if not (cursor := page.next_cursor):
            return items
    raise TekneError(f"Its list of {field} goes on past {MAX_PAGES} pages.", "Tell the server's author.")


class _Watched:
    """A stream of messages that tells of its end, so that a server which dies while idle costs no call."""

    def __init__(self, stream: Any, ended: Callable[[], None]) -> None:
        self._stream = stream
        self._ended = ended

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._ended()
        await self._stream.aclose()
