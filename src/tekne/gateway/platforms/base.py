"""What the gateway needs of a platform, and what it offers one."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from tekne.config.loading import Config
from tekne.gateway.payloads import Address, Button, File
from tekne.runtime.shared_files import MAX_INCOMING_BYTES

REQUEST_SECONDS = 30
TRANSFER_SECONDS = 120
MAX_MISSED = 200
"""How many messages of one chat are read back, where a platform does not keep them for a bot that is away."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    """0 if the platform does not say."""
    fetch: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class InboundMessage:
    """A message, or the press of a button, from anyone at all."""

    address: Address
    id: str
    user: str
    user_name: str
    text: str
    """Without the mention of the bot."""
    sent_at: float
    in_group: bool = False
    is_addressed: bool = False
    """It mentions the bot, or replies to it."""
    is_press: bool = False
    roles: Sequence[str] = ()
    files: Sequence[RemoteFile] = ()
    quoted: str = ""
    """What it replies to, if the bot or the sender wrote that. Anyone else may be a stranger."""
    is_forwarded: bool = False
    replies_to: str = ""
    """The message that it answers, by the id that `send` would have returned."""


class Listener(Protocol):
    def contact(self) -> None:
        """The platform has just shown that it can deliver messages."""

    async def message(self, heard: InboundMessage) -> None:
        """Returns once the message is stored. Acknowledge it only then."""

    async def reaction(self, message: str, user: str, good: bool) -> None:
        """A thumb up or down. `message` is an id that `send` returned."""

    async def undelivered(self, address: Address, message: str, reason: str) -> None:
        """The platform took a message, and has since given up on it. `message` is an id that `send` returned."""

    def last_heard(self) -> list[tuple[Address, str]]:
        """The recently active chats, each with the id of its latest message."""

    def admits(self, user: str, group: str = "") -> bool: ...

    def warn(self, text: str) -> None:
        """Tell the owner."""

    def remember(self, name: str, value: str) -> None:
        """Keep it across restarts: for a year, or for good if its name starts with `position/`."""

    def recall(self, name: str) -> str: ...


class PlatformRefusedError(Exception):
    """The platform will never take this message."""


class ThrottledError(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds


class Platform(ABC):
    """One connection. After a failure the gateway makes a new one."""

    message_limit: ClassVar[int]

    def __init__(self, config: Config, listener: Listener, pulse: float) -> None:
        """`listener.contact` is due every `pulse` seconds, for as long as the connection works."""
        self.config = config
        self.listener = listener
        self.pulse = pulse

    @abstractmethod
    async def run(self) -> None:
        """Connect and receive, until the connection fails or the task is cancelled."""

    @abstractmethod
    def render(self, markdown: str) -> str: ...

    @abstractmethod
    async def send(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> str:
        """Send rendered text. Returns an id for the message that is unique on the platform."""

    @abstractmethod
    async def send_file(self, address: Address, file: File) -> str: ...

    @abstractmethod
    async def show_typing(self, address: Address, message_id: str) -> None:
        """Show that the message is being worked on."""

    async def show_progress(self, address: Address, text: str, shown: str) -> str:
        """Put `text` in the message `shown`, or in a new one. Returns its id."""
        if shown:
            try:
                await self.edit(address, shown, text)
                return shown
            except PlatformRefusedError:
                pass  # Feishu allows twenty edits of one message.
        return await self.send(address, text)

    async def edit(self, address: Address, message: str, text: str) -> None:
        raise PlatformRefusedError("messages cannot be edited")

    async def private_chat(self, address: Address, user: str) -> Address:
        """Where `user` alone will read what is meant for their direct chat. Most platforms let nobody else into one."""
        return address

    def classify(self, failure: Exception) -> Exception:
        """The library's error as a `PlatformRefusedError` or a `ThrottledError`. Any other is tried again later."""
        return failure


async def downloaded(chunks: AsyncIterable[bytes]) -> bytes:
    """The whole file, or just enough of it to show that it is too large."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > MAX_INCOMING_BYTES:
            break
    return bytes(data)


def thumb(emoji: str) -> bool | None:
    """True for up and False for down, in any skin tone."""
    return {"👍": True, "👎": False}.get(emoji[:1])
