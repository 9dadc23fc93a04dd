"""The one stream that every front end reads. `chat --json` prints it as is: see docs/events.md."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from tekne.contracts.messages import Usage

StopReason = Literal["completed", "max_turns", "repeating", "interrupted", "error"]
Outcome = Literal["success", "failure", "unknown"]


class _Event(Struct, frozen=True, tag_field="type"):
    pass


class TurnStarted(_Event, frozen=True, tag="start"):
    session_id: str
    model: str
    provider: str
    version: int = 1


class TextDelta(_Event, frozen=True, tag="text"):
    text: str


class ReasoningDelta(_Event, frozen=True, tag="reasoning"):
    text: str


class Retracted(_Event, frozen=True, tag="retract"):
    """The text and reasoning streamed since the last tool call, or the start, are void: the reply begins again."""


class Status(_Event, frozen=True, tag="status"):
    """What a small or embedded model is doing while nothing else can be shown."""

    stage: Literal["loading", "reading", "writing"]


class SkillLoaded(_Event, frozen=True, tag="skill"):
    name: str


class ToolStarted(_Event, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: dict[str, Any]
    summary: str


class ToolProgress(_Event, frozen=True, tag="tool_progress"):
    id: str
    output: str
    """The end of what it has printed so far."""


class ToolFinished(_Event, frozen=True, tag="tool_result"):
    id: str
    name: str
    output: str
    is_error: bool
    seconds: float
    note: str = ""
    diff: str = ""


class Notice(_Event, frozen=True, tag="notice"):
    text: str
    level: Literal["info", "warning"] = "info"


class TurnEnded(_Event, frozen=True, tag="result"):
    session_id: str
    reply: str
    stop_reason: StopReason
    usage: Usage = Usage()
    outcome: Outcome = "unknown"
    error: str = ""
    episode_id: int | None = None


Event = (
    TurnStarted
    | TextDelta
    | ReasoningDelta
    | Retracted
    | Status
    | SkillLoaded
    | ToolStarted
    | ToolProgress
    | ToolFinished
    | Notice
    | TurnEnded
)
Emit = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The sink for work that nobody watches."""
