"""Finding the conversation that a request belongs to, and starting its answer."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from msgspec.structs import replace as amended

from tekne.contracts.errors import TekneError
from tekne.contracts.models import Prompt
from tekne.contracts.user import Caller
from tekne.gateway.api.answers import Answer
from tekne.gateway.api.asks import Ask
from tekne.gateway.api.replies import Replies, Reply, instructions_digest
from tekne.gateway.api.threads import Thread
from tekne.gateway.http import HttpError
from tekne.gateway.settings import ApiLimitSettings
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.options import Options

IDLE_SECONDS = 600
MAX_IDLE = 64


class Conversations:
    def __init__(self, app: App) -> None:
        self.replies = Replies(app.database)
        self._app = app
        self._threads: list[Thread] = []
        self._running: dict[str, Answer] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Choosing a session and taking its lock are one step.
        self._choosing = asyncio.Lock()

    async def answer(self, ask: Ask) -> Answer:
        async with self._choosing:
            if earlier := self.replies.same_key(ask):
                if earlier.fingerprint != ask.fingerprint:
                    raise HttpError(422, "idempotency_key_reused", "That Idempotency-Key came with another request.")
                return self._running.get(earlier.id) or earlier.as_answer()
            if len(self._running) >= (most := self._app.current_config().read(ApiLimitSettings).max_concurrent_runs):
                fix = "Try again, or raise gateway.api_server.max_concurrent_runs."
                raise HttpError(429, "rate_limit_exceeded", f"{most} requests are running.", fix)
            answer = Answer(ask.is_streamed, takes_remarks=not (ask.answer_format or ask.is_plain))
            if ask.is_plain:
                self._begin_plain(ask, answer)
            else:
                self._begin(await self._thread_for(ask), ask, answer)
            return answer

    async def tick(self) -> None:
        for thread in self._threads:
            thread.stop_if_unanswered()
        for rank, thread in enumerate(sorted(self._threads, key=lambda each: -each.used_at)):
            async with self._choosing:
                if not thread.is_busy and (rank >= MAX_IDLE or time.monotonic() - thread.used_at > IDLE_SECONDS):
                    self._threads.remove(thread)
                    await thread.aclose()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, *(each.aclose() for each in self._threads), return_exceptions=True)

    def _begin(self, thread: Thread, ask: Ask, answer: Answer) -> None:
        answer.session_id = thread.chat.transcript.id
        if not ask.idempotency_key:  # With one, the client means to come back for it.
            answer.abandon = thread.stop
        self.replies.begin(ask, answer)
        thread.is_claimed, self._running[answer.id] = True, answer
        thread.reply(ask, answer, partial(self._end, thread, ask, answer))

    def _end(self, thread: Thread, ask: Ask, answer: Answer, error: str) -> None:
        del self._running[answer.id]
        answer.session_id = thread.chat.transcript.id
        self.replies.end(ask, answer, answer.finish(error), self._app.sessions.head_of(answer.session_id))

    def _begin_plain(self, ask: Ask, answer: Answer) -> None:
        async def work() -> None:
            mask = self._app.secrets.mask
            messages = [amended(each, content=mask(each.content)) for each in ask.messages]
            prompt = Prompt(mask(f"{ask.instructions}\n{ask.answer_format}").strip() or "Answer briefly.", messages)
            try:
                async with aclosing(await open_model(self._app, Options(), "", "title")) as model:
                    answer.usage = (await model.complete(prompt, answer.take)).usage
                answer.finish()
            except TekneError as error:
                answer.finish(mask(str(error)))

        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            del self._running[answer.id]
            if not answer.outcome:
                answer.finish("The run was stopped.")

        self._tasks.add(task := asyncio.create_task(work()))
        task.add_done_callback(ended)
        answer.abandon, self._running[answer.id] = task.cancel, answer

    async def _thread_for(self, ask: Ask) -> Thread:
        last_reply = ask.messages[-2].content if len(ask.messages) > 1 else ""
        for thread in self._threads:
            asked, is_theirs = thread.questions.open, thread.chat.options.person == ask.person
            if asked and is_theirs and not thread.is_claimed and f"#{asked.id}" in last_reply:
                return thread
        before = self.replies.before(ask)
        session_id = self._session_for(ask, before)
        if not (found := self._open_thread(session_id)):
            found = await self._open(ask, session_id)
        if before and before[0].instructions != instructions_digest(ask) and not found.is_busy:
            await found.chat.reload(replace(found.chat.options, instructions=ask.instructions))
        return found

    def _session_for(self, ask: Ask, before: list[Reply]) -> str:
        """Empty for a new one. An edited or regenerated message goes on in a copy, so each branch stays whole."""
        sessions = self._app.sessions
        if ask.previous_id and not before:
            raise HttpError(404, "previous_response_not_found", "There is no such previous response.")
        if named := ask.session_id or (ask.conversation and before and before[0].session_id):
            if sessions.get(named) and not sessions.belongs(named, ask.person):
                raise HttpError(404, "session_not_found", "There is no such session.")
            if self._is_at_work(named):
                raise HttpError(409, "session_busy", "That conversation is still answering an earlier request.")
            return named
        for reply in before:
            thread = self._open_thread(reply.session_id)
            is_free = not self._is_at_work(reply.session_id) if thread else not sessions.is_open(reply.session_id)
            if is_free and sessions.head_of(reply.session_id) == reply.message_id:
                return reply.session_id
        return (
            sessions.copy(before[0].session_id, through=before[0].message_id).id
            if before and before[0].message_id
            else ""
        )

    def _is_at_work(self, session_id: str) -> bool:
        thread = self._open_thread(session_id)
        return bool(thread and (thread.is_claimed or (thread.is_busy and not thread.questions.open)))

    def _open_thread(self, session_id: str) -> Thread | None:
        return next((each for each in self._threads if each.chat.transcript.id == session_id), None)

    async def _open(self, ask: Ask, session_id: str) -> Thread:
        app = self._app
        caller = Caller(memory=ask.person)
        thread = Thread(app, Options(source="api_server", one_shot=True, instructions=ask.instructions, caller=caller))
        await thread.chat.open(session := app.sessions.get(session_id), session_id)
        self._threads.append(thread)
        with app.database.transaction():
            for message in () if session else ask.messages[:-1]:
                if message.role == "user" or thread.chat.transcript.messages:
                    thread.chat.transcript.append(amended(message, content=app.secrets.mask(message.content)))
        return thread
