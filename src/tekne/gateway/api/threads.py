"""An open conversation of the API. A question ends the response and not the run, which the next request takes up."""

import asyncio
import logging
import time
from collections.abc import Callable

from tekne.contracts.errors import TekneError
from tekne.contracts.events import Event, TextDelta
from tekne.contracts.extension import Request
from tekne.contracts.text import fenced
from tekne.contracts.user import Question
from tekne.gateway.api.answers import Answer
from tekne.gateway.api.asks import Ask
from tekne.gateway.settings import GatewaySettings
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.exchange import respond
from tekne.runtime.options import Options
from tekne.runtime.questions import HOW_TO_DECIDE, Questions, decision_of
from tekne.runtime.slash import command_in

log = logging.getLogger(__name__)


class Thread:
    def __init__(self, app: App, options: Options) -> None:
        self.questions = Questions(self._put_question)
        self.chat = Chat(app, options, self.questions, self._pass_on)
        self.used_at = time.monotonic()
        self.is_claimed = False
        """A request has it, until its response ends."""
        self._run: asyncio.Task[None] | None = None
        self._answer: Answer | None = None
        self._ended: Callable[[str], None] = lambda error: None

    @property
    def is_busy(self) -> bool:
        return self.is_claimed or bool(self._run and not self._run.done())

    def reply(self, ask: Ask, answer: Answer, ended: Callable[[str], None]) -> None:
        self._answer, self._ended = answer, ended
        message = ask.messages[-1]
        if question := self.questions.open:
            self._settle(question, message.content)
        else:
            request = Request(message.content, images=message.images, briefing=ask.answer_format)
            self._run = asyncio.create_task(self._work(request))
            self._run.add_done_callback(self._after_run)

    def stop(self) -> None:
        if self._run and not self.chat.interrupt():
            self._run.cancel()

    def stop_if_unanswered(self) -> None:
        seconds = self.chat.app.config.read(GatewaySettings).answer_timeout
        if self.questions.open and time.monotonic() - self.used_at > seconds:
            self.stop()

    async def aclose(self) -> None:
        self.stop()
        if self._run:
            await asyncio.wait([self._run])
        await self.chat.aclose()

    async def _work(self, request: Request) -> None:
        try:
            result = await respond(self.chat, request)
        except TekneError as error:
            if not request.text.startswith("/"):
                return self._end(str(error))
            self._pass_on(TextDelta(str(error)))
        except Exception as error:
            log.exception("a request could not be answered")
            return self._end(f"Something went wrong ({type(error).__name__}). `tekne logs` has the details.")
        else:
            if result.stop_reason == "error":
                return self._end(result.error)
            if result.stop_reason != "completed":
                self._pass_on(TextDelta(f"\n\n{result.error or 'Stopped.'}"))
        return self._end("")

    def _after_run(self, run: asyncio.Task[None]) -> None:
        if run is self._run:
            self._end("The run was stopped.")

    def _settle(self, question: Question, text: str) -> None:
        """A message never approves. It refuses the call, and the model reads it."""
        command, rest = command_in(self.chat.app, text, in_terminal=False)
        name = command.name if command else ""
        if name == "stop":
            self.stop()
        elif question.kind == "question":
            self.questions.answer(question.id, text)
        elif name not in ("approve", "deny"):
            self.chat.conversation.steer(text)
            self.questions.answer(question.id, "deny")
        elif decision := decision_of(name, rest):
            self.questions.answer(question.id, decision)
        else:
            self._put_question()

    def _put_question(self) -> None:
        if not (question := self.questions.open):
            return
        if question.kind == "secret":
            self.questions.answer(question.id, "")  # It would stay in the client's history.
            return
        if question.kind == "approval":
            reasons = ", ".join(question.choices)
            text = f"This needs your approval ({reasons}):\n\n{fenced(question.text)}\n\n{HOW_TO_DECIDE}"
        else:
            text = "\n".join([question.text, *(f"{number}. {each}" for number, each in enumerate(question.choices, 1))])
        self._pass_on(TextDelta(self.chat.app.secrets.mask(f"{text} (#{question.id})")))
        self._end("")

    def _pass_on(self, event: Event) -> None:
        if self._answer:
            self._answer.take(event)

    def _end(self, error: str) -> None:
        if self._answer:
            self._answer, self.is_claimed, self.used_at = None, False, time.monotonic()
            self._ended(error)
