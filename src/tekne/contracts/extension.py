"""How a feature, built in or a program's own, takes part in a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tekne.contracts.events import Emit, TurnEnded
from tekne.contracts.messages import Attachment, Image, Message
from tekne.contracts.models import Model
from tekne.contracts.tools import Tool, ToolProvider, ToolResult


@dataclass(frozen=True)
class Request:
    text: str
    skills: tuple[str, ...] = ()
    """Asked for by name, with `-s` or `/<skill>`."""
    images: tuple[Image, ...] = ()
    untrusted: bool = False
    """It holds text from the web or from another person."""
    briefing: str = ""
    """What a front end tells the model with it. It plays no part in finding skills, and is not the user's word."""
    key: str = ""
    """The front end's own id for it. Sent again under this id, it is answered or taken up, never run anew."""
    attachments: tuple[Attachment, ...] = ()
    """What the user has attached to it."""
    is_unprompted: bool = False
    """It is an extension's `follow_up`, and nobody's words."""
    is_persons: bool = False
    """It is someone's word on earlier work, though a program brings it."""


class Inbox(Protocol):
    """What the user writes while a turn runs."""

    def has_message(self) -> bool: ...

    async def take_message(self) -> Request | None: ...


@dataclass(frozen=True)
class Turn:
    """One request and all that followed from it."""

    messages: Sequence[Message]
    message_ids: Sequence[int]
    result: TurnEnded
    emit: Emit


class Extension:
    """Skills, memory and the file tools are each one of these. Override the hooks that you need."""

    async def start(self) -> None:
        """Called when a conversation opens or reloads, before it is asked for its tools."""

    def tools(self) -> Sequence[Tool]:
        return ()

    def tool_providers(self) -> Sequence[ToolProvider]:
        return ()

    def wrap_model(self, model: Model) -> Model:
        """The model that the conversation is to use in place of this one."""
        return model

    async def warm_up(self) -> None:
        """Called when an interactive chat opens, while the user is still typing."""

    def instructions(self) -> str:
        """A section of the system prompt. Read when a conversation starts, and again only on a reset."""
        return ""

    async def before_turn(self, request: Request, history: Sequence[Message]) -> Sequence[Attachment]:
        """What the model should have at hand for this request and does not have in `history`."""
        return ()

    def reminder(self) -> str:
        """What the model must not lose sight of. It is repeated every few steps and kept whole by compaction."""
        return ""

    async def before_tool(self, tool: Tool, arguments: dict[str, Any]) -> None:
        """Called before any tool runs, whoever calls it. It may edit `arguments`. A `TekneError` refuses the call."""

    async def after_tool(self, name: str, arguments: dict[str, Any], result: ToolResult) -> ToolResult:
        """Returns the result, amended if need be, before it is cut to size, shown or stored."""
        return result

    async def before_reply(self, reply: str) -> str:
        """Called when the model would end a turn in which it used tools. Any text sends it back to work with that."""
        return ""

    async def after_turn(self, turn: Turn) -> TurnEnded:
        """Called after every turn, however it ended. Returns the result, amended if need be."""
        return turn.result

    def follow_up(self) -> str:
        """Asked often while the chat is idle. Any text starts a turn, so stop returning it once one has begun."""
        return ""

    async def aclose(self) -> None:
        """Called once, when it is no longer needed."""
