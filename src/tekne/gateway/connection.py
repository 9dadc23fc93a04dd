"""Keeping one platform connected. It counts as connected only while it keeps showing that it can deliver."""

import asyncio
import logging
import time
from collections.abc import Callable

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.contracts.user import Caller
from tekne.features.chat_apps.service import PlatformStatus
from tekne.gateway.access import Access
from tekne.gateway.intake import Intake
from tekne.gateway.payloads import Address
from tekne.gateway.platforms.base import InboundMessage, Platform, PlatformRefusedError, ThrottledError
from tekne.gateway.platforms.catalog import PlatformSpec

MAX_BACK_OFF_SECONDS = 60
CONNECT_SECONDS = 90

log = logging.getLogger(__name__)


class PlatformConnection:
    def __init__(
        self, spec: PlatformSpec, intake: Intake, access: Callable[[], Access], mask: Callable[[str], str]
    ) -> None:
        self.spec = spec
        self.delivery_error = ""
        self._intake = intake
        self._access = access
        self._mask = mask
        self._platform: Platform | None = None
        self._is_connected = asyncio.Event()
        self._deadline: asyncio.Timeout | None = None
        self._last_contact: float | None = None
        self._error = ""
        self._told: set[str] = set()

    @property
    def status(self) -> PlatformStatus:
        return PlatformStatus(
            self.spec.name,
            "connected" if self._is_connected.is_set() else "failing" if self._error else "connecting",
            self._last_contact,
            self._error,
            self.delivery_error,
        )

    async def connected(self) -> Platform:
        await self._is_connected.wait()
        assert self._platform
        return self._platform

    def describe(self, error: BaseException) -> str:
        """Libraries put tokens in their errors."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        is_ours = isinstance(error, TekneError | PlatformRefusedError | ThrottledError)
        text = str(error) if is_ours else f"{type(error).__name__}: {error}".strip(": ")
        return one_line(self._mask(text), 300)

    async def run(self) -> None:
        seconds = 1
        while True:
            started = time.monotonic()
            try:
                await self._connect()
                self._error = "The connection was closed."
            except Exception as error:
                self._error = self.describe(error)
            finally:
                self._is_connected.clear()
                self._deadline = None
            if time.monotonic() - started > MAX_BACK_OFF_SECONDS:
                seconds = 1
            log.warning("%s: %s Connecting again in %d s.", self.spec.name, self._error, seconds)
            await asyncio.sleep(seconds)
            seconds = min(seconds * 2, MAX_BACK_OFF_SECONDS)

    async def _connect(self) -> None:
        access = self._access()
        silence = access.settings.silence_timeout
        adapter = await asyncio.to_thread(self.spec.adapter, access.config)
        self._platform = adapter(access.config, self, min(25, silence / 3))
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as self._deadline:
                await self._platform.run()
        except TimeoutError:
            waited = silence if self._is_connected.is_set() else CONNECT_SECONDS
            raise TekneError(f"Nothing was heard from {self.spec.title} for {waited} seconds.") from None

    def contact(self) -> None:
        if not self._deadline or self._deadline.expired():
            return
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._access().settings.silence_timeout)
        self._last_contact, self._error = time.time(), ""
        if not self._is_connected.is_set():
            log.info("%s: connected", self.spec.name)
            self._is_connected.set()

    async def message(self, heard: InboundMessage) -> None:
        self._told.clear()
        await self._intake.message(heard)

    async def reaction(self, message: str, user: str, good: bool) -> None:
        await self._intake.reaction(self.spec.name, message, user, good)

    async def undelivered(self, address: Address, message: str, reason: str) -> None:
        await self._intake.bounced(self.spec.name, message, reason)
        problem = f"{address}: {reason}"
        self.warn(f"A message was not delivered to {problem}")
        self.delivery_error = problem

    def warn(self, text: str) -> None:
        # The news may go to the same chat and fail in turn, which must not make more news.
        if text not in self._told:
            self._told.add(text)
            self._intake.warn(text)

    def admits(self, user: str, group: str = "") -> bool:
        return self._intake.admits(Caller(f"{self.spec.name}:{user}", group=group and f"{self.spec.name}:{group}"))

    def recall(self, name: str) -> str:
        return self._intake.chats.recall(self.spec.name, name)

    def remember(self, name: str, value: str) -> None:
        self._intake.chats.remember(self.spec.name, name, value)

    def last_heard(self) -> list[tuple[Address, str]]:
        return self._intake.chats.last_heard(self.spec.name)
