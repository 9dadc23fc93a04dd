"""What the loop needs of a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit
from tekne.contracts.messages import Message, Usage
from tekne.contracts.tools import ToolSpec

# Holds for English prose and code with room to spare, and for CJK text, at three bytes a character.
BYTES_PER_TOKEN = 3


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    """A JSON schema that the reply's text must follow."""
    fixed_messages: int = 0
    """If not 0, the system prompt and this many messages are the same in every conversation."""
    max_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage
    finish: Literal["stop", "length", "refusal"] = "stop"
    cache_written: int = 0
    """Those of the fresh tokens that went into the vendor's cache, which may cost extra."""
    discarded: Usage = field(default_factory=Usage)
    """What earlier attempts at this reply used."""


class ModelInfo(Struct, frozen=True):
    name: str
    provider: str
    context_length: int
    is_local: bool
    """It runs on this machine, so background work competes with the user for it."""
    tool_mode: Literal["auto", "native", "schema"] = "auto"
    """`schema` when it is known to have no tool calls of its own. `auto` tries them first."""
    max_tokens: int = 0
    """The room that requests reserve for the reply, if they name any."""
    is_compact: bool = False
    """It is small, and gets the short prompt and the few tools of compact mode."""

    @property
    def history_tokens(self) -> int:
        """The most that a request may hold, leaving room for the reply."""
        window = self.context_length
        return window - min(window // 2, self.max_tokens or min(window // 8, 16_000))

    def budget(self, share: float, most: int) -> int:
        """The UTF-8 bytes that one part of the prompt may take: a share of the window, up to `most`."""
        return min(most, int(self.context_length * BYTES_PER_TOKEN * share))


class ContextTooLongError(TekneError):
    """The server refused a request for its length. If it named its window, the model's `info` now has that."""


class RequestRejectedError(TekneError):
    """The server refused a request for what it held, and gave no reason that Tekne knows."""


class NoToolSupportError(TekneError):
    """The server refused a request because the model cannot call tools."""


class DailyCapError(TekneError):
    """Today's calls have cost all that the user allows. Nothing was sent."""


class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    async def complete(self, prompt: Prompt, emit: Emit) -> Reply:
        """Stream deltas to `emit` and return the whole reply, or raise `TekneError`."""

    async def aclose(self) -> None: ...


@dataclass
class ModelWrapper:
    """A model that adds something to another's `complete`."""

    model: Model

    @property
    def info(self) -> ModelInfo:
        return self.model.info

    async def aclose(self) -> None:
        await self.model.aclose()
