"""One HTTP response's worth of a run: events go in, and text comes out."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from tekne.contracts.events import (
    Event,
    Notice,
    ReasoningDelta,
    Retracted,
    SkillLoaded,
    TextDelta,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from tekne.contracts.messages import Usage

KEEP_ALIVE_SECONDS = 15

Kind = Literal["text", "reasoning", "nothing"]


class Outcome(Struct, frozen=True):
    text: str
    usage: Usage = Usage()
    error: str = ""


@dataclass
class Answer:
    is_streamed: bool
    takes_remarks: bool = True
    """False where the reply is for a program, and must be nothing else."""
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    created_at: float = field(default_factory=time.time)
    session_id: str = ""
    outcome: Outcome | None = None
    abandon: Callable[[], object] = lambda: None
    """Called when the client has gone."""
    usage: Usage = field(default_factory=Usage)
    _pieces: list[tuple[Kind, str]] = field(default_factory=list)
    _step: int = 0
    """Where the model's latest step began, among the pieces."""
    _gap: str = ""
    """What must go before any more text."""
    _warnings: list[str] = field(default_factory=list)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def take(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._add("text", self._gap + text)
                self._gap = ""
            case ReasoningDelta(text):
                self._add("reasoning", text)
            case Retracted():
                self._begin_step("\n\n*That is withdrawn. Again:*\n\n")
            case TurnStarted():
                self._begin_step("\n\n")
            case ToolStarted():
                self._begin_step("\n\n")
                self._add("reasoning", f"\n{event.name} {event.summary}\n")
            case SkillLoaded(name):
                self._add("reasoning", f"Using the skill {name}.\n")
            case Notice(text, "warning"):
                self._warnings.append(text)
            case Notice(text):
                self._add("reasoning", f"{text}\n")
            case TurnEnded():
                self.usage += event.usage

    def finish(self, error: str = "") -> Outcome:
        if self.takes_remarks and not error:
            for warning in dict.fromkeys(self._warnings):
                self._add("text", "\n\n> " + warning.replace("\n", "\n> "))
        pieces = self._pieces if self.is_streamed else self._pieces[self._step :]
        self.outcome = Outcome("".join(text for kind, text in pieces if kind == "text").strip("\n"), self.usage, error)
        self._add("nothing", "")
        return self.outcome

    async def pieces(self) -> AsyncGenerator[tuple[Kind, str]]:
        """From the first, for any number of readers. A pause gives `nothing`, to keep a connection alive."""
        if self.outcome and not self._pieces:
            yield "text", self.outcome.text
        at = 0
        try:
            while at < len(self._pieces) or not self.outcome:
                if at < len(self._pieces):
                    at += 1
                    yield self._pieces[at - 1]
                elif not await self.wait(KEEP_ALIVE_SECONDS):
                    yield "nothing", ""
        finally:
            if not self.outcome:
                self.abandon()

    async def wait(self, seconds: float) -> bool:
        """Whether anything happened in that time."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._changed.wait()
        return False

    def _begin_step(self, gap: str) -> None:
        if self.is_streamed and any(kind == "text" for kind, _ in self._pieces[self._step :]):
            self._gap = gap
        self._step = len(self._pieces)

    def _add(self, kind: Kind, text: str) -> None:
        self._pieces.append((kind, text))
        self._changed.set()
        self._changed.clear()
