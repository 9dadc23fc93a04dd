"""What waits in the queues. These are stored, and read by later versions: add fields only, with defaults."""

import re
import time

from msgspec import Struct
from msgspec.structs import replace

from tekne.contracts.user import AT_THE_TERMINAL, Caller
from tekne.people.roster import Roster

VOICE_FILE = "voice.ogg"
"""A reply's file of this name is sent as a voice message."""


class Address(Struct, frozen=True):
    """A chat, or a thread in one. Each has its own session."""

    platform: str
    chat: str
    thread: str = ""

    def __str__(self) -> str:
        return f"{self.place}:{self.thread}" if self.thread else self.place

    @property
    def place(self) -> str:
        return f"{self.platform}:{self.chat}"

    @classmethod
    def parse(cls, text: str) -> "Address":
        platform, _, rest = text.partition(":")
        if platform == "matrix":  # A room's id may hold colons, and a thread's starts with `$`.
            chat, mark, thread = rest.partition(":$")
            return cls(platform, chat, mark[1:] + thread)
        chat, _, thread = rest.partition(":")
        return cls(platform, chat, thread)


class File(Struct, frozen=True):
    """Carried whole, since a worker has no way into the platform and the gateway none into the worker's disk."""

    name: str
    data: bytes


class Button(Struct, frozen=True):
    label: str
    command: str
    """Pressing the button is the same as typing this."""


class ReplyOrigin(Struct, frozen=True):
    """The work that a reply came from, which a reaction to it judges."""

    profile: str
    session_id: str
    episode_id: int
    asker: str
    asker_roles: tuple[str, ...] = ()
    delivery_id: int = 0
    """For a job's result, which has no episode to judge."""
    in_group: bool = False


class _Job(Struct, frozen=True, omit_defaults=True):
    pass


class Incoming(_Job, frozen=True, tag="incoming"):
    """A message from someone who is let in."""

    address: Address
    id: str
    sender: str
    """As `platform:user`."""
    sender_name: str
    text: str
    sent_at: float
    is_owner: bool = False
    in_group: bool = False
    in_own_channel: bool = False
    files: tuple[File, ...] = ()
    quoted: str = ""
    is_forwarded: bool = False
    roles: tuple[str, ...] = ()
    roster: Roster | None = None
    """For a profile that cannot read the gateway's settings, so that it never judges a message by an older one."""
    is_follow_up: bool = False
    """Nobody wrote it. It gives the sender's conversation a turn, if that still has something to go on with."""
    delivery_id: int = 0
    """Set if it replies to a job's result."""

    @property
    def key(self) -> str:
        return f"{self.address}/{self.id}"

    @property
    def caller(self) -> Caller:
        return Caller(self.sender, self.is_owner, self.address.place * self.in_group, self.in_own_channel, self.roles)

    @property
    def room(self) -> str:
        """Marking a channel as one's own, or unmarking it, moves to another session, so no memory is left in view."""
        if self.in_own_channel:
            return f"{self.address}/own"
        # On Matrix a direct chat becomes a group when someone is invited.
        return f"{self.address}/group" if self.in_group and self.address.platform == "matrix" else str(self.address)

    def followed_up(self, name: str) -> "Incoming":
        """The message, from nobody, that gives its conversation another turn."""
        emptied = replace(self, text="", files=(), quoted="", delivery_id=0)
        return replace(emptied, id=name, sent_at=time.time(), is_follow_up=True)

    @property
    def command(self) -> tuple[str, str]:
        """The name of the slash command that it is, or "", and the text after that."""
        match = re.fullmatch(r"/([^\s/]+)\s*(.*)", self.text, re.DOTALL)
        return (match[1].lower(), match[2]) if match and not self.is_forwarded else ("", self.text)


class Verdict(_Job, frozen=True, tag="verdict"):
    address: Address
    origin: ReplyOrigin
    good: bool


class Outgoing(_Job, frozen=True, tag="outgoing"):
    address: Address
    markdown: str
    files: tuple[File, ...] = ()
    buttons: tuple[Button, ...] = ()
    origin: ReplyOrigin | None = None
    for_group: bool = False
    """It was asked for in that group. Anything else stays out of a direct chat that others have joined."""


class Activity(_Job, frozen=True, tag="activity"):
    """A sign of life from a running turn. It is never retried."""

    address: Address
    message_id: str
    at: float
    progress: str = ""
    for_group: bool = False


class Announcement(_Job, frozen=True, tag="announcement"):
    """A scheduled job's output. The gateway works out which chats `target` means."""

    profile: str
    target: str
    markdown: str
    files: tuple[File, ...] = ()
    caller: Caller = AT_THE_TERMINAL
    delivery_id: int = 0
    webhook: str = ""
    """The route, if it is a webhook's output and no job's."""


class Trigger(_Job, frozen=True, tag="trigger"):
    """A webhook's delivery, as its route said to treat it when it came."""

    route: str
    prompt: str
    target: str = ""
    skills: tuple[str, ...] = ()
    toolsets: tuple[str, ...] = ()
    deliver_only: bool = False


class Bounce(_Job, frozen=True, tag="bounce"):
    """A platform has given up on a job's result that it had taken."""

    delivery_id: int
    reason: str


class RosterUpdate(_Job, frozen=True, tag="roster"):
    roster: Roster


Payload = Incoming | Verdict | Outgoing | Activity | Announcement | Trigger | Bounce | RosterUpdate
