"""A session being carried on: each request is stored, run and concluded, whatever happens to it."""

import asyncio
import dataclasses
import hashlib
import logging
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tekne.agent.compaction import BRIEFING
from tekne.agent.history import answer_open_calls, close_turn
from tekne.agent.loop import Ending, Loop
from tekne.agent.tokens import tokens_of
from tekne.agent.window import Window
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, SkillLoaded, TurnEnded, TurnStarted
from tekne.contracts.extension import Extension, Inbox, Request, Turn
from tekne.contracts.messages import INJECTION_WARNING, Attachment, Message, Usage
from tekne.contracts.models import Model
from tekne.contracts.tools import ToolRunner
from tekne.store.transcript import Transcript

MAX_REQUEST_CHARACTERS = 4_000_000
MOST_CHARACTERS_PER_TOKEN = 5

log = logging.getLogger(__name__)


class Conversation(Struct):
    transcript: Transcript
    model: Model
    tools: ToolRunner
    extensions: Sequence[Extension]
    build_prompt: Callable[[Emit], str]
    max_turns: int
    window: Window
    mask: Callable[[str], str]
    """Hides secret values."""
    take_side_usage: Callable[[], Usage]
    """What has been used beside the loop's own calls since it was last asked."""
    _inbox: list[Request] = []
    _outside: Inbox | None = None
    _running: asyncio.Task[Ending] | None = None

    async def send(self, request: Request, emit: Emit, inbox: Inbox | None = None) -> TurnEnded:
        """Run one turn. It raises only if the request could not begin; after that, failures are in the result."""
        transcript, info, self._outside = self.transcript, self.model.info, inbox
        first_id = transcript.holds(request.key)
        if first_id and (answered := self._stored_result(first_id)):
            emit(answered)
            return answered
        attachments = [] if first_id else await self._store(request)
        first_id = first_id or transcript.message_ids[-1]
        answer_open_calls(transcript)
        emit(TurnStarted(transcript.id, info.name, info.provider))
        for attachment in attachments:
            if attachment.kind == "skill":
                emit(SkillLoaded(attachment.name))

        self.window.begin_turn()
        loop = Loop(self.model, self.tools, transcript, emit, self, self.window.remind, self.window, self._object_to)
        ending = await self._run(loop, self._system_prompt(emit))
        log.info("%s: %s %s", transcript.id, ending.reason, ending.error)
        usage = loop.usage + self.take_side_usage()
        result = TurnEnded(transcript.id, loop.reply, ending.reason, usage, error=ending.error)
        stored = transcript.stored_since(first_id)
        for extension in self.extensions:
            turn = Turn([each.message for each in stored], [each.id for each in stored], result, emit)
            result = await extension.after_turn(turn)
        emit(result)
        return result

    def interrupt(self) -> bool:
        """Stop the running turn, if there is one. Its `send` returns as usual."""
        return bool(self._running and self._running.cancel())

    def steer(self, text: str, key: str = "", *, untrusted: bool = False) -> bool:
        """Pass a message to the running turn, to be read before its next step. False if none is running."""
        if not self._running or self._running.done():
            return False
        self._inbox.append(Request(self.mask(text), untrusted=untrusted, key=key))
        return True

    def is_waiting(self) -> bool:
        return bool(self._inbox or (self._outside and self._outside.has_message()))

    async def read(self) -> bool:
        was_any = self._take_inbox()
        while self._outside and (request := await self._outside.take_message()):
            self._append(self._checked(request), request.attachments)
            was_any = True
        return was_any

    async def compress(self, emit: Emit) -> tuple[int, int]:
        """Compact now. Returns the history's tokens before and after."""
        before = tokens_of(self.transcript.messages)
        if before:
            close_turn(self.transcript)
            self.window.begin_turn()
            await self.window.halve(emit)
        return before, min(before, tokens_of(self.transcript.messages))

    def _checked(self, request: Request) -> Request:
        most = min(MAX_REQUEST_CHARACTERS, self.model.info.context_length * MOST_CHARACTERS_PER_TOKEN)
        if len(request.text) + len(request.briefing) > most:
            cause = f"The message is over the limit of {most:,} characters for this model."
            raise TekneError(cause, "Save it in a file and name the file instead.")
        return dataclasses.replace(request, text=self.mask(request.text))

    async def _store(self, request: Request) -> list[Attachment]:
        request, attachments = self._checked(request), list(request.attachments)
        for extension in self.extensions:
            attachments += await extension.before_turn(request, self.transcript.messages)
        if request.briefing:
            attachments.append(Attachment(BRIEFING, "", request.briefing))
        close_turn(self.transcript)
        self._append(request, attachments)
        return attachments

    def _append(self, request: Request, attachments: Sequence[Attachment] = ()) -> None:
        untrusted = request.untrusted or any(each.untrusted for each in attachments)
        masked = tuple(replace(each, text=self.mask(each.text)) for each in attachments)
        suspicious = any(each.kind == INJECTION_WARNING for each in attachments)
        message = Message(
            "user",
            request.text,
            masked,
            images=request.images,
            untrusted=untrusted,
            suspicious=suspicious,
            is_unprompted=request.is_unprompted,
        )
        self.transcript.append(message, request.key)

    async def _object_to(self, reply: str) -> str:
        return self.mask("\n".join(filter(None, [await each.before_reply(reply) for each in self.extensions])))

    def _take_inbox(self) -> bool:
        requests, self._inbox = self._inbox, []
        for request in requests:
            if not self.transcript.holds(request.key):
                self._append(request)
        return bool(requests)

    def _stored_result(self, request_id: int) -> TurnEnded | None:
        """None if that request's turn was cut off."""
        stored = self.transcript.stored_since(request_id)
        if not stored or stored[0].id != request_id:
            return TurnEnded(self.transcript.id, "", "interrupted")  # The user undid it.
        said = (each.message for each in stored if each.message.role == "assistant")
        final = next((message for message in said if not message.tool_calls), None)
        return TurnEnded(self.transcript.id, final.content.strip(), "completed") if final else None

    async def _run(self, loop: Loop, system: str) -> Ending:
        self._running = running = asyncio.create_task(loop.run(system, self.max_turns))
        try:
            await asyncio.wait([running])
            # The user has read these words, so the model should know that it said them.
            if running.cancelled() and (text := "".join(loop.unfinished).strip()):
                self.transcript.append(Message("assistant", text))
                loop.reply = text
        finally:
            running.cancel()
            await asyncio.wait([running])
            self._running = None
            answer_open_calls(self.transcript)
            self._take_inbox()
        if running.cancelled():
            return Ending("interrupted")
        if isinstance(error := running.exception(), TekneError):
            return Ending("error", self.mask(str(error)))
        return running.result()

    def _system_prompt(self, emit: Emit) -> str:
        """The stored one, so that caches still hit after a resume, unless the model or the tools have changed."""
        info = self.model.info
        key = hashlib.sha256(repr((info.name, [spec.name for spec in self.tools.specs])).encode()).hexdigest()[:16]
        prompt = self.transcript.saved_prompt(key)
        if prompt is None:
            prompt = self.build_prompt(emit)
            self.transcript.describe(system_prompt=prompt, prompt_key=key, model=info.name)
            self.transcript.forget_measure()
        return prompt
