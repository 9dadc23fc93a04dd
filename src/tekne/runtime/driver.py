"""A chat that can be talked to while it works. The terminal, the web and editors are views of one of these."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import Struct

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, Notice
from tekne.contracts.extension import Request
from tekne.contracts.messages import Image
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tekne.runtime.questions import HOW_TO_DECIDE, Questions, decision_of
from tekne.runtime.references import with_references
from tekne.runtime.rights import take_notices
from tekne.runtime.slash import FrontEndCommand, Quit, command_in, interpret

MAX_WAITING = 100
POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class Said(Struct, frozen=True, tag="said", tag_field="type"):
    """A line has stopped waiting: it is being acted on, or has gone to the model."""

    text: str


class Answered(Struct, frozen=True, tag="answer", tag_field="type"):
    """Tekne's own answer, as Markdown."""

    text: str
    is_error: bool = False


class Changed(Struct, frozen=True, tag="changed", tag_field="type"):
    """What waits, what is asked, or whether anything runs."""


Update = Event | Said | Answered | Changed | FrontEndCommand


@dataclass(eq=False)
class Line:
    text: str
    typed: str = ""
    """As it is shown, with long pastes folded. Only this part can name files."""
    images: tuple[Image, ...] = ()
    request: Request | None = None
    """Set if it is a message, and no command."""
    is_queued: bool = False
    """It waits for a turn of its own."""


@dataclass
class Driver:
    """Open `chat`, and then `run`."""

    app: App
    options: Options
    show: Callable[[Update], None]
    waiting: list[Line] = field(default_factory=list, init=False)
    _follow_up: str = field(default="", init=False)
    """What the running turn was started with, if no message asked for it."""
    _work: asyncio.Task[bool] | None = field(default=None, init=False)
    _beside: set[asyncio.Task[bool]] = field(default_factory=set, init=False)
    _wake: asyncio.Event = field(default_factory=asyncio.Event, init=False)
    _waits_for_the_user: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self.questions = Questions(lambda: self.show(Changed()))
        self.chat = Chat(self.app, self.options, self.questions, self.show)

    @property
    def is_busy(self) -> bool:
        return bool(self._work or self.waiting)

    @property
    def may_be_silent(self) -> bool:
        """The running turn may end by saying that there is nothing to tell, so its reply should not stream."""
        return "[SILENT]" in self._follow_up

    def submit(self, text: str, typed: str = "", images: tuple[Image, ...] = ()) -> None:
        """It is acted on now, or joins `waiting`. Raises only if too many wait."""
        line = Line(f"/shell {text[1:]}" if text.startswith("!") and text[1:2] != "[" else text, typed or text, images)
        command, rest = command_in(self.app, line.text)
        name = command.name if command else ""
        if name in ("approve", "deny") and (asked := self.questions.open) and asked.kind == "approval":
            if not ((decision := decision_of(name, rest)) and self.questions.answer(asked.id, decision)):
                self.show(Answered(HOW_TO_DECIDE, is_error=True))
            return
        if name == "stop" and not self.stop() and not self._has_background_work():
            self.show(Answered("Nothing is running."))
        elif command and command.at_once and self._work:
            self._beside.add(task := asyncio.create_task(self._guarded(self._handle(line))))
            task.add_done_callback(self._beside.discard)
        elif len(self.waiting) >= MAX_WAITING:
            raise TekneError(f"{MAX_WAITING} messages are waiting already.", "Let them be read, or say /stop.")
        else:
            if name in ("queue", "steer") and rest:
                line.request, line.is_queued = Request(rest, images=images), name == "queue"
                line.typed = line.typed.split(maxsplit=1)[-1]
            elif not command and rest == line.text:
                line.request = Request(text, images=images)
            self.waiting.append(line)
            self._wake.set()
        self.show(Changed())

    def stop(self) -> bool:
        """Stop the running turn or command. What waits is acted on next."""
        if self._work:
            self._waits_for_the_user = True
            self.chat.interrupt() or self._work.cancel()
        return bool(self._work)

    async def run(self) -> None:
        """Until the user leaves."""
        try:
            while True:
                self._wake.clear()
                for notice in take_notices(self.app, self.chat.options.caller, self.chat.transcript.id):
                    self.show(notice)
                if not (work := self._next()):
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)
                    continue
                self._work = task = asyncio.create_task(self._guarded(work))
                self.show(Changed())
                await asyncio.wait([task])
                self._work = None
                self.show(Changed())
                if not task.cancelled() and task.result():
                    return
        finally:
            self.stop()
            for each in self._beside:
                each.cancel()
            await asyncio.gather(*filter(None, [self._work]), *self._beside, return_exceptions=True)

    def has_message(self) -> bool:
        return self._steering() is not None

    async def take_message(self) -> Request | None:
        if not (line := self._steering()) or not line.request:
            return None
        request = await with_references(self.chat.scope, line.request, line.typed)
        self.waiting.remove(line)
        self.show(Said(line.typed))
        self.show(Changed())
        return request

    def _steering(self) -> Line | None:
        """No message overtakes a command, since what follows /new is for the new conversation."""
        line = next((each for each in self.waiting if not each.is_queued), None)
        return line if line and line.request else None

    def _has_background_work(self) -> bool:
        return any(self.app.features.collect("extension", "running", self.app, self.chat.transcript.id))

    def _next(self) -> Coroutine[Any, Any, bool] | None:
        self._follow_up = ""
        if self.waiting:
            self._waits_for_the_user = False
            return self._handle(self.waiting.pop(0))
        text = self._follow_up = "" if self._waits_for_the_user else self.chat.follow_up()
        return self._send(Request(text, is_unprompted=True)) if text else None

    async def _handle(self, line: Line) -> bool:
        """Whether the user wants to leave."""
        self.show(Said(line.typed))
        meant = line.request or await interpret(self.chat, line.text)
        if isinstance(meant, Request):
            meant = replace(meant, images=line.images or meant.images)
            await self._send(await with_references(self.chat.scope, meant, line.typed))
        elif meant and not isinstance(meant, Quit):
            self.show(Answered(meant) if isinstance(meant, str) else meant)
        return isinstance(meant, Quit)

    async def _send(self, request: Request) -> bool:
        await self.chat.send(request, self)
        return False

    async def _guarded(self, work: Coroutine[Any, Any, bool]) -> bool:
        try:
            return await work
        except asyncio.CancelledError:
            self.show(Notice("Stopped."))
            raise
        except TekneError as error:
            self.show(Answered(str(error), is_error=True))
        except Exception as error:
            log.exception("a message could not be answered")
            cause = f"Something went wrong ({type(error).__name__}). `tekne logs` has the details."
            self.show(Answered(cause, is_error=True))
        self._waits_for_the_user |= bool(self._follow_up)  # Or it would fail again at once, without end.
        return False
