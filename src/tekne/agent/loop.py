"""Ask the model, run its calls, store the results, and go round again."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from typing import Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from tekne.agent.history import History, answer_open_calls
from tekne.agent.repeats import STOPPED_AT, Repeats
from tekne.agent.window import Window
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, Event, Notice, Retracted, StopReason, TextDelta
from tekne.contracts.messages import ToolCall, Usage
from tekne.contracts.models import ContextTooLongError, Model, Prompt, Reply, RequestRejectedError
from tekne.contracts.text import counted
from tekne.contracts.tools import ToolRunner

REMIND_EVERY = 4
MAX_HALVINGS = 3
MAX_OBJECTIONS = 3
CUT_OFF = "Not run: your reply reached the token limit, so this call may be incomplete. Send it again, shorter."
OVERTAKEN = "Not run: the user wrote to you first. Read that, and then send this call again if it is still right."


class Interjections(Protocol):
    """What the user says while the run is going."""

    def is_waiting(self) -> bool: ...

    async def read(self) -> bool:
        """Add it to the history, and tell whether there was any."""


class EmptyReplyError(TekneError):
    pass


class Ending(Struct, frozen=True):
    reason: StopReason
    error: str = ""


class Loop(Struct):
    """One request, from the first model call to the last. `reply` and `usage` hold however it ends."""

    model: Model
    tools: ToolRunner
    history: History
    emit: Emit
    inbox: Interjections | None = None
    remind: Callable[[], str] = str
    window: Window | None = None
    object_to: Callable[[str], Awaitable[str]] | None = None
    """Given what would be the last reply, returns what the model must see to first, if anything."""
    reply: str = ""
    unfinished: list[str] = []
    """The pieces so far of a reply that is still arriving."""
    usage: Usage = Usage()
    _repeats: Repeats = field(default_factory=Repeats)
    _objections: int = 0

    async def run(self, system: str, max_turns: int) -> Ending:
        for step in range(1, max_turns + 1):
            await self._hear()
            reply = await self._ask(system)
            if not reply.message.tool_calls and not await self._hear():
                if reply.finish == "length":
                    self.emit(Notice("The reply was cut short by the model's token limit.", "warning"))
                return Ending("completed")
            if reply.finish == "length":
                answer_open_calls(self.history, CUT_OFF, CUT_OFF)
            else:
                await self._run_calls(reply.message.tool_calls, reminding=step % REMIND_EVERY == 0)
            if name := self._repeats.stuck_on:
                cause = f"Stopped: the model repeated one failing {name} call {STOPPED_AT} times."
                return Ending("repeating", f"{cause} Give it a hint, or try another model.")
        cause = f"Stopped at the limit of {counted(max_turns, 'turn')}."
        return Ending("max_turns", f"{cause} Ask it to continue, or raise --max-turns.")

    async def _hear(self) -> bool:
        return bool(self.inbox and await self.inbox.read())

    async def _ask(self, system: str) -> Reply:
        reply = await self._complete(system)
        self.unfinished.clear()
        self.usage += reply.usage + reply.discarded
        if objection := await self._objection_to(reply):
            # It rides on the last result, as a reminder does, and the reply that it turns down is never stored.
            self.emit(Retracted())
            self.history.add_to_last(f"\n\n[Before you answer: {objection}]")
            return await self._ask(system)
        if reply.message.content.strip() or reply.message.tool_calls:
            self.history.append(reply.message)
            self.reply = reply.message.content.strip()
        elif reply.finish != "refusal":
            cause = "used up its token limit before it answered" if reply.finish == "length" else "sent an empty reply"
            raise EmptyReplyError(f"The model {cause}.", "Try again, or try another model.")
        if reply.finish == "refusal":
            raise TekneError("The model refused this request.", "Reword it, or try another model.")
        return reply

    async def _objection_to(self, reply: Reply) -> str:
        ends_work = not reply.message.tool_calls and self.history.messages[-1].role == "tool"
        if not (self.object_to and ends_work and self._objections < MAX_OBJECTIONS):
            return ""
        objection = await self.object_to(reply.message.content)
        self._objections += bool(objection)
        return objection

    async def _complete(self, system: str) -> Reply:
        def prompt() -> Prompt:
            return Prompt(system, self.history.messages, self.tools.specs)

        if not self.window:
            return await self.model.complete(prompt(), self._listen)
        await self.window.fit(prompt(), self.emit)
        halvings = 0
        while True:
            try:
                reply = await self.model.complete(prompt(), self._listen)
            except ContextTooLongError:
                halvings += 1
                if halvings > MAX_HALVINGS or not await self.window.halve(self.emit):
                    raise
            except RequestRejectedError:
                if smaller := await self.window.try_smaller(prompt(), self._listen):
                    return smaller
                raise
            else:
                self.window.measure(reply.usage)
                return reply

    def _listen(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self.unfinished.append(event.text)
        elif isinstance(event, Retracted):
            self.unfinished.clear()
        self.emit(event)

    async def _run_calls(self, calls: Sequence[ToolCall], *, reminding: bool) -> None:
        for read_only, neighbours in groupby(calls, self.tools.is_read_only):
            for batch in [list(neighbours)] if read_only else [[call] for call in neighbours]:
                if not read_only and self.inbox and self.inbox.is_waiting():
                    answer_open_calls(self.history, OVERTAKEN, OVERTAKEN)
                    return
                results = await asyncio.gather(*(self.tools.answer(call, self.emit) for call in batch))
                for call, result in zip(batch, results, strict=True):
                    result = self._repeats.note(call, result, read_only=read_only)
                    # It rides on a result and is stored with it, so the cached prefix holds.
                    if reminding and call is calls[-1] and (reminder := self.remind()):
                        result = replace(result, content=f"{result.content}\n\n{reminder}")
                    self.history.append(result)
